/* Sound records for lanes of operations, for tests and fuzzers to spoil. This needs nothing else of the tests. */
#ifndef ERG_TESTS_SOUND_RECORD_H
#define ERG_TESTS_SOUND_RECORD_H

#include "protocol/chain_record.h"
#include "protocol/minimum_record.h"

/* It brings all that it needs, and asks for no more than the frame's energy. */
struct sound_record {
    void *bytes; /* for free(); NULL if it could not be made */
    size_t size;
    uint8_t flags;
};

/* For the model's `use`. `box` may be NULL. */
struct sound_record sound_record_of(const struct erg_model *model, const double *positions, const double *box,
                                    bool wide);

/* The operations that a lane for the use takes are those from the first to the last. One for poses may also take
 * ERG_LOOK. */
static inline unsigned first_operation(enum erg_use use)
{
    return use == ERG_FOR_ENERGIES ? ERG_EVALUATE : ERG_ROUNDS;
}

static inline unsigned last_operation(enum erg_use use)
{
    return use == ERG_FOR_TRIALS ? ERG_LOOK : use == ERG_FOR_SWEEPS ? ERG_LOCAL : first_operation(use);
}

#endif
