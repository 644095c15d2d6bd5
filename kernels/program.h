/* A program: a model's plan, resident in an engine's memory. */
#ifndef ERG_PROGRAM_H
#define ERG_PROGRAM_H

#include "kernels/engine.h"
#include "kernels/plan/plan.h"

struct erg_program {
    struct erg_engine *engine;
    struct erg_plan plan;
    void *tables;                       /* in the engine's memory */
    size_t tables_bytes, scratch_bytes; /* The second is for each lane. */
    size_t sequences_at, privates_at;   /* in the scratch space; the first must start as zeros */
    bool fits_a_worker;                 /* One can do a job alone, in its own memory. */
    struct erg_lane_layout layout;
    double work[2]; /* as in struct erg_planned */
};

/* The model must have passed validation; the program keeps no pointer to it. Any thread may call these. */
int erg__program_load(struct erg_program **program, struct erg_engine *engine, const struct erg_model *model);
/* No port may still use it. */
void erg__program_free(struct erg_program *program);

static inline size_t erg__program_lane_bytes(const struct erg_program *program)
{
    return program->layout.bytes;
}

#endif
