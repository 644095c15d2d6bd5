/* A plan: a model cut, once, into phases of units.
 *
 * A unit is what one warp, or one thread's vectors, sums in floating point: 32 bonded rows, some pair tiles, a span of
 * atoms, or a cluster and its neighbours. Sums between units, and between the pieces of a mesh, are integers. So units
 * and pieces fix the bits, and any number of workers may share them out in any way. */
#ifndef ERG_PLAN_H
#define ERG_PLAN_H

#include "protocol/mesh_step.h"
#include "protocol/operation.h"
#include "protocol/variables.h"

#include <assert.h>

#define ERG_BLOCK 32         /* rows in a unit, and atoms along a tile's side */
#define ERG_TURN_GROUP 4     /* a tile is sliced at multiples of this many turns */
#define ERG_HARMONIC_GROUP 4 /* a torsion's harmonics come in multiples of this */
#define ERG_CLUSTER 8        /* atoms that share one list of neighbours */
#define ERG_BINS_A_CLUSTER 4
#define ERG_COUNT_STRIDE 8                /* between the counts of columns, which every worker adds to at once */
#define ERG_LEAST_WORKER_BYTES (60 << 10) /* of memory that any engine gives a worker ... */
#define ERG_WORKER_BYTES_APART 46080      /* ... of which this much is never its own scratch space too */
#define ERG_SPLINE_ORDER 5
#define ERG_FRAMES_AHEAD 16
/* Of a worker's memory, for the atoms of a batch that touch a plane. */
#define ERG_BATCH_LIST_BYTES ((ERG_MOST_SPREAD + ERG_BLOCK) * 4)

enum erg_unit_kind {
    ERG_UNIT_BONDS, /* Rows that most models have. */
    ERG_UNIT_ANGLES,
    ERG_UNIT_TORSIONS,
    ERG_UNIT_EXCEPTIONS,
    ERG_UNIT_BORN_SELVES,
    ERG_UNIT_PAIRS, /* Tiles. These three also name a cluster's sweep. */
    ERG_UNIT_BORN_SUMS,
    ERG_UNIT_BORN_FORCES,
    ERG_UNIT_IMPROPERS, /* Other rows. */
    ERG_UNIT_CMAPS,
    ERG_UNIT_EXCLUDED,
    ERG_UNIT_VARIED_EXCEPTIONS, /* These two take their values from the frame. */
    ERG_UNIT_VARIED_EXCLUDED,
    ERG_UNIT_CUSTOM_ROWS,
    ERG_UNIT_CUSTOM_PAIRS,
    ERG_UNIT_BIN, /* Spans. */
    ERG_UNIT_SCAN,
    ERG_UNIT_PLACE,
    ERG_UNIT_GATHER,
    ERG_UNIT_WAVE_SUMS,
    ERG_UNIT_WAVE_ENERGIES,
    ERG_UNIT_WAVE_FORCES,
};

/* The atoms of a built-in row; 0 for a unit that has no rows of them. */
#define erg__row_width(kind)                                                                                           \
    ((kind) == ERG_UNIT_BONDS || (kind) == ERG_UNIT_EXCEPTIONS || (kind) == ERG_UNIT_EXCLUDED ? 2U                     \
     : (kind) == ERG_UNIT_ANGLES                                                              ? 3U                     \
     : (kind) == ERG_UNIT_TORSIONS || (kind) == ERG_UNIT_IMPROPERS                            ? 4U                     \
     : (kind) == ERG_UNIT_CMAPS                                                               ? 8U                     \
                                                                                              : 0U)

enum erg_native_rows { ERG_NOT_NATIVE, ERG_RESTRAINED_SITES, ERG_RESTRAINED_CENTROIDS };

/* A custom force's unit has a `sharer` and a `width` in place of the others (custom.h). */
struct erg_row_unit {
    uint8_t kind, count;
    union {
        uint8_t term, sharer;
    };
    union {
        uint8_t harmonics, width;
    };
    uint8_t whole;  /* its sites are whole copies */
    uint8_t native; /* enum erg_native_rows */
    uint16_t force;
    uint32_t sites;  /* where its [width][ERG_BLOCK] sites start; for GB's self terms, the first atom */
    uint32_t values; /* where its [columns][ERG_BLOCK] reals start */
};

