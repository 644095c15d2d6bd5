/* How a block claims a gang's items, waits for its turn and hands them in. Included once for each variant. */

#define LONG_WAIT_LOADS 256

/* For the first warp, whose thread 0 has just claimed the ticket in `counter`. Every earlier ticket is held by a
 * running block, so the wait ends. */
ERG_FN void await_turn(const struct erg_job *job, uint64_t counter)
{
    struct erg_step step = step_of_ticket(job, from_thread((uint32_t)counter, 0));
    if (threadIdx.x != 0)
        return;
    block_step = step;
    const uint32_t awaited = bits_awaited(job, step);
    for (uint32_t loads = 1; (ERG_DONE(counter) & awaited) < step.needs; loads++) {
        asm volatile("ld.acquire.gpu.global.u64 %0, [%1];" : "=l"(counter) : "l"(counter_of(job)) : "memory");
        if (loads % LONG_WAIT_LOADS == 0) {
            put_answer(&job->mailbox->trace, trace_of(job, step, true));
            item_began = (uint32_t)clock();
        }
    }
    if (counter & ERG_GIVEN_UP)
        block_step = no_step(ERG_OUTCOME_OF(counter));
}

/* The last warp, which has least to do, writes the trace. */
ERG_FN struct erg_step begin_step(const struct erg_job *job)
{
    __syncthreads();
    const struct erg_step step = block_step;
    if (threadIdx.x == ERG_GPU_THREADS - 1 && step.frame < ERG_OUTCOME_FRAME)
        put_answer(&job->mailbox->trace, trace_of(job, step, false));
    return step;
}

ERG_FN struct erg_step gang_join(struct erg_job *job)
{
    if (unit_rank() == 0) {
        uint64_t counter = 1;
        if (threadIdx.x == 0)
            asm volatile("atom.relaxed.gpu.global.add.u64 %0, [%1], 1;" : "=l"(counter) : "l"(counter_of(job)));
        job->joined_at = item_began = (uint32_t)clock();
        count_items(job);
        if (!counter)
            job->counters[job->order.counter ^ 1].word = 0;
        await_turn(job, (uint32_t)counter); /* Without the count done, so that any wait ends in an acquire. */
    }
    return begin_step(job);
}

ERG_FN void hand_in_totals(const struct erg_job *job)
{
    EACH_TERM (term, ERG_TOTAL_COUNT) {
        struct erg_sum_words words = normalised(block_totals[term], block_totals[ERG_TOTAL_COUNT + term]);
        add_global((int64_t *)job->scratch + term, words.fine);
        add_global((int64_t *)job->scratch + ERG_TOTAL_COUNT + term, words.coarse);
        block_totals[term] = block_totals[ERG_TOTAL_COUNT + term] = 0;
    }
    __syncwarp();
}

/* Its release covers the whole block's writes, and reaches the host if the item wrote to the lane. */
ERG_FN uint64_t add_to_counter(const struct erg_job *job, enum erg_phase_kind kind, uint64_t change)
{
    uint64_t before;
    if (kind == ERG_PHASE_ANSWER)
        asm volatile("atom.acq_rel.sys.global.add.u64 %0, [%1], %2;"
                     : "=l"(before)
                     : "l"(counter_of(job)), "l"(change)
                     : "memory");
    else
        asm volatile("atom.acq_rel.gpu.global.add.u64 %0, [%1], %2;"
                     : "=l"(before)
                     : "l"(counter_of(job)), "l"(change)
                     : "memory");
    return before;
}

/* Counts the item as done and, within the slice, claims the next in the same atomic operation. The step is read again
 * from the block's memory, so that no register has to keep it. */
ERG_FN struct erg_step gang_finish(const struct erg_job *job, struct erg_step, enum erg_phase_kind kind)
{
    __syncthreads();
    sabotage(job);
    if (unit_rank() == 0) {
        if (phase_adds(kind))
            hand_in_totals(job);
        const uint32_t now = item_began = (uint32_t)clock();
        const bool more = from_thread(now - job->joined_at, 0) < job->order.slice_us * CYCLES_A_MICROSECOND;
        const uint64_t done = worth_of(job, block_step) * ERG_ONE_DONE;
        const uint64_t counter = threadIdx.x == 0 ? add_to_counter(job, kind, done + more) + done : 0;
        if (threads_where(all_are_done(job, counter)))
            block_step = no_step(ERG_FINISHED);
        else if (more)
            await_turn(job, counter);
        else if (threadIdx.x == 0)
            block_step = no_step(counter & ERG_GIVEN_UP ? ERG_OUTCOME_OF(counter) : ERG_YIELDED);
    }
    return begin_step(job);
}
