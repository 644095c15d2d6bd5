/* What a model may hold. The engines' sums and indices rely on these bounds. */
#ifndef ERG_BOUNDS_H
#define ERG_BOUNDS_H

#define ERG_MAX_ATOMS (1 << 21)
#define ERG_MAX_ATOMS_WITHOUT_CUTOFF (1 << 18) /* with pairs */
#define ERG_MIN_MESH 5                         /* points along a side */
#define ERG_MAX_MESH 1024
#define ERG_MAX_MESH_POINTS (1 << 26)
#define ERG_MAX_WAVES (1 << 20)    /* of ERG_EWALD: the product of its three sizes */
#define ERG_MAX_TYPES 1024         /* of Lennard-Jones, and classes of neck */
#define ERG_MAX_CMAP_SIZE 360      /* from 3 */
#define ERG_MAX_ROWS (1 << 24)     /* in one table */
#define ERG_MAX_ROWS_AN_ATOM 16384 /* rows of all tables together that name one atom */
#define ERG_MAX_PERIODICITY 32     /* a whole number from 0 */
#define ERG_MAX_CHARGE 100.0       /* of either sign; its square bounds a charge product */
#define ERG_MAX_LENGTH 1e4         /* nm: rest lengths, sigmas, radii and cutoffs */
#define ERG_MAX_PARAMETER 1e12     /* the size of any other value */
#define ERG_GB_RADIUS_OFFSET 0.009 /* nm: the default of ERG_GB_OFFSET */

/* For the expressions of one custom force. */
#define ERG_MAX_EXPRESSION 65536         /* bytes: the energy and the computed values together */
#define ERG_MAX_NESTING 200              /* brackets, calls, and operators that wait for their right side */
#define ERG_MAX_NODES 131072             /* distinct subexpressions of all passes, derivatives included */
#define ERG_MAX_COMPILER_STEPS (1 << 21) /* visits to nodes */
#define ERG_MAX_INSTRUCTIONS 32768       /* for the energy, forces and derivatives together */
#define ERG_MAX_TABLE_ENTRIES (1 << 23)  /* one for each point of a discrete function, about four for a spline's */

#define ERG_MAX_PARAMETERS 1024 /* global ones */
#define ERG_MAX_CUSTOMS 1024
#define ERG_MAX_WIDTH 16          /* atoms or centroids in a custom force's row */
#define ERG_MAX_NAME_BYTES 255    /* of a force or a parameter */
#define ERG_MAX_CUSTOM_NAMES 256  /* in one force: of columns, of functions, and of computed values */
#define ERG_MAX_CUSTOM_VALUE 1e30 /* the size of a global parameter, or of a value in a row or a function */
/* These are for all custom forces together, as is ERG_MAX_ROWS. */
#define ERG_MAX_CUSTOM_BYTES (1 << 29)
#define ERG_MAX_SET_MEMBERS (1 << 24)   /* A centroid's count once for each row that names it. */
#define ERG_MAX_GROUP_PAIRS (1LL << 36) /* the products of the sizes of interaction groups' two sets */
/* For their long-range corrections: pairs of classes of atoms, and instructions run for one set of parameters. */
#define ERG_MAX_CLASS_PAIRS (1 << 23)
#define ERG_MAX_CORRECTION_STEPS (1LL << 32)

#endif
