/* erfc in polynomial pieces, for processors that can look up two vectors' worth of coefficients in one instruction.
 * Piece n is centred on n over the pieces per unit, and past the last erfc is below the rounding of its sums. */
#ifndef ERG_CPU_ERFC_TABLE_H
#define ERG_CPU_ERFC_TABLE_H

#include <stdalign.h>

/* Within 1e-8 before rounding, and the slope within 5e-6. */
#define ERG_FLOAT_PIECES 32
#define ERG_FLOAT_PIECES_PER_UNIT 7.5
#define ERG_FLOAT_TERMS 5

/* Within 1e-15, and the slope within 1e-12. */
#define ERG_DOUBLE_PIECES 16
#define ERG_DOUBLE_PIECES_PER_UNIT 2.5
#define ERG_DOUBLE_TERMS 12

/* By power of the distance from the centre, in pieces. */
extern struct erg_erfc_table {
    alignas(64) float floats[ERG_FLOAT_TERMS][ERG_FLOAT_PIECES];
    alignas(64) double doubles[ERG_DOUBLE_TERMS][ERG_DOUBLE_PIECES];
} erg__erfc_table;

/* Before any worker reads it. */
void erg__fill_erfc_table(void);

#endif
