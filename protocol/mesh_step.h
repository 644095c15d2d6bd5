/* The step of the integers in which a PME mesh is spread. It is the finest at which no word can wrap, even if the
 * heaviest atoms of one sign all meet at one point. The planner works it out, or the caller if atoms vary. */
#ifndef ERG_MESH_STEP_H
#define ERG_MESH_STEP_H

#include "protocol/model.h"

#define ERG_MOST_SPREAD 4096

/* How many atoms' charges one word of a plane sums. Fewer give a finer step, which a trial's accuracy needs. */
static inline uint16_t erg__spread_batch(const struct erg_model *model)
{
    return model->use == ERG_FOR_TRIALS ? ERG_MOST_SPREAD / 4 : ERG_MOST_SPREAD;
}

/* For positive weights and for negative ones, `most` bounds what any batch adds up to. It is a batch of atoms that
 * weigh `usual`, and all that any atom weighs beyond that. */
struct erg_mesh_load {
    double usual[2], most[2];
};

/* For a row of ERG_NONBONDED. */
double erg__mesh_weight(const double row[3], bool dispersion);

/* That of the model's own rows. */
struct erg_mesh_load erg__mesh_load(const struct erg_model *model, bool dispersion);
/* Makes room for one more atom. */
void erg__mesh_load_add(struct erg_mesh_load *load, double weight);
/* A power of two. */
double erg__mesh_step(const struct erg_mesh_load *load);

#endif
