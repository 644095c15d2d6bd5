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
    ERG_E_DAEMON = -8,      /* no suitable daemon, or it went away */
    ERG_E_MESSAGE = -9,     /* a malformed message */
    ERG_E_UNKNOWN = -10,    /* the daemon has no such model or handle */
    ERG_E_TIMEOUT = -11,    /* the time given ran out */
    ERG_E_SYSTEM = -12,     /* the operating system or the device refused */
};

/* What became of one frame. Where it is not ERG_OK, each term equals the energy and the forces are zero. */
enum erg_status {
    ERG_OK = 0,
    ERG_CLASH = 1,   /* past one of the two thresholds below; the energy is +infinity */
    ERG_INVALID = 2, /* a coordinate is not finite, or past ERG_MAX_COORDINATE; the energy is NaN */
};

#define ERG_CLASH_ENERGY 1e12   /* a term of this size, of either sign */
#define ERG_CLASH_DISTANCE 1e-5 /* two atoms closer than this that interact as a pair */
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
    ERG_GB,          /* one row an atom: charge, radius, scale: OBC2 with the ACE surface term */
};

/* For a bonded row: take the nearest image even where it does not follow chemical bonds. */
#define ERG_PERIODIC 1U

enum erg_method { ERG_NO_CUTOFF = 0, ERG_CUTOFF_NONPERIODIC = 1, ERG_CUTOFF_PERIODIC = 2 };

/* The settings of a model, with their defaults. */
enum erg_setting {
    ERG_METHOD,                /* ERG_NO_CUTOFF; for ERG_NONBONDED and ERG_GB alike */
    ERG_CUTOFF,                /* 1 nm */
    ERG_SWITCH,                /* -1: none. Else where Lennard-Jones starts to be switched off */
    ERG_RF_DIELECTRIC,         /* 78.3: the reaction field beyond a cutoff */
    ERG_DISPERSION_CORRECTION, /* 1: on, for ERG_CUTOFF_PERIODIC; 0: off */
    ERG_SOLUTE_DIELECTRIC,     /* 1 */
    ERG_SOLVENT_DIELECTRIC,    /* 78.3 */
    ERG_SURFACE_TENSION,       /* 2.25936 kJ/mol/nm^2 */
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
};

#endif
