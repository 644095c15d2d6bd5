/* The constants and plain structures of liberg. Include erg.h, not this file.
 * Units are nm, kJ/mol, radians, elementary charges and daltons. */
#ifndef ERG_TYPES_H
#define ERG_TYPES_H

#include <stddef.h>
#include <stdint.h>

#define ERG_VERSION "0.1.0"

#define ERG_API __attribute__((visibility("default")))

/* A call that fails returns one of these, and erg_message() names the cause. */
enum erg_error {
    ERG_E_ARGUMENT = -1,    /* the call's arguments make no sense */
    ERG_E_FILE = -2,        /* a file cannot be read, or is malformed */
    ERG_E_MODEL = -3,       /* a model breaks a rule, such as an index out of range */
    ERG_E_UNSUPPORTED = -4, /* a force or an option that ergd does not compute */
    ERG_E_BOX = -5,         /* a box is missing, flat or too small for the cutoff */
    ERG_E_LIMIT = -6,       /* past a stated limit */
    ERG_E_MEMORY = -7,      /* out of host or device memory */
    ERG_E_DAEMON = -8,      /* no suitable daemon, or it did not come back */
    ERG_E_MESSAGE = -9,     /* a malformed message */
    ERG_E_UNKNOWN = -10,    /* the daemon has no such model or handle */
    ERG_E_TIMEOUT = -11,    /* the time given ran out */
    ERG_E_SYSTEM = -12,     /* the operating system or the device refused */
    ERG_E_FAULT = -13,      /* this request made the engine fail twice, the second time while it ran alone */
    ERG_E_CANCELLED = -14,  /* the request was cancelled */
};

/* What became of one frame. Where it is not ERG_OK, each term equals the energy and forces and virial are zero. */
enum erg_status {
    ERG_OK = 0,
    ERG_CLASH = 1,   /* past a threshold below, or no HCT Born radius; the energy is +infinity */
    ERG_INVALID = 2, /* a coordinate is not finite, or past ERG_MAX_COORDINATE; the energy is NaN */
};

#define ERG_CLASH_ENERGY 1e12     /* a term of this size, of either sign */
#define ERG_CLASH_DISTANCE 1e-5   /* two atoms closer than this that interact as a pair */
#define ERG_WORST_PAIR_ENERGY 1e4 /* the least size for which erg_worst_pair() names atoms that are apart */
#define ERG_MAX_COORDINATE 1e8

#define ERG_MAX_PENDING 64 /* requests in flight on one handle */
#define ERG_ID_SIZE 40     /* bytes that hold the id of a model or a handle */

enum erg_precision { ERG_MIXED = 0, ERG_DOUBLE = 1 };

/* The tables of a model. Each row has the atom indices (from 0) and the values shown. */
enum erg_table {
    ERG_MASSES,      /* one row an atom: mass */
    ERG_CONSTRAINTS, /* 2 atoms; length */
    ERG_BONDS,       /* 2 atoms; length, k:              k/2 (r - length)^2 */
    ERG_ANGLES,      /* 3 atoms; angle, k:               k/2 (theta - angle)^2 */
    ERG_TORSIONS,    /* 4 atoms; periodicity, phase, k:  k (1 + cos(periodicity phi - phase)) */
    ERG_RB_TORSIONS, /* 4 atoms; c0 to c5:               sum of cn cos^n(phi - pi) */
    ERG_NONBONDED,   /* one row an atom: charge, sigma, epsilon */
    ERG_EXCEPTIONS,  /* 2 atoms; charge product, sigma, epsilon: these replace the pair's own */
    ERG_GB,          /* one row an atom: charge, radius, scale: Generalised Born with the ACE surface term */

    ERG_UREY_BRADLEYS, /* as ERG_BONDS, but a term of its own and never a chemical bond */
    ERG_IMPROPERS,     /* 4 atoms; angle, k:  k/2 (phi - angle)^2, the difference taken between -pi and pi */
    ERG_CMAPS,         /* 8 atoms, four for each torsion; the index of a map */
    ERG_CMAP_SIZES,    /* one row a map: its points along each angle */
    ERG_CMAP_ENERGIES, /* one row a point, map after map: energy. Point i + size j is at 2 pi (i, j) / size */

    ERG_LJ_TYPES, /* one row an atom: type, from 0. With it, every epsilon of ERG_NONBONDED must be 0 */
    ERG_LJ_PAIRS, /* one row for each type and type, symmetric: a, b, c:  a / r^12 - b / r^6 - c / r^4 */

    ERG_GB_RESCALING, /* one row an atom: alpha, beta, gamma of ERG_GB_TANH, and its neck class, from 0 */
    ERG_GB_NECKS,     /* row i + classes j, for an atom of class i screened by one of class j: d0, m0 */

