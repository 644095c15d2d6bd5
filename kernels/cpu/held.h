/* A thread adds up what it has for groups and atoms by itself, and hands that in at the end of an item. Adding at once
 * would cost a locked instruction each time, on a line that another core has or that no cache does. */
#ifndef ERG_CPU_HELD_H
#define ERG_CPU_HELD_H

#define MOST_HELD 4096
#define HELD_PLACE_BITS 14
#define HELD_AHEAD 12

struct held_sums {
    uint32_t a, b, place;
    int64_t fine[ERG_GROUP_PARTS];
};

/* Between items it holds nothing, and all its places are 0. */
struct erg_held {
    uint32_t count;
    uint16_t places[1 << HELD_PLACE_BITS]; /* hashed: one more than an index of `sums`, or 0 */
    struct held_sums sums[MOST_HELD];
};
static_assert(sizeof(struct erg_held) <= ERG_HELD_BYTES, "it fits");

ERG_FN void foresee_held(const struct erg_job *job, const struct held_sums *held)
{
    if (held->a == AN_ATOM)
        return;
    const uint32_t entry = first_entry(group_state(job), held->a, held->b);
    __builtin_prefetch(group_keys(job) + entry, 1);
    __builtin_prefetch(group_sums(job) + (size_t)ERG_GROUP_PARTS * entry, 1);
}

ERG_APART void empty_held(const struct erg_job *job)
{
    struct erg_held *all = job->held;
    for (uint32_t k = 0; k < all->count; k++) {
        const struct held_sums *held = &all->sums[k];
        foresee_held(job, &all->sums[ERG_MIN(k + HELD_AHEAD, all->count - 1)]);
        int64_t *sums = held->a == AN_ATOM ? sum_of_atom(job, held->b) : sums_of_pair(job, held->a, held->b);
        for (int part = 0; sums && part < ERG_GROUP_PARTS; part++)
            add_global(sums + part, held->fine[part]); /* An atom's other parts are 0, which touches nothing. */
        all->places[held->place] = 0;
    }
    all->count = 0;
}

ERG_FN void hand_in_held(const struct erg_job *job)
{
    empty_held(job);
}

ERG_FN struct held_sums *held_for(const struct erg_job *job, uint32_t a, uint32_t b)
{
    struct erg_held *all = job->held;
    if (all->count == MOST_HELD)
        empty_held(job);
    uint32_t place = (uint32_t)(((uint64_t)a << 32 | b) * GROUP_MIXER >> (64 - HELD_PLACE_BITS));
    for (; all->places[place]; place = (place + 1) % ERG_COUNT(all->places)) {
        struct held_sums *held = &all->sums[all->places[place] - 1];
        if (held->a == a && held->b == b)
            return held;
    }
    all->sums[all->count] = (struct held_sums){ a, b, place, { 0 } };
    all->places[place] = (uint16_t)++all->count;
    return &all->sums[all->count - 1];
}

ERG_FN bool holds(const struct erg_job *job, uint32_t a, uint32_t b, const scalar *parts, const int count)
{
    scalar size = 0;
    UNROLLED
    for (int part = 0; part < count; part++)
        size += BY_TYPE(fabsf, fabs)(parts[part]);
    if (!(size < (scalar)(ERG_COARSE_STEP / 2)))
        return false;
    struct held_sums *held = held_for(job, a, b);
    UNROLLED
    for (int part = 0; part < count; part++)
        held->fine[part] += to_integer(parts[part] * (scalar)ERG_FINE_STEPS);
    return true;
}

#endif
