/* The loops that turn a caller's doubles into a lane's words and back. They are most of what a call costs the
 * caller, so they are vectorised. Every instruction set gives the same bits. */
#ifndef ERG_FIXED_H
#define ERG_FIXED_H

#include "protocol/base.h"

/* A power of two that no coordinate is as far as from the first atom's. Infinity if a coordinate is
 * not finite or is past ERG_MAX_COORDINATE. */
double erg__reach(const double *positions, size_t atoms);

/* The map from a position to its fractions of the whole range of a word: (position - origin) * matrix, modulo 1. */
struct erg_fixed_map {
    double origin[3];
    double matrix[3][4];
    bool diagonal;
};

/* Fractions must stay under ERG_NARROW_MAX_FRACTION in size. */
#define ERG_NARROW_MAX_FRACTION 0x1p18
void erg__fix_narrow(uint32_t *words, const double *positions, size_t atoms, const struct erg_fixed_map *map);
void erg__fix_wide(uint64_t *words, const double *positions, size_t atoms, const struct erg_fixed_map *map);

void erg__widen(double *to, const float *from, size_t count);

#endif
