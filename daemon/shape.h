/* How to share some frames among workers so that they are answered soonest. */
#ifndef ERG_SHAPE_H
#define ERG_SHAPE_H

#include "kernels/program.h"

struct erg_shape {
    uint32_t gang;   /* its size; 0 for pieces that workers do alone */
    uint32_t piece;  /* frames in one order */
    double alone_ns; /* for one worker to do it all */
};

/* Uses at most `share` workers at once. */
struct erg_shape erg__choose_shape(const struct erg_program *program, union erg_order order, uint32_t share);

static inline uint32_t erg__workers_of(struct erg_shape shape, uint32_t frames)
{
    return shape.gang ? shape.gang : ERG_CEIL_DIV(frames, shape.piece);
}

#endif