    /* Virtual sites. The first atom is the site, and the rest are its parents, which may not be sites themselves. */
    ERG_PAIR_SITES,         /* 3 atoms; two weights that add up to 1 */
    ERG_AVERAGE_SITES,      /* 4 atoms; three weights that add up to 1 */
    ERG_OUT_OF_PLANE_SITES, /* 4 atoms; w12, w13, w_cross:  r1 + w12 r12 + w13 r13 + w_cross r12 x r13 */
    ERG_LOCAL_SITES,        /* 1 atom; x, y, z in the local frame that its rows of the next table give */
    ERG_LOCAL_SITE_PARENTS, /* 2 atoms, a site and one parent; the parent's weight in the origin, x axis and y axis */

    /* Each row adds a global parameter, named by its index, times these to the values of an atom or an exception. */
    ERG_ATOM_OFFSETS,      /* 1 atom; parameter, charge, sigma, epsilon */
    ERG_EXCEPTION_OFFSETS, /* no atoms; a row of ERG_EXCEPTIONS, parameter, charge product, sigma, epsilon */

    ERG_DISPERSION_ROWS, /* one row an atom; the sigma and epsilon that the dispersion correction counts, if not its own
                          */
    ERG_LIGAND, /* one row an atom: 1 in the ligand, else 0. erg_set_ligand() fills it in; no energy reads it */
};

/* For a bonded row: take the nearest image even where it does not follow chemical bonds. */
#define ERG_PERIODIC 1U

/* The last three are periodic, and have a cutoff for their direct sum. */
enum erg_method { ERG_NO_CUTOFF, ERG_CUTOFF_NONPERIODIC, ERG_CUTOFF_PERIODIC, ERG_EWALD, ERG_PME, ERG_LJPME };

/* How the screening integral I of an atom becomes its Born radius B, with inner = radius - offset and psi = I inner.
 * Only the first adds the part of I that lies inside a larger sphere, as OpenMM's GBSAOBCForce does. */
enum erg_gb_form {
    ERG_GB_OBC2, /* as ERG_GB_TANH, with 1, 0.8 and 4.85 */
    ERG_GB_HCT,  /* 1 / B = 1 / inner - I */
    ERG_GB_TANH, /* 1 / B = 1 / inner - tanh(alpha psi - beta psi^2 + gamma psi^3) / radius */
};

/* The settings of a model, with their defaults. */
enum erg_setting {
    ERG_METHOD,                /* ERG_NO_CUTOFF; for ERG_NONBONDED and ERG_GB alike */
    ERG_CUTOFF,                /* 1 nm */
    ERG_SWITCH,                /* -1: none. Else where Lennard-Jones starts to be switched off */
    ERG_RF_DIELECTRIC,         /* 78.3: the reaction field beyond a cutoff */
    ERG_DISPERSION_CORRECTION, /* 1: on, for the periodic methods but ERG_LJPME; 0: off */
    ERG_SOLUTE_DIELECTRIC,     /* 1 */
    ERG_SOLVENT_DIELECTRIC,    /* 78.3 */
    ERG_SURFACE_TENSION,       /* 2.25936 kJ/mol/nm^2 */
    ERG_GB_FORM,               /* ERG_GB_OBC2 */
    ERG_GB_OFFSET,             /* 0.009 nm; the sphere that screens others is scale (radius - offset) */
    ERG_GB_KAPPA,              /* 0 / nm: Debye screening by salt */
    ERG_GB_NECK_SCALE,         /* 0. With d = r - d0, I gains scale m0 / (1 + 100 d^2 + 3e5 d^6) ... */
    ERG_GB_NECK_CUT,           /* 0.68 nm: ... while r is at most this beyond the sum of the two radii */
    ERG_EWALD_TOLERANCE,       /* 5e-4. With the model's box, it gives whatever of the next eight is left at 0 */
    ERG_PME_ALPHA,             /* 1 / nm */
    ERG_PME_NX,
    ERG_PME_NY,
    ERG_PME_NZ,
    ERG_LJPME_ALPHA,
    ERG_LJPME_NX,
    ERG_LJPME_NY,
    ERG_LJPME_NZ,
};

/* Each is OpenMM's force of that name, and its expressions mean what they do there. */
enum erg_custom_kind {
    ERG_CUSTOM_BOND,
    ERG_CUSTOM_ANGLE,
    ERG_CUSTOM_TORSION,
    ERG_CUSTOM_EXTERNAL,
    ERG_CUSTOM_NONBONDED,
    ERG_CUSTOM_COMPOUND_BOND,
    ERG_CUSTOM_CENTROID_BOND,
};