#define erg__width_of_unit(unit) ((unit).kind == ERG_UNIT_CUSTOM_ROWS ? (unit).width : erg__row_width((unit).kind))

/* Which atom of a pair is an expression's first. With ERG_RISING it is the lower one. So it is with
 * ERG_FOLLOWING, where the others start at the second member, and each meets only those before it. */
enum erg_pair_order { ERG_MEMBERS_FIRST, ERG_OTHERS_FIRST, ERG_RISING, ERG_FOLLOWING, ERG_SEARCHED };

/* A custom force between `count` atoms and `length` others. Both lists are among the sites. */
struct erg_pair_unit {
    uint8_t kind, count, sharer, order;
    uint16_t length, force;
    uint32_t members, others;
};

/* Turn t of a tile pairs row r with column (r + t) % ERG_BLOCK. A tile on the diagonal needs turns 1 to 16, and any
 * other 1 to 32. */
struct erg_tile_unit {
    uint8_t kind, first_turn, turns;
    uint16_t row_block, column_block, tiles;
    uint32_t exclusions; /* the first erg_tile_exclusions that does not lie before these tiles */
};

/* `count` atoms or columns from `first`. Ewald's units take `others` waves or atoms from `other` as well, and
 * those that gather take so many planes of the splines. Sorter number `other` bins `others` atoms. */
struct erg_span_unit {
    uint8_t kind;
    uint16_t count;
    uint32_t first, other, others;
};

union erg_unit {
    alignas(16) uint8_t kind;
    struct erg_row_unit rows;
    struct erg_tile_unit tiles;
    struct erg_span_unit span;
    struct erg_pair_unit pairs;
};

#define ERG_TILE_KEY(row_block, column_block) ((uint32_t)(row_block) << 16 | (uint32_t)(column_block))

/* In rising order of key, ending with one whose key no tile has. */
struct erg_tile_exclusions {
    uint32_t key;
    uint32_t rows[ERG_BLOCK]; /* a bit for each excluded column */
};

/* For clusters, in place of the tiles' exclusions: one for each atom. */
struct erg_atom_exclusions {
    alignas(16) uint32_t window[2]; /* bit n is the atom n - ERG_BLOCK places on */
    uint32_t far_first, far_end;    /* the rest, in the table of sites */
};

/* The totals of a frame: each term, a count of clashes, and the virial. */
#define ERG_CLASHES ERG_TERM_COUNT
#define ERG_TOTAL_COUNT ERG_DETAILS

/* The table of reals starts with these, then has a column of plan.padded values for each erg_atom_column. */
enum erg_constant {
    ERG_CUTOFF_SQUARED,
    ERG_REACH_SQUARED, /* of the search: the longest cutoff that it serves */
    ERG_REACH,
    ERG_FIELD_CURVE, /* the reaction field adds qq (curve r^2 - shift) */
    ERG_FIELD_SHIFT,
    ERG_SWITCH_START,
    ERG_SWITCH_RATE,
    ERG_ALPHA, /* of each mesh */
    ERG_DISPERSION_ALPHA,
    ERG_DISPERSION_SHIFT, /* what the dispersion mesh adds to a pair at the cutoff, for a c6 of 1 */
    ERG_GB_SOLVENT,       /* 1 / dielectric */
    ERG_GB_SOLUTE,
    ERG_GB_SCREEN, /* their difference */
    ERG_GB_SHIFT,  /* 1 / cutoff */
    ERG_GB_DEBYE,
    ERG_GB_NECK_REACH,                              /* beyond the sum of two inner radii */
    ERG_FIXED_PARTS = ERG_BLOCK,                    /* of each total, which no position changes ... */
    ERG_VOLUME_PARTS = ERG_FIXED_PARTS + ERG_BLOCK, /* ... and those that are divided by the volume */
    ERG_CONSTANTS = ERG_VOLUME_PARTS + ERG_BLOCK
};

