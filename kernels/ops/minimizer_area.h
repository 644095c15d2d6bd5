/* A minimiser's tables and area (plan/minimizer.h), and what its stages share. */

#define DESCENT_TABLE(job, type, name) ((const type *)(sites_of(job) + descent_plan(job)->name))

ERG_FN const struct erg_minimizer_plan *descent_plan(const struct erg_job *job)
{
    return (const struct erg_minimizer_plan *)operation_of(job);
}

ERG_FN struct erg_descent *descent_of(const struct erg_job *job)
{
    return (struct erg_descent *)(job->area + descent_plan(job)->state_at);
}

/* By place: 1 for an atom that moves, else 0. */
ERG_FN uint8_t *moves_of(const struct erg_job *job)
{
    return (uint8_t *)job->area + descent_plan(job)->moves_at;
}

ERG_FN size_t descent_components(const struct erg_job *job)
{
    return (size_t)3 * descent_plan(job)->place_count;
}

ERG_FN double *descent_point(const struct erg_job *job, uint32_t which)
{
    return (double *)(job->area + descent_plan(job)->points_at) + which * descent_components(job);
}

ERG_FN scalar *descent_vector(const struct erg_job *job, uint32_t which)
{
    return (scalar *)(job->area + descent_plan(job)->vectors_at) + which * descent_components(job);
}

ERG_FN uint32_t padded_chunks(const struct erg_job *job)
{
    return ERG_ROUND_UP(descent_plan(job)->chunk_count, ERG_BLOCK);
}

/* Each chunk's part of a product, and then zeros. */
ERG_FN scalar *parts_of_product(const struct erg_job *job, uint32_t product)
{
    return (scalar *)(job->area + descent_plan(job)->products_at) + (size_t)product * padded_chunks(job);
}

/* It holds the record until the first step is made, and afterwards the trial point's forces, by place. */
ERG_FN char *descent_work(const struct erg_job *job)
{
    return job->area + descent_plan(job)->work_at;
}

/* The whole unit calls this. */
ERG_FN void note_sighting(const struct erg_job *job, enum erg_sighting sighting, bool seen)
{
    if (count_threads(seen) && thread_rank() == 0)
        count_one(&descent_of(job)->sightings[sighting]);
}

/* The trial point, as constraints and virtual sites see it. */
struct site_frame {
    struct erg_triple *positions;
    const struct erg_local_parent *locals;
    const struct erg_minimum_rules *rules;
    const uint8_t *moves;
    bool periodic;
};

#include "protocol/virtual_formulas.h"

ERG_FN struct site_frame trial_frame(const struct erg_job *job)
{
    const struct erg_descent *descent = descent_of(job);
    struct site_frame frame = { (struct erg_triple *)descent_point(job, descent->best ^ 1),
                                DESCENT_TABLE(job, struct erg_local_parent, locals), &descent->rules, moves_of(job),
                                descent_plan(job)->periodic != 0 };
    return frame;
}

/* Takes c, b and a off a vector in turn, as far as they go or only a whole number of times, and gives those amounts. */
ERG_FN struct erg_triple take_off_box(const struct erg_minimum_rules *rules, struct erg_triple *v, const bool whole)
{
    struct erg_triple times;
    times.z = whole ? rint(v->z * rules->inverse[2]) : v->z * rules->inverse[2];
    *v = triple_plus(*v, -times.z, triple_of(rules->box[2][0], rules->box[2][1], rules->box[2][2]));
    times.y = whole ? rint(v->y * rules->inverse[1]) : v->y * rules->inverse[1];
    v->x -= times.y * rules->box[1][0];
    v->y -= times.y * rules->box[1][1];
    times.x = whole ? rint(v->x * rules->inverse[0]) : v->x * rules->inverse[0];
    v->x -= times.x * rules->box[0][0];
    return times;
}

ERG_FN struct erg_triple site_separation(const struct site_frame *frame, int32_t from, int32_t to)
{
    struct erg_triple apart = triple_plus(frame->positions[to], -1, frame->positions[from]);
    if (frame->periodic)
        (void)take_off_box(frame->rules, &apart, true);
    return apart;
}
