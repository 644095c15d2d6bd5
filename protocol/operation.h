/* Lanes for operations: work that keeps state in the engine's memory between bells.
 *
 * Such a lane's slots hold records in place of frames. A record has an area of the engine's memory, and an answer of
 * doubles, each its own flag as in lane.h. A slot's next bell is not taken until its last is done, unless both are
 * looks. */
#ifndef ERG_OPERATION_H
#define ERG_OPERATION_H

#include "protocol/lane.h"

#define ERG_MOST_RECORDS 64 /* in a slot, where each has an area */

/* A bell's operation. */
enum erg_operation {
    ERG_EVALUATE,
    ERG_ROUNDS, /* Each record has whole frames evaluated, round after round, by a worker or a gang. */
    ERG_LOCAL,  /* Each record goes to one worker, and needs no whole frame. */
    ERG_LOOK,   /* The same for the many records of a lane for trials or poses, which share one area and leave it
                   unchanged. */
};

/* Every record starts with this. An area remembers the `becomes` of the last record that was done to the end, and
 * whether it was wide. A record that expects anything else is answered as stale and does nothing: the lane is new, or
 * a job was cut short. Its driver then starts again from what it has kept. */
struct erg_record_head {
    uint32_t expects; /* 0 for a record that brings all that it needs */
    uint32_t becomes; /* not 0 */
};

/* The first word of every answer. After ERG_STALE the rest are there, but mean nothing. */
enum erg_record_state { ERG_STALE, ERG_UNDER_WAY, ERG_ENDED };

struct erg_record_shape {
    size_t bytes, answer_words; /* of each record */
    size_t lone_bytes;          /* of a record that has its slot to itself, if that is more */
    size_t records, slots;
};

/* Each lies beside its use's record. */
struct erg_record_shape erg__trial_shape(size_t atoms, size_t sites);
struct erg_record_shape erg__sweep_shape(size_t atoms, size_t sites);
struct erg_record_shape erg__minimum_shape(size_t atoms, size_t sites);
struct erg_record_shape erg__group_shape(size_t atoms, size_t sites);

/* For uses whose records each have an area: how many of them a lane can afford. */
struct erg_record_shape erg__shape_with_areas(size_t sites, size_t bytes, size_t answer_words);
/* The lane of a model, whatever its use. */
struct erg_lane_layout erg__layout_for(const struct erg_model *model, size_t sites);

#endif
