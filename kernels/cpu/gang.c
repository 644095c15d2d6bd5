#include "kernels/cpu/gang.h"

#include "kernels/ops/steps.h"
#include "kernels/sabotage.h"
#include "protocol/spin.h"

#include <time.h>

#define STRIPE_BLOCKS ((size_t)8)
#define LOCKS 1024
#define GOLDEN_RATIO 0x9e3779b9U

/* Each guards the stripes of shared sums that hash to it. Vector additions under a lock beat atomic ones. */
static struct {
    alignas(ERG_CACHE_LINE) bool held;
} locks[LOCKS];

static _Thread_local struct erg_spin spin;
static _Thread_local int64_t item_began_ns, own_time_mark_ns;

void erg__cpu_restart_stopwatch(void)
{
    item_began_ns = erg__now_ns();
    own_time_mark_ns = 0;
}

/* Reading the thread's own time takes a system call, so that starts only once the item looks late. */
bool erg__cpu_is_overdue(const struct erg_job *job)
{
    const int64_t slice_ns = job->order.slice_us * INT64_C(1000), grace = 3;
    if (erg__now_ns() - item_began_ns < grace * slice_ns)
        return false;
    struct timespec own;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &own);
    int64_t own_ns = own.tv_sec * 1000 * ERG_NS_PER_MS + own.tv_nsec;
    if (!own_time_mark_ns)
        own_time_mark_ns = own_ns;
    return own_ns - own_time_mark_ns > (ERG_OVERDUE_SLICES - grace) * slice_ns;
}

static bool is_recalled(const struct erg_job *job)
{
    return __atomic_load_n(&job->mailbox->recalled, __ATOMIC_RELAXED);
}

/* A thread claims only an item that can start, so one that is descheduled while it waits holds up nobody. */
static struct erg_step claim(const struct erg_job *job)
{
    uint64_t *word = &job->counters[job->order.counter].word;
    erg__spin_reset(&spin);
    for (;;) {
        /* Acquire: pairs with the release of every item done. */
        uint64_t counter = __atomic_load_n(word, __ATOMIC_ACQUIRE);
        if (counter & ERG_GIVEN_UP)
            return no_step(ERG_OUTCOME_OF(counter));
        struct erg_step step = step_of_ticket(job, (uint32_t)counter);
        if (step.frame >= ERG_OUTCOME_FRAME)
            return step;
        if ((ERG_DONE(counter) & bits_awaited(job, step)) < step.needs) {
            /* After half a slice a waiting worker reports back, in case it is wanted elsewhere. */
            if (erg__spin(&spin) > job->slice_ns / 2 || is_recalled(job))
                return no_step(ERG_YIELDED);
        } else if (__atomic_compare_exchange_n(word, &counter, counter + 1, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
            if (!counter)
                __atomic_store_n(&job->counters[job->order.counter ^ 1].word, 0, __ATOMIC_RELAXED);
            __atomic_store_n(&job->mailbox->trace, trace_of(job, step, false), __ATOMIC_RELAXED);
            erg__cpu_restart_stopwatch();
            return step;
        }
    }
}

bool erg__cpu_slice_is_over(const struct erg_job *job)
{
    return erg__now_ns() >= job->slice_end_ns || is_recalled(job);
}

struct erg_step erg__cpu_join(struct erg_job *job)
{
    begin_slice(job);
    count_items(job);
    return claim(job);
}

/* Of the block that starts at this word. */
static size_t stripe_of(const int64_t *word)
{
    return (uintptr_t)word / (STRIPE_BLOCKS * ERG_BLOCK * sizeof *word);
}

static bool *lock(size_t stripe)
{
    bool *held = &locks[stripe % LOCKS].held;
    for (erg__spin_reset(&spin);
         __atomic_load_n(held, __ATOMIC_RELAXED) || __atomic_test_and_set(held, __ATOMIC_ACQUIRE);)
        erg__spin(&spin);
    return held;
}

/* Moves to `shared` the blocks that are flagged, from words that lie `step` apart. Only those are written: other
 * workers may be reading a sum that an earlier phase finished. */
ERG_FN void hand_in_stretch(int64_t *restrict shared, int64_t *restrict from, const size_t step, const bool *flags,
                            size_t first, size_t last)
{
    for (const bool *flag = flags + first, *end = flags + last; (flag = memchr(flag, true, (size_t)(end - flag)));) {
        size_t word = (size_t)(flag - flags) * ERG_BLOCK;
        const size_t stripe = stripe_of(shared + word);
        bool *held = lock(stripe);
        for (; flag < end && stripe_of(shared + word) == stripe; flag++, word += ERG_BLOCK)
            for (size_t k = word; *flag && k < word + ERG_BLOCK; k++) {
                shared[k] += from[k * step];
                from[k * step] = 0;
            }
        __atomic_clear(held, __ATOMIC_RELEASE);
    }
}

/* Workers end a phase together. Each starts at its own place, or they would queue for every stripe in turn. */
ERG_FN void hand_in_blocks(const struct erg_job *job, int64_t *shared, int64_t *from, const size_t step,
                           const bool *flags, size_t blocks)
{
    const uint32_t place = (uint32_t)((uintptr_t)job->mailbox / sizeof *job->mailbox) * GOLDEN_RATIO;
    const size_t start = blocks * place >> 32;
    hand_in_stretch(shared, from, step, flags, start, blocks);
    hand_in_stretch(shared, from, step, flags, 0, start);
}

static void hand_in_sums(const struct erg_job *job)
{
    const struct erg_plan *plan = &job->binding.plan;
    int64_t *shared = (int64_t *)(job->scratch + ERG_SUMS_AT);
    hand_in_blocks(job, shared, job->sums, 1, job->dirty, plan->sum_words / ERG_BLOCK);
    for (uint32_t first = plan->sums - 3 * erg__sorts(plan); first < plan->sums; first += 3) {
        const struct quad_sums quads = quad_sums_of(job, first);
        for (size_t axis = 0; axis < 3; axis++)
            hand_in_blocks(job, shared + (first + axis) * plan->padded, quads.words + axis, 4, quads.dirty,
                           plan->padded / ERG_BLOCK);
    }
    memset(job->dirty, false, (plan->sum_words + erg__quad_slots(plan)) / ERG_BLOCK);
}

/* Most are 0, and all of them in a phase that adds only forces. */
static void hand_in_totals(const struct erg_job *job)
{
    int64_t *shared = (int64_t *)job->scratch;
    for (int total = 0; total < ERG_TOTAL_COUNT; total++) {
        struct erg_sum_words words = normalised(job->totals[total], job->totals[ERG_TOTAL_COUNT + total]);
        add_global(shared + total, words.fine);
        add_global(shared + ERG_TOTAL_COUNT + total, words.coarse);
        job->totals[total] = job->totals[ERG_TOTAL_COUNT + total] = 0;
    }
}

struct erg_step erg__cpu_finish(const struct erg_job *job, struct erg_step step, enum erg_phase_kind kind)
{
    sabotage(job);
    if (phase_adds(kind)) {
        hand_in_sums(job);
        hand_in_totals(job);
    }
    /* Acquire too: the last to finish vouches for every item in its report. */
    uint64_t counter = __atomic_add_fetch(&job->counters[job->order.counter].word, worth_of(job, step) * ERG_ONE_DONE,
                                          __ATOMIC_ACQ_REL);
    if (all_are_done(job, counter))
        return no_step(ERG_FINISHED);
    if (counter & ERG_GIVEN_UP)
        return no_step(ERG_OUTCOME_OF(counter));
    return slice_is_over(job) ? no_step(ERG_YIELDED) : claim(job);
}
