#include "kernels/cpu/erfc_table.h"

#include <math.h>
#include <pthread.h>

struct erg_erfc_table erg__erfc_table;

/* The polynomial through Chebyshev's points of a piece: Newton's divided differences, then multiplied out. */
static void fit_piece(long double *coefficients, int terms, int piece, long double pieces_per_unit)
{
    long double nodes[ERG_DOUBLE_TERMS];
    for (int k = 0; k < terms; k++) {
        nodes[k] = cosl(M_PI * (k + 0.5L) / terms) / 2;
        coefficients[k] = erfcl((piece + nodes[k]) / pieces_per_unit);
    }
    for (int order = 1; order < terms; order++)
        for (int k = terms - 1; k >= order; k--)
            coefficients[k] = (coefficients[k] - coefficients[k - 1]) / (nodes[k] - nodes[k - order]);
    for (int node = terms - 2; node >= 0; node--)
        for (int k = node; k < terms - 1; k++)
            coefficients[k] -= nodes[node] * coefficients[k + 1];
}

static void fill(void)
{
    long double coefficients[ERG_DOUBLE_TERMS];
    for (int piece = 0; piece < ERG_FLOAT_PIECES; piece++) {
        fit_piece(coefficients, ERG_FLOAT_TERMS, piece, ERG_FLOAT_PIECES_PER_UNIT);
        for (int k = 0; k < ERG_FLOAT_TERMS; k++)
            erg__erfc_table.floats[k][piece] = (float)coefficients[k];
    }
    for (int piece = 0; piece < ERG_DOUBLE_PIECES; piece++) {
        fit_piece(coefficients, ERG_DOUBLE_TERMS, piece, ERG_DOUBLE_PIECES_PER_UNIT);
        for (int k = 0; k < ERG_DOUBLE_TERMS; k++)
            erg__erfc_table.doubles[k][piece] = (double)coefficients[k];
    }
}

void erg__fill_erfc_table(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill);
}