/* A natural spline that is zero outside its range, a periodic spline, or a table that rounds its arguments. */
enum erg_function_kind { ERG_CONTINUOUS, ERG_CONTINUOUS_PERIODIC, ERG_DISCRETE };

struct erg_function {
    const char *name;
    enum erg_function_kind kind;
    size_t dimensions, size[3];
    double low[3], high[3]; /* of a spline */
    const double *values;   /* The first index runs fastest. */
};

struct erg_atom_set {
    size_t count;
    const int32_t *atoms;
    const double *weights; /* of a centroid; NULL for the masses */
};

/* A force whose energy is an expression. What its kind has no use for stays zero. */
struct erg_custom {
    enum erg_custom_kind kind;
    const char *name, *energy;
    unsigned flags; /* 0 or ERG_PERIODIC */

    /* A nonbonded force has a row for each atom, and a width of 0. A centroid bond names sets in place of atoms. */
    size_t rows, width, columns;
    const int32_t *atoms;            /* [rows][width] */
    const char *const *column_names; /* the parameters that each row has */
    const double *values;            /* [rows][columns] */

    size_t function_count, set_count;
    const struct erg_function *functions;
    const struct erg_atom_set *sets; /* Centroids; or for a nonbonded force, two for each interaction group. */

    /* A nonbonded force's own. */
    enum erg_method method;         /* up to ERG_CUTOFF_PERIODIC */
    double cutoff, switch_distance; /* The second counts only if `switched`. */
    int switched, long_range_correction;
    size_t exclusion_count, computed_count;
    const int32_t *exclusions;                           /* [exclusion_count][2] */
    const char *const *computed_names, *const *computed; /* values of each atom, as expressions of its parameters */
};

/* Frames to evaluate, and where the answers go. Every array stays the caller's, and must stay valid and untouched
 * until the request is complete. */
struct erg_request {
    size_t frames;
    const double *positions; /* [frames][atoms][3] */
    const double *boxes;     /* [frames][3][3], the vectors a, b and c; NULL for the model's own box */
    double *energies;        /* [frames] */
    int32_t *statuses;       /* [frames] of enum erg_status, or NULL */
    double *terms;           /* [frames][erg_model_terms()], or NULL */
    double *forces;          /* [frames][atoms][3], or NULL */
    double *virials;         /* [frames][3][3], or NULL: minus the derivative of the energy by strain */

    const double *parameters; /* [frames][erg_model_parameters()], or NULL for the handle's own values */
    double *derivatives;      /* [frames][erg_model_parameters()], or NULL: of the energy, by each */
    /* If not 0, every frame is evaluated in so many states. `parameters` is then [states][erg_model_parameters()],
     * `energies` and `statuses` are [frames][states], and there can be no other output. */
    size_t states;
};

/* Watches a long call. `progress` is called about 50 times a second on the caller's thread, with the share done from 0
 * to 1. If it returns anything but 0, the call ends with ERG_E_CANCELLED and its outputs hold the state reached. */
struct erg_watcher {
    int (*progress)(void *context, double share_done);
    void *context;
};

enum erg_move_kind {
    ERG_MOVE_ATOMS,  /* `count` different `atoms` go to `positions` */
    ERG_MOVE_INSERT, /* an absent `molecule` appears, with its atoms in rising order at `positions` */
    ERG_MOVE_DELETE, /* a present `molecule` goes */
    ERG_MOVE_BOX,    /* the box becomes `box`. Every atom goes to `positions`; with NULL, each molecule moves rigidly */
};

struct erg_move {
    enum erg_move_kind kind;
    size_t count;
    const int32_t *atoms;
    size_t molecule;
    const double *positions; /* [][3] */
    const double *box;
};

/* Metropolis moves of whole molecules. A step that is left 0 gets its default. */
struct erg_sweep_request {
    uint64_t moves;           /* for each chain */
    uint64_t seed;            /* with a chain's number and counter, it fixes the moves */
    double temperature;       /* K */
    double translation;       /* nm, at most along each axis: 0.02 */
    double rotation;          /* radians, at most about each axis: 0.3 */
    uint32_t volume_interval; /* every so many moves is one of the volume; 0 keeps the box */
    double pressure;          /* bar */
    double volume_step;       /* the largest change of the volume's logarithm: 0.01 */
    const uint8_t *fixed;     /* [molecules], 1 for those that stay where they are; or NULL */
    struct erg_watcher watcher;
};

/* A chain's counts go on rising from one sweep to the next. */
struct erg_chain {
    uint64_t moves; /* also the generator's counter */
    uint64_t accepted, volumes_accepted;
    double energy; /* the running one */
};