enum erg_atom_column {
    ERG_CHARGE,             /* times the root of Coulomb's constant */
    ERG_HALF_SIGMA,         /* With a table: where the row of its type starts ... */
    ERG_TWICE_ROOT_EPSILON, /* ... and where its type lies in a row. */
    ERG_GB_CHARGE,
    ERG_GB_INNER,         /* the radius less its offset */
    ERG_GB_SCALED,        /* that, times the scale: the sphere that screens others */
    ERG_GB_CLOSE_SQUARED, /* beyond both atoms' values, screening follows its series and has no neck */
    ERG_GB_INVERSE_RADIUS,
    ERG_GB_LEAST_INVERSE, /* 1 / inner - 1 / radius */
    ERG_GB_SURFACE,       /* the surface term when the Born radius equals the radius */
    ERG_GB_ALPHA,
    ERG_GB_BETA,
    ERG_GB_GAMMA,
    ERG_GB_NECK_CLASS,
    ERG_ATOM_COLUMNS
};

enum erg_feature {
    ERG_HAS_CUTOFF = 1 << 0,
    ERG_HAS_SWITCH = 1 << 1,
    ERG_HAS_EWALD = 1 << 2,
    ERG_HAS_DISPERSION_MESH = 1 << 3,
    ERG_HAS_LJ_TABLE = 1 << 4,
    ERG_HAS_GB = 1 << 5,
    ERG_HAS_HCT = 1 << 6, /* Without this or the next, GB is ERG_GB_OBC2. */
    ERG_HAS_TANH = 1 << 7,
    ERG_HAS_SALT = 1 << 8,
    ERG_HAS_NECKS = 1 << 9,
    ERG_HAS_SHEAR = 1 << 10, /* The rest are of one frame, request, cluster, atom or change, not of a plan. */
    ERG_HAS_VIRIAL = 1 << 11,
    ERG_IS_SPRAWLING = 1 << 12, /* one image of a neighbour may not serve all of the cluster's atoms */
    ERG_HAS_ABSENCES = 1 << 13,
    ERG_HAS_CUSTOM_PAIRS = 1 << 14,
    ERG_HAS_NO_LJ = 1 << 15,
};

/* A frame's integer sums, each an array of plan.padded. Those of GB may be absent. With clusters, three more follow
 * from plan.slot_sums: the forces of pairs and meshes, in sorted order. */
enum erg_sum { ERG_SUM_X, ERG_SUM_Y, ERG_SUM_Z, ERG_SUM_SCREENING, ERG_SUM_BY_RADIUS, ERG_SUMS };

/* Scratch space starts with the totals' fine and coarse words (ops/sums.h). Here follow the sums' fine words, their
 * coarse ones, and plain Ewald's structure factors. */
#define ERG_SUMS_AT 384
static_assert(2 * ERG_TOTAL_COUNT * sizeof(int64_t) <= ERG_SUMS_AT, "the totals fit");

/* The first phase reads the frame, and the last answers. */
enum erg_phase_kind {
    ERG_PHASE_READ,
    ERG_PHASE_DEALT,    /* Items are dealt units in turn, heaviest first. */
    ERG_PHASE_CLUSTERS, /* Its units are the frame's clusters, and `first_unit` is the kind of their sweep. */
    ERG_PHASE_LINES,    /* These two have only pieces. */
    ERG_PHASE_PLANES_BACK,
    ERG_PHASE_BETWEEN, /* of poses (ops/pose_between.h) */
    ERG_PHASE_STAGE,   /* of an operation (ops/operate.h); `first_unit` is its number */
    ERG_PHASE_ANSWER
};

/* A piece is the part of a mesh that a whole worker transforms. Beside units, the pieces are the planes. */
struct erg_phase {
    uint32_t first_unit, units, max_items;
    uint32_t pieces;
    uint16_t min_items;   /* for each to fit in a slice */
    uint8_t piece_weight; /* how many clusters take as long as a piece */
    uint8_t kind;
};

#define ERG_MAX_PHASES 13 /* A frame has up to eight. */

/* A mesh's reals hold these for each plane and for each line along x, in columns padded to a multiple of ERG_BLOCK.
 * The weights undo the splines; the count is 2 for a line that stands for its mirror too. In place of the lines',
 * Ewald has three columns of wave numbers. */
enum erg_plane_column { ERG_WAVE_A, ERG_MIRROR_A, ERG_PLANE_WEIGHT, ERG_PLANE_COLUMNS };
enum erg_line_column {
    ERG_WAVE_B,
    ERG_WAVE_C,
    ERG_MIRROR_B,
    ERG_MIRROR_C,
    ERG_LINE_WEIGHT,
    ERG_LINE_COUNT,
    ERG_LINE_COLUMNS
};

