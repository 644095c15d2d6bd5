/* A plan: a model cut, once, into phases of units.
 *
 * A unit is what one warp, or one thread's vectors, sums in floating point: 32 bonded rows, or some pair tiles. Sums
 * between units are integers. So the units fix the bits, and any number of workers may share them out in any way. */
#ifndef ERG_PLAN_H
#define ERG_PLAN_H

#include "protocol/lane.h"

#define ERG_BLOCK 32         /* rows in a unit, and atoms along a tile's side */
#define ERG_TURN_GROUP 4     /* a tile is sliced at multiples of this many turns */
#define ERG_HARMONIC_GROUP 4 /* a torsion's harmonics come in multiples of this */

enum erg_unit_kind {
    ERG_UNIT_BONDS,
    ERG_UNIT_ANGLES,
    ERG_UNIT_TORSIONS,
    ERG_UNIT_EXCEPTIONS,
    ERG_UNIT_BORN_SELVES,
    ERG_UNIT_PAIRS, /* This kind and the rest are tiles. */
    ERG_UNIT_BORN_SUMS,
    ERG_UNIT_BORN_FORCES,
};

struct erg_row_unit {
    uint8_t kind, term, count, harmonics;
    uint32_t whole;  /* its sites are whole copies */
    uint32_t sites;  /* where its [width][ERG_BLOCK] sites start; for GB's self terms, the first atom */
    uint32_t values; /* where its [columns][ERG_BLOCK] reals start */
};

/* Turn t of a tile pairs row r with column (r + t) % ERG_BLOCK. A tile on the diagonal needs turns 1 to 16, and any
 * other 1 to 32. */
struct erg_tile_unit {
    uint8_t kind, first_turn, turns;
    uint16_t row_block, column_block, tiles;
    uint32_t exclusions; /* the first erg_tile_exclusions that does not lie before these tiles */
};

union erg_unit {
    alignas(16) uint8_t kind;
    struct erg_row_unit rows;
    struct erg_tile_unit tiles;
};

#define ERG_TILE_KEY(row_block, column_block) ((uint32_t)(row_block) << 16 | (uint32_t)(column_block))

/* In rising order of key, ending with one whose key no tile has. */
struct erg_tile_exclusions {
    uint32_t key;
    uint32_t rows[ERG_BLOCK]; /* a bit for each excluded column */
};

/* The table of reals starts with these, then has a column of plan.padded values for each erg_atom_column. */
enum erg_constant {
    ERG_CUTOFF_SQUARED,
    ERG_FIELD_CURVE, /* the reaction field adds qq (curve r^2 - shift) */
    ERG_FIELD_SHIFT,
    ERG_SWITCH_START,
    ERG_SWITCH_RATE,
    ERG_GB_SCREEN, /* 1 / solvent dielectric - 1 / solute dielectric */
    ERG_GB_SHIFT,  /* 1 / cutoff */
    ERG_CONSTANTS = ERG_BLOCK
};

enum erg_atom_column {
    ERG_CHARGE, /* times the root of Coulomb's constant */
    ERG_HALF_SIGMA,
    ERG_TWICE_ROOT_EPSILON,
    ERG_GB_CHARGE,
    ERG_GB_INNER,         /* the radius less its offset */
    ERG_GB_SCALED,        /* that, times the scale: the sphere that screens others */
    ERG_GB_CLOSE_SQUARED, /* beyond both atoms' values, screening follows its series */
    ERG_GB_INVERSE_RADIUS,
    ERG_GB_LEAST_INVERSE, /* 1 / inner - 1 / radius */
    ERG_GB_SURFACE,       /* the surface term when the Born radius equals the radius */
    ERG_ATOM_COLUMNS
};

enum erg_feature {
    ERG_HAS_CUTOFF = 1,
    ERG_HAS_SWITCH = 2,
    ERG_HAS_GB = 4,
    ERG_HAS_SHEAR = 8, /* of one frame, not of a plan */
};

/* A frame's integer sums, each an array of plan.padded. */
enum erg_sum { ERG_SUM_X, ERG_SUM_Y, ERG_SUM_Z, ERG_SUM_SCREENING, ERG_SUM_BY_RADIUS, ERG_SUMS };

/* One total for each term, and one that counts clashes. */
#define ERG_CLASHES ERG_TERM_COUNT
#define ERG_TOTALS (ERG_TERM_COUNT + 1)
/* Scratch space starts with the totals' fine and coarse words (ops/sums.h). The sums' follow here, fine ones first. */
#define ERG_SUMS_AT 256

/* The first phase reads the frame, and the last answers. */
enum erg_phase_kind { ERG_PHASE_READ, ERG_PHASE_UNITS, ERG_PHASE_ANSWER };

struct erg_phase {
    uint32_t first_unit, units;
    uint32_t max_items; /* more would have too little to do */
};

#define ERG_MAX_PHASES 4

struct erg_plan {
    uint32_t atoms, sites, padded;
    uint32_t features, sums;
    uint32_t frame_at, slopes_at, scratch_bytes;
    size_t sites_at, exclusions_at, floats_at, doubles_at; /* in the tables, which start with the units */
    double dispersion;                                     /* the correction, times the volume */
    uint32_t phase_count[2]; /* without and with forces. The answer follows them as a last phase. */
    struct erg_phase phases[ERG_MAX_PHASES];
};

/* How an engine likes its pairs cut. These settle the bits, so they must not follow the thread count. */
struct erg_grain {
    uint32_t warps;      /* tiles are sliced into turns until about this many have work; 0 keeps them whole */
    uint32_t item_bytes; /* of a frame, for one item to read or write */
};

struct erg_planned {
    struct erg_plan plan;
    void *tables; /* The receiver frees them. */
    size_t tables_bytes;
    double work[2]; /* rough counts of instructions on ERG_BLOCK rows, without and with forces */
};

int erg__plan(struct erg_planned *planned, const struct erg_model *model, struct erg_grain grain);

#endif
