/* A warp's walk through the columns around a cluster. Each thread takes a column, and they sift their runs together. */

ERG_FN struct column column_around(const struct erg_job *job, const struct stretch around[2], uint32_t index)
{
    const uint32_t *size = job->binding.plan.cells.size, across = quotient(index, around[1].count);
    const uint32_t along_x = around[0].first + across, along_y = around[1].first + index - across * around[1].count;
    const struct column column = { across, along_x, along_y, round_ring(along_x, size[0]),
                                   round_ring(along_y, size[1]) };
    return column;
}

ERG_FN uint32_t search_on(const struct erg_job *job, struct cluster *cluster, const bool sheared)
{
    struct cluster_head *head = &cluster->head;
    const struct sieve sieve = sieve_of(job, head, sheared);
    const word *places = cells_of(job).places;
    const struct stretch around[2] = { stretch_of(job, head, 0, 1), stretch_of(job, head, 1, 1) };
    const uint32_t longest = nearly_full(job), stride = job->binding.plan.cells.sharers * SIFTED_AT_ONCE;
    uint32_t length = 0, taken = head->taken, first = head->next_column;
    unit_sync();
    for (; first < around[0].count * around[1].count; first += UNIT_THREADS, taken = head->first_taken) {
        const struct runs runs =
            join_runs(run_in_column(job, head, around, column_around(job, around, first + thread_rank()), sheared));
        for (; taken < runs.length; taken += stride) {
            if (length > longest) {
                head->next_column = first;
                head->taken = taken;
                return length;
            }
            length += sift(cluster->list + length, &sieve, places, &runs, taken);
        }
    }
    head->next_column = SEARCHED;
    return length;
}