struct erg_mesh {
    uint32_t size[3];
    uint16_t rough[3];           /* the product of each side's prime factors above 7 */
    uint16_t batch;              /* of atoms, as in protocol/mesh_step.h */
    uint32_t lines, piece_lines; /* along x, one for each y and each z of half the spectrum; for Ewald, its waves */
    uint32_t spectrum_at, potential_at;                      /* in scratch space */
    uint32_t weights, roots[3], plane_columns, line_columns; /* among the reals; the weights are in the words' steps */
    float step;
};

/* Atoms are sorted into columns over x and y, and along each into bins. ops/cells.h describes the arrays. */
struct erg_cells {
    uint32_t size[3], clusters; /* at most */
    uint32_t sharers;           /* units that divide each cluster's neighbours */
    uint32_t sorters;           /* as in struct erg_grain, but no more than pay */
    uint32_t counts_at, starts_at, links_at, slots_at, members_at, places_at, values_at;
};

/* For trials and sweeps (chain.h). It is not among the tables, where each of their steps would wait longer for it. */
struct erg_chain_plan {
    /* Among the sites. The molecules' arrays are those of protocol/molecules.h. */
    uint32_t first_rows, rows; /* by atom, where its struct erg_atom_rows start; and those */
    uint32_t exclusions;       /* struct erg_atom_exclusions */
    uint32_t copy_sites;       /* by atom, as in protocol/topology.h, if any has a copy */
    uint32_t molecules, first, members, walk, parent, molecule_of;
    uint32_t moves_cross_by_pairs;    /* One molecule's move changes another's through their direct pairs alone. */
    uint32_t widest_small, all_small; /* the most atoms of a small molecule, and whether every mover is one */

    /* In the area. */
    uint32_t state_at, kept_at, present_at, movers_at, charges_at, green_at[2];
    uint32_t first_stray;             /* among the sorted slots */
    uint32_t stray_room, charge_room; /* Beyond them, there is space for one more commit. */
};

struct erg_plan {
    uint32_t atoms, sites, padded;
    uint32_t use;                      /* enum erg_use */
    uint32_t operation;                /* among the sites: where the use's own plan starts */
    uint32_t parcel_pieces, parcel_at; /* how much of a frame or record can go as a parcel, and where it lands */
    uint32_t plain;       /* It has no unit past the tiles, and its features have sweeps of their own (ops/sweeps.h). */
    uint32_t reads_ahead; /* A worker has room for ERG_FRAMES_AHEAD frames after the scratch space, and gains by it. */
    uint32_t periodic, has_pairs, features, sums, slot_sums, sum_words;
    uint16_t moves_are_whole;                    /* as erg__moves_are_whole() says */
    uint16_t changes_are_near;                   /* No pair is beyond the reach of the search. */
    uint32_t has_quick_poses;                    /* It takes looks (protocol/pose_record.h). */
    uint32_t frame_at, slopes_at, scratch_bytes; /* An operation's area is that, with its own arrays at the end. */
    uint32_t cleared_bytes;                 /* after the coarse words: the structure factors, and the cells' counts */
    uint32_t lj_table, necks, neck_classes; /* the first two are among the reals */
    size_t sites_at, exclusions_at, floats_at, doubles_at; /* in the tables, which start with the units */
    uint32_t phase_count[2]; /* without and with forces. The answer follows them as a last phase. */
    struct erg_phase phases[ERG_MAX_PHASES];
    uint32_t planes_phase; /* in which the meshes' planes go beside the pairs, or 0 */
    uint32_t mesh_count, worker_bytes;
    uint32_t gathers_on_planes; /* Each plane adds its own part of the forces, with no further phase. */
    struct erg_mesh meshes[2];
    struct erg_cells cells;

    /* The rest are among the sites, and all 0 in a plan that has no use for them. */
    uint32_t customs, custom_count, searched, searched_count; /* custom.h */
    uint32_t changed, changed_count;                          /* for chains and contacts: every interaction group */
    uint32_t copied_atoms;                                    /* by whole copy, where atoms can be absent */
    uint32_t unit_parts;             /* by unit: the sum of the parts that need it, or for poses a bit for each piece */
    uint32_t atom_places;            /* as erg__place_atoms() gives them */
    uint32_t watched, watched_count; /* the varying atoms, unless they are many */
    uint32_t columns_at;             /* in scratch space, if atoms vary: their first columns, and then their weights */
    struct erg_variables variables;
    struct erg_chain_plan chain;
};

