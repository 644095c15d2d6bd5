#include "kernels/cpu/gang.h"

#include "protocol/spin.h"

#define LONGEST_WAIT_NS 200000 /* After this a waiting worker reports back, in case it is wanted elsewhere. */
#define STRIPE_WORDS 512
#define LOCKS 256

/* Each guards the stripes of shared sums that hash to it. Vector additions under a lock beat atomic ones. */
static struct {
    alignas(ERG_CACHE_LINE) bool held;
} locks[LOCKS];

static _Thread_local struct erg_spin spin;

/* A thread claims only an item that can start, so one that is descheduled while it waits holds up nobody. */
static struct erg_step claim(const struct erg_job *job)
{
    uint64_t *word = &job->counters[job->order.counter].word;
    erg__spin_reset(&spin);
    for (;;) {
        /* Acquire: pairs with the release of every item done. */
        uint64_t counter = __atomic_load_n(word, __ATOMIC_ACQUIRE);
        struct erg_step step = step_of_ticket(job, (uint32_t)counter);
        if (step.frame >= ERG_OUTCOME_FRAME)
            return step;
        if (ERG_DONE(counter) < step.needs) {
            if (erg__spin(&spin) > LONGEST_WAIT_NS)
                return no_step(ERG_YIELDED);
        } else if (__atomic_compare_exchange_n(word, &counter, counter + 1, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
            if (!counter)
                __atomic_store_n(&job->counters[job->order.counter ^ 1].word, 0, __ATOMIC_RELAXED);
            return step;
        }
    }
}

struct erg_step erg__cpu_join(struct erg_job *job)
{
    count_items(job);
    return claim(job);
}

static void hand_in_stripe(int64_t *restrict to, int64_t *restrict from, size_t count)
{
    int64_t any = 0;
    for (size_t k = 0; k < count; k++)
        any |= from[k];
    if (!any)
        return;
    bool *held = &locks[(uintptr_t)to / (STRIPE_WORDS * sizeof *to) % LOCKS].held;
    for (erg__spin_reset(&spin); __atomic_test_and_set(held, __ATOMIC_ACQUIRE);)
        erg__spin(&spin);
    for (size_t k = 0; k < count; k++)
        to[k] += from[k];
    __atomic_clear(held, __ATOMIC_RELEASE);
    memset(from, 0, count * sizeof *from);
}

static void hand_in(const struct erg_job *job)
{
    for (int term = 0; term < ERG_TOTALS; term++) {
        struct erg_sum_words words = normalised(job->totals[term], job->totals[ERG_TOTALS + term]);
        job->totals[term] = words.fine;
        job->totals[ERG_TOTALS + term] = words.coarse;
    }
    hand_in_stripe((int64_t *)job->scratch, job->totals, (size_t)2 * ERG_TOTALS);
    int64_t *shared = (int64_t *)(job->scratch + ERG_SUMS_AT);
    size_t padded = job->binding.plan.padded, coarse = job->binding.plan.sums * padded;
    /* No stripe spans two sums: other workers may be reading one that an earlier phase finished. */
    for (size_t sum = first_sum_word(job); sum < coarse; sum += padded)
        for (size_t at = sum; at < sum + padded; at += STRIPE_WORDS) {
            size_t count = ERG_MIN(STRIPE_WORDS, sum + padded - at);
            hand_in_stripe(shared + at, job->sums + at, count);
            hand_in_stripe(shared + coarse + at, job->sums + coarse + at, count);
        }
}

struct erg_step erg__cpu_finish(const struct erg_job *job, enum erg_phase_kind kind, bool more)
{
    if (kind == ERG_PHASE_UNITS)
        hand_in(job);
    /* Acquire too: the last to finish vouches for every item in its report. */
    uint64_t counter = __atomic_add_fetch(&job->counters[job->order.counter].word, ERG_ONE_DONE, __ATOMIC_ACQ_REL);
    if (ERG_DONE(counter) == items_of_job(job))
        return no_step(ERG_FINISHED);
    return more ? claim(job) : no_step(ERG_YIELDED);
}
