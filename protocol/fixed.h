/* The loops that turn a caller's doubles into a lane's words. They are most of what a call costs the
 * caller, so they are vectorised. Every instruction set gives the same bits. */
#ifndef ERG_FIXED_H
#define ERG_FIXED_H

#include "protocol/base.h"

/* A power of two that no coordinate is as far as from the first atom's. Infinity if a coordinate is
 * not finite or is past ERG_MAX_COORDINATE. */
double erg__reach(const double *positions, size_t atoms);

/* Both write each position's fractions of a word's whole range, modulo 1. The first takes (position - origin) * scale,
 * axis by axis, and the second position * matrix. They return whether every fraction is under
 * ERG_NARROW_MAX_FRACTION in size. Narrow words mean nothing otherwise; wide ones need only finite positions. */
#define ERG_NARROW_MAX_FRACTION 0x1p19
bool erg__fix_scaled(void *words, bool wide, const double *positions, size_t atoms, const double origin[3],
                     const double scale[3]);
bool erg__fix_mapped(void *words, bool wide, const double *positions, size_t atoms, const double matrix[3][4]);

/* The most that a narrow word may span. Its step is then 6e-8 nm, which bond forces can just afford. */
#define ERG_NARROW_MAX_SPAN_NM 256.0
/* Separations reach twice as far as positions do, and have a sign. */
#define ERG_SPAN_IN_REACHES 4

/* Whole narrow frames with no box (lane.h), `stride` bytes apart. Returns how many fit before the first that does not.
 */
size_t erg__fix_open_frames(char *to, size_t stride, const double *positions, size_t atoms, size_t frames);

/* Narrow words as erg__fix_scaled() gives them. False unless every fraction is within a quarter of 0. */
bool erg__fix_near(uint32_t *words, const double *positions, size_t atoms, const double origin[3], double scale);

#endif
