/* Where a job's words lie. A plain variant knows, which spares it tests and lets each access name its kind of memory.
 */

ERG_FN bool is_alone(const struct erg_job *job)
{
    return ERG_PLAIN ? ERG_PLAIN == ERG_PLAIN_ALONE : !job->order.spread;
}

ERG_FN char *scratch_of(const struct erg_job *job)
{
    return !ERG_PLAIN ? job->scratch : is_alone(job) ? local_scratch() : gang_scratch(job);
}

ERG_FN int64_t *totals_to_add_to(const struct erg_job *job)
{
    return !ERG_PLAIN ? job->totals : is_alone(job) ? (int64_t *)local_scratch() : block_totals;
}

ERG_FN int64_t *sums_to_add_to(const struct erg_job *job)
{
    return (int64_t *)(ERG_PLAIN ? scratch_of(job) + ERG_SUMS_AT : (char *)job->sums);
}

/* Adds `count` values to words that lie `stride` apart. */
ERG_FN void add_words(const struct erg_job *job, int64_t *to, size_t stride, const int64_t *values, const int count)
{
    if (is_alone(job))
        add_shared(to, stride, values, count);
    else
        add_globals(to, stride, values, count);
}