struct erg_chains {
    size_t count;
    double *positions;        /* [count][atoms][3] */
    double *boxes;            /* [count][3][3]; NULL for the model's own, if the volume is fixed */
    struct erg_chain *chains; /* [count], all zeros at first */
};

struct erg_minimum {
    int32_t status;    /* enum erg_status; ERG_INVALID also if the constraints cannot be met */
    int32_t converged; /* 1 if the tolerance was reached */
    uint32_t steps;    /* evaluations */
    double energy, rms_force;
};

/* Which pairs of one frame to list. A pair must meet every condition that is given, and is never an exception. */
struct erg_contact_search {
    const double *positions; /* [atoms][3] */
    const double *box;       /* NULL for the model's own */
    double within; /* nm. With `by_energy`, 0 is the model's longest cutoff, or no limit if a force has none */
    int by_energy;
    double above;                  /* kJ/mol, which counts only with `by_energy` */
    const uint8_t *first, *second; /* [atoms], 1 for those selected, or NULL for all. A pair has an atom of each. */
};

struct erg_contact {
    int32_t i, j; /* i is the lower */
    double distance;
};

/* A stretch of a list of contacts. Its arrays lie in the lane. */
struct erg_contact_part {
    size_t total, before, count; /* pairs in the whole list, before this part, and in it */
    const struct erg_contact *pairs;
    const double *energies; /* NULL unless they were asked for */
};

/* L-BFGS for each of some frames, within the model's constraints. */
struct erg_minimization {
    size_t frames;
    double *positions;          /* [frames][atoms][3], replaced by the minima that are ERG_OK */
    const double *boxes;        /* as in struct erg_request */
    const uint8_t *frozen;      /* [atoms], 1 for those that stay where they are; or NULL */
    double tolerance;           /* of the RMS force, in kJ/mol/nm; 0 is 10 */
    uint32_t most_steps;        /* 0 is no limit */
    struct erg_minimum *minima; /* [frames] */
    struct erg_watcher watcher;
};

#define ERG_NO_GROUP (-1)
#define ERG_MAX_GROUPS (1 << 18)
#define ERG_MAX_MESH_GROUPS 16 /* With more, reciprocal sums and long-range corrections go to the remainder. */

/* Exceptions count with the first two. The last has bonded terms, custom forces and GB's surface term. */
enum erg_group_part { ERG_GROUP_LJ, ERG_GROUP_COULOMB, ERG_GROUP_GB, ERG_GROUP_OTHER, ERG_GROUP_PARTS };

/* What two groups have with each other, or with a == b what one has by itself. */
struct erg_group_pair {
    int32_t a, b;  /* a <= b */
    double energy; /* the sum of the parts */
    double parts[ERG_GROUP_PARTS];
};

/* Frames whose energies are to be split. Where a status is not ERG_OK there are no pairs, and the remainder and each
 * atom's energy equal the total. */
struct erg_group_request {
    size_t frames;
    const double *positions, *boxes; /* as in struct erg_request */
    size_t groups;                   /* 0 if only the atoms' energies are wanted */
    const int32_t *group_of;         /* [atoms]: from 0, or ERG_NO_GROUP */
    double *totals;                  /* [frames] */
    double *remainders;              /* [frames], or NULL: the total, less the energies of the pairs */
    int32_t *statuses;               /* [frames] of enum erg_status, or NULL */
    struct erg_group_pair *pairs;    /* [room], or NULL: frame after frame, each sorted by a and then by b */
    size_t room;
    size_t *counts;        /* [frames]: how many pairs each has. It may be NULL if `pairs` is. */
    double *atom_energies; /* [frames][atoms], or NULL. They add up to the total. */
    struct erg_watcher watcher;
};

/* Poses of the ligand against the receptor. Where a status is not ERG_OK, both energies are as enum erg_status says. */
struct erg_poses {
    size_t count;
    const double *positions; /* [count][the ligand's atoms][3] */
    double *interactions;    /* [count]: the complex, minus the receptor, minus the ligand */
    double *internals;       /* [count], or NULL: the ligand alone */
    int32_t *statuses;       /* [count] of enum erg_status, or NULL */
    double *forces;          /* as `positions`, or NULL: from both energies together */
    struct erg_watcher watcher;
};

/* Whole frames, each with a receptor of its own. */
struct erg_complexes {
    size_t frames;
    const double *positions; /* [frames][atoms][3] */
    const double *boxes;     /* as in struct erg_request */
    double *interactions;    /* [frames] */
    int32_t *statuses;       /* [frames], or NULL */
    double *terms;           /* [frames][those that erg_binding_term_name() names], or NULL */
    struct erg_watcher watcher;
};

#endif
