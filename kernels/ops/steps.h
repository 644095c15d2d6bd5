/* The order in which a gang does a job's items. The threads of one unit call these together.
 *
 * A job's items are numbered through every phase of every frame, and workers claim those tickets from one counter. An
 * item may start once all the items of earlier phases are done. No worker waits for another to arrive, so any of them
 * may join or leave between items, and one alone can finish.
 *
 * The later phases of a mesh need its planes, but not the pairs that share their phase. So items that have only pairs
 * are asides: they are counted in higher bits, for which only the answer waits. */

#include "kernels/ops/job.h"

#define WIDE_COST 3       /* roughly; the plan sizes items for mixed precision */
#define WORDS_A_PIECE 4   /* A thread reads so many words of a frame, but answers with one. */
#define ONE_ASIDE 0x8000U /* A job with so many items has no asides. */
#define ASIDE_BITS (ONE_ASIDE * (ONE_ASIDE - 1))

ERG_FN uint32_t items_of_phase(const struct erg_job *job, uint32_t index)
{
    if (index == job->phases && (!job_has(job, ERG_WITH_FORCES) || job->order.operation))
        return 1;
    const struct erg_phase *phase = &job->binding.plan.phases[index < job->phases ? index : 0];
    uint32_t spread = job->order.spread, least = (phase->min_items - 1U) * (job_has(job, ERG_WIDE) ? WIDE_COST : 1) + 1;
    const uint32_t most = phase->max_items * (index < job->phases ? 1 : WORDS_A_PIECE);
    return ERG_MIN(most, least > spread ? ERG_ROUND_UP(least, spread) : spread);
}

ERG_FN uint32_t items_of_job(const struct erg_job *job)
{
    return job->ends[job->phases] * job->order.frames;
}

ERG_FN void count_asides(struct erg_job *job)
{
    const uint32_t phase = job->binding.plan.planes_phase, pieces = job->binding.plan.phases[phase].pieces;
    const uint32_t items = phase ? job->ends[phase] - job->ends[phase - 1] : 0;
    job->asides = items > pieces && !job->order.operation && items_of_job(job) < ONE_ASIDE ? items - pieces : 0;
}

ERG_FN uint32_t asides_of(const struct erg_job *job)
{
    return ERG_PLAIN ? 0 : job->asides;
}

/* A gang's members call this before their first step. */
ERG_FN void count_items(struct erg_job *job)
{
    for (uint32_t first = 0, before = 0; first <= job->phases; first += UNIT_THREADS) {
        uint32_t phase = first + thread_rank(), items = phase <= job->phases ? items_of_phase(job, phase) : 0;
        uint32_t through = before + total_before_thread(items) + items;
        if (phase <= job->phases)
            job->ends[phase] = through;
        before = from_thread(through, UNIT_THREADS - 1);
    }
    unit_sync();
    if (!ERG_PLAIN)
        count_asides(job);
}

/* What so many items add to the count, if they include the asides of so many frames. */
ERG_FN uint32_t count_of(const struct erg_job *job, uint32_t items, uint32_t frames)
{
    return items + frames * asides_of(job) * (ONE_ASIDE - 1);
}

ERG_FN uint32_t worth_of(const struct erg_job *job, struct erg_step step)
{
    const uint32_t asides = step.phase == job->binding.plan.planes_phase ? asides_of(job) : 0;
    return asides && step.items - step.item <= asides ? ONE_ASIDE : 1;
}

ERG_FN bool all_are_done(const struct erg_job *job, uint64_t counter)
{
    return ERG_DONE(counter) == count_of(job, items_of_job(job), job->order.frames);
}

/* The bits of the count that a step waits for. */
ERG_FN uint32_t bits_awaited(const struct erg_job *job, struct erg_step step)
{
    return asides_of(job) && step.phase < job->phases ? ~ASIDE_BITS : ~0U;
}

ERG_FN struct erg_step step_of_ticket(const struct erg_job *job, uint32_t ticket)
{
    const uint32_t a_frame = job->ends[job->phases];
    if (ticket >= items_of_job(job))
        return no_step(ERG_EXHAUSTED);
    struct erg_step step = { 0, 0, ticket, 0, 0 };
    if (ticket >= a_frame) { /* Most jobs are spared the division. */
        step.frame = ticket / a_frame;
        step.item -= step.frame * a_frame;
    }
    for (uint32_t first = 0; first < job->phases; first += UNIT_THREADS)
        step.phase += count_threads(step.item >= job->ends[ERG_MIN(first + thread_rank(), job->phases)]);
    const uint32_t before = step.phase ? job->ends[step.phase - 1] : 0;
    step.item -= before;
    step.items = job->ends[step.phase] - before;
    step.needs = count_of(job, ticket - step.item, step.frame + (step.phase > job->binding.plan.planes_phase)) &
                 bits_awaited(job, step);
    return step;
}
