/* What the tests of broken clients share: a model of every kind, and garbage to write in its lane. */
#ifndef ERG_TESTS_GARBAGE_H
#define ERG_TESTS_GARBAGE_H

#include "tests/support/bystander.h"

#define KINDS 13

extern struct kind {
    struct recipe recipe;
    bool restrained; /* by a bond between molecules, whose atoms then have whole copies */
    bool offsets;
    const struct known *known;
} kinds[KINDS];

/* For a test whose row is one of those. */
const struct known *known_kind(const struct trial *trial);

void fill_randomly(void *memory, size_t bytes, uint64_t *seed);
/* A number at an end of the range of floats or of doubles, or none. */
double draw_garbage(uint64_t *seed, bool wide);
/* `word` counts reals of that width. */
void put_real(void *frame, size_t word, bool wide, double value);
/* One word, some or all, since NaN in one can hide what another does. */
void spoil_cell(void *frame, bool wide, uint64_t *seed);

#endif