#define erg__keeps_a_chain(use) ((use) == ERG_FOR_TRIALS || (use) == ERG_FOR_SWEEPS)
#define erg__records_share_an_area(use) ((use) == ERG_FOR_TRIALS || (use) == ERG_FOR_POSES)
#define ERG_ALL_PARTS (ERG_FIXED_PART | ERG_OFFSET_PART | ERG_STATES_PART)
#define ERG_VARYING_COLUMNS ERG_GB_CHARGE
#define ERG_GREATEST_CHARGE_WORD (12 * ERG_MAX_CHARGE)
/* Those of a frame that go to scratch space as they are. */
#define erg__copied_words(plan) ((plan)->variables.head ? (plan)->variables.atoms : (plan)->variables.frame_words)
#define erg__atoms_vary(plan) ((plan)->variables.head && (plan)->variables.frame_words > (plan)->variables.atoms)
#define erg__part_of_meshes(plan) ((plan)->columns_at ? ERG_OFFSET_PART : ERG_FIXED_PART)
/* In reals from `columns_at`. */
#define erg__varying_weights(plan, mesh) (ERG_VARYING_COLUMNS * (plan)->padded + (mesh) * ((plan)->padded + ERG_BLOCK))

/* How many sorts have forces of their own. They are the last of the sums. */
#define erg__sorts(plan) (((plan)->sums - ERG_SUM_SCREENING) / 3)
#define erg__quad_slots(plan) ((size_t)erg__sorts(plan) * (plan)->padded)

/* A worker's private totals, sums and quads (cpu/gang.h), then a flag for each ERG_BLOCK of those sums and quads. */
static inline size_t erg__private_bytes(const struct erg_plan *plan)
{
    size_t bytes = ERG_SUMS_AT + (plan->sum_words + 4 * erg__quad_slots(plan)) * sizeof(int64_t) +
                   (plan->sum_words + erg__quad_slots(plan)) / ERG_BLOCK;
    return ERG_ROUND_UP(bytes, (size_t)2 * ERG_CACHE_LINE);
}

/* How an engine likes its work cut. These settle the bits, so they must not follow the thread count. */
struct erg_grain {
    uint32_t warps;           /* tiles are sliced into turns until about this many have work; 0 keeps them whole */
    uint32_t worker_warps;    /* of those, in each worker */
    uint32_t tile_atoms;      /* above this, a cutoff's pairs are searched for even if tiles seem less work */
    uint32_t kept_tile_atoms; /* the one limit for chains and poses, which use a sort many times */
    uint32_t search_work;     /* that a frame loses in waiting for the search's phases, as in erg_planned.work */
    uint32_t cluster_work;    /* to sort a cluster's atoms and look around it */
    uint32_t listing_work;    /* that ERG_BLOCK pairs take more in a list than in a tile */
    uint32_t sorters;         /* at most: units in each phase of a sort that shares no bins; 0 for the sort that does */
    uint32_t item_bytes;      /* of a frame, for one item to read or write */
    uint32_t item_work;       /* at most, as in erg_planned.work */
    uint32_t piece_work;      /* that a piece of a mesh loses in waiting for itself */
    uint32_t round_work;      /* that a bell for an operation's round loses in waiting */
    uint32_t piece_lines;     /* of a mesh, at most */
    uint32_t worker_bytes;    /* that a worker in a gang has for transforms */
    uint32_t local_bytes;     /* as in struct erg_engine */
    bool lanes_are_far;       /* Each read of one waits for a bus. */
    bool direct_only;         /* The plan leaves out the reciprocal sums. No engine sets this. */
};

struct erg_planned {
    struct erg_plan plan;
    void *tables; /* The receiver frees them. */
    size_t tables_bytes;
    double work[2];     /* rough counts of instructions on ERG_BLOCK rows, without and with forces */
    size_t frame_bytes; /* of the scratch space, that evaluating a frame needs */
    bool needs_gang;    /* even of one: its scratch space cannot lie in a worker's own memory */
};

int erg__plan(struct erg_planned *planned, const struct erg_model *model, struct erg_grain grain);

#endif
