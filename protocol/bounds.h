/* What a model may hold. The engines' sums and indices rely on these bounds. */
#ifndef ERG_BOUNDS_H
#define ERG_BOUNDS_H

#define ERG_MAX_ATOMS (1 << 18)
#define ERG_MAX_ROWS (1 << 22)     /* in one table */
#define ERG_MAX_ROWS_AN_ATOM 16384 /* rows of all tables together that name one atom */
#define ERG_MAX_PERIODICITY 32     /* a whole number from 0 */
#define ERG_MAX_CHARGE 100.0       /* of either sign; its square bounds a charge product */
#define ERG_MAX_LENGTH 1e4         /* nm: rest lengths, sigmas, radii and cutoffs */
#define ERG_MAX_PARAMETER 1e12     /* the size of any other value */
#define ERG_GB_RADIUS_OFFSET 0.009 /* nm; a GB radius must exceed it */

#endif
