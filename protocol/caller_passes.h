/* Requests that involve global parameters, or whose model has variables.
 *
 * Their frames go in groups, and a group makes one or more passes through the engine. Each pass is a run in the next
 * slot, so the passes of even one frame are computed side by side. A frame has its answer when its last pass does. The
 * first pass is the whole frame, and any others are differences for its derivatives, unless the request has states. */
#ifndef ERG_CALLER_PASSES_H
#define ERG_CALLER_PASSES_H

#include "protocol/caller_matrix.h"
#include "protocol/caller_state.h"

/* What is known of a frame when it is sent, and needed when it is answered. Each term's constant follows, and then each
 * parameter's derivative of those. */
enum note { NOTE_INVERSE_VOLUME, NOTE_STEPS_IN_A_UNIT, NOTE_ENERGY, NOTE_CUSTOM, NOTE_VIRIAL, NOTE_TERMS };

/* Central differences. The first is exact for a quadratic, and the second has four points for the powers of sigma. */
static const struct stencil {
    size_t points;
    double divisor, steps[4], weights[4];
} STENCILS[] = { { 2, 2, { 1, -1 }, { 1, -1 } }, { 4, 12, { 1, -1, 2, -2 }, { 8, -8, -1, 1 } } };

struct difference {
    uint32_t parameter, point;
    bool of_sigmas; /* Its steps are short, so its frames go wide. These come last. */
};

struct erg_passes {
    struct difference *differences;
    size_t difference_count, note_width;
    double *notes, *extras;
    double *sums;                        /* by frame of the group: of the stencil under way */
    struct erg_known_parts *first_parts; /* the same, of a first pass with states */
};

static inline double *note_of(const struct erg_caller *caller, const struct run *run, size_t index)
{
    return caller->passes->notes + ((size_t)run->slot * caller->layout.frames + index) * caller->passes->note_width;
}

static inline const struct difference *difference_of(const struct erg_caller *caller, const struct run *run)
{
    return &caller->passes->differences[run->pass - 1];
}

#endif
