/* The loops that turn a caller's doubles into a lane's words and back. They are most of what a call costs the
 * caller, so they are vectorised. Every instruction set gives the same bits. */
#ifndef ERG_FIXED_H
#define ERG_FIXED_H

#include "protocol/base.h"

/* A power of two that no coordinate is as far as from the first atom's. Infinity if a coordinate is
 * not finite or is past ERG_MAX_COORDINATE. */
double erg__reach(const double *positions, size_t atoms);

/* Both write each position's fractions of a word's whole range, modulo 1. The first takes (position - origin) * scale,
 * axis by axis, and the second position * matrix. Wide words need finite positions. Narrow ones give false, and mean
 * nothing, unless every fraction is under ERG_NARROW_MAX_FRACTION in size. */
#define ERG_NARROW_MAX_FRACTION 0x1p19
bool erg__fix_scaled(void *words, bool wide, const double *positions, size_t atoms, const double origin[3],
                     const double scale[3]);
bool erg__fix_mapped(void *words, bool wide, const double *positions, size_t atoms, const double matrix[3][4]);

/* Narrow words as erg__fix_scaled() gives them. False unless every fraction is within a quarter of 0. */
bool erg__fix_near(uint32_t *words, const double *positions, size_t atoms, const double origin[3], double scale);

/* Copies past the cache. `to` starts a cache line, and `bytes` is a multiple of 16. No release orders such copies
 * until erg__end_streaming(). */
void erg__copy_streamed(void *to, const void *from, size_t bytes);
void erg__end_streaming(void);

/* Takes an answer's reals from `*taken` on, as far as they have arrived (lane.h). True once it has all `count`. */
bool erg__take_reals(double *to, void *from, bool wide, size_t count, size_t *taken);

#endif
