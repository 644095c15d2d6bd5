/* Trials and commits: a change of a few atoms in a chain that is ready. One worker does it all. */

#include "kernels/ops/change.h"

#include "kernels/ops/change_mesh.h"
#include "kernels/ops/change_pairs.h"
#include "kernels/ops/change_rows.h"

#define FIRST_READ_BYTES 256

ERG_FN bool has_waves(const struct erg_plan *plan)
{
    return plan->features & ERG_HAS_EWALD && !plan->mesh_count;
}

/* Follow it with worker_sync(), and then change_of_energy(). */
ERG_FN void add_change(const struct erg_job *job)
{
    const struct erg_plan *plan = &job->binding.plan;
    const uint32_t count = change_of(job)->count;
    uint32_t dealt = 0;
    add_rows(job, &dealt);
    if (plan->has_pairs && 2 + unit_rank() < 2 * count)
        add_pairs_among_moved(job);
    if (plan->has_pairs)
        add_pairs_with_others(job);
    for (uint32_t mesh = 0; mesh < plan->mesh_count; mesh++)
        add_mesh(job, mesh, dealt);
    if (has_waves(plan))
        change_waves(job, false);
}

/* The atom's old slot is left to nobody. */
ERG_FN void make_stray(const struct erg_job *job, const struct moved *moved, uint32_t slot)
{
    const struct cells cells = cells_of(job);
    const word *at = moved->at[AFTER], nobody = job->binding.plan.atoms;
    const word place[4] = { at[0], at[1], at[2], moved->sides >> AFTER & 1 ? moved->atom : nobody };
    const scalar values[4] = { moved->value[0], moved->value[1], moved->value[2], 0 };
    if (cells.slots[moved->atom] != NO_SLOT)
        cells.places[(size_t)4 * cells.slots[moved->atom] + 3] = nobody;
    cells.slots[moved->atom] = slot;
    store_quad(cells.places + (size_t)4 * slot, place);
    store_quad(cells.values + (size_t)4 * slot, values);
}

ERG_FN void keep_charges(const struct erg_job *job, const struct moved *moved, uint32_t first)
{
    UNROLLED
    for (int side = BEFORE; side <= AFTER; side++) {
        const word *at = moved->at[side], atom = moved->sides >> side & 1 ? moved->atom : job->binding.plan.atoms;
        const word charge[4] = { at[0], at[1], at[2], side == BEFORE ? atom | TAKEN_AWAY : atom };
        store_quad((word *)(job->area + chain_of(job)->charges_at) + (size_t)4 * (first + side), charge);
    }
}

ERG_FN void switch_moved(struct erg_job *job)
{
    const struct change *change = change_of(job);
    for (const struct moved *moved = change->moved; moved < change->moved + change->count; moved++) {
        uint32_t *bits = kept_presence(job) + moved->atom / 32, bit = 1U << moved->atom % 32;
        if (moved->sides == 3)
            continue;
        *bits = moved->sides >> AFTER & 1 ? *bits | bit : *bits & ~bit;
        state_of(job)->all_present = false;
        job->present = kept_presence(job);
    }
}

/* The chain must have room. Follow it with worker_sync(). */
ERG_APART void commit_change(struct erg_job *job)
{
    const struct erg_plan *plan = &job->binding.plan;
    const struct change *change = change_of(job);
    struct chain_state *state = state_of(job);
    if (has_waves(plan))
        change_waves(job, true);
    EACH_OF_WORKER (k, change->count) {
        const struct moved *moved = &change->moved[k];
        UNROLLED
        for (int axis = 0; axis < 3; axis++)
            kept_positions(job)[(size_t)3 * moved->atom + axis] = moved->at[AFTER][axis];
        if (plan->cells.clusters)
            make_stray(job, moved, chain_of(job)->first_stray + state->strays + (uint32_t)k);
        if (plan->mesh_count)
            keep_charges(job, moved, state->charges + 2 * (uint32_t)k);
    }
    if (!plan->cells.clusters && !(plan->features & ERG_HAS_EWALD))
        return;
    worker_sync();
    EACH_OF_WORKER (once, 1) {
        state->strays += plan->cells.clusters ? change->count : 0;
        state->charges += plan->features & ERG_HAS_EWALD ? 2 * change->count : 0;
    }
}

ERG_FN void take_entries(const struct erg_job *job, const word *entries, uint32_t count)
{
    begin_change(job, count);
    EACH_OF_WORKER (k, count) {
        const word *entry = entries + 4 * k;
        const uint32_t atom = ERG_MIN((uint32_t)entry[3] & (ERG_ABSENT_AFTER - 1), job->binding.plan.atoms - 1);
        struct moved *moved = describe_moved(job, (uint32_t)k, atom, !(entry[3] & ERG_ABSENT_AFTER));
        UNROLLED
        for (int axis = 0; axis < 3; axis++)
            moved->at[AFTER][axis] = entry[axis];
    }
    worker_sync();
}

/* A parcel has put the start of the record where its copy goes. */
ERG_FN struct erg_trial_record read_trial(const struct erg_job *job, uint32_t index, char *copy)
{
    const uint32_t read = job_has(job, ERG_PARCEL) ? ERG_TRIAL_PARCEL_BYTES : FIRST_READ_BYTES;
    if (!job_has(job, ERG_PARCEL)) {
        copy_from_lane(copy, record_of(job, index), read);
        worker_sync();
    }
    struct erg_trial_record record = *(const struct erg_trial_record *)copy;
    record.commits = ERG_MIN(record.commits, ERG_MAX_MOVED);
    record.moves = ERG_MIN(record.moves, ERG_MAX_MOVED);
    const uint32_t bytes = (uint32_t)(sizeof record + (record.commits + record.moves) * sizeof(word[4]));
    if (bytes > read) {
        copy_from_lane(copy + read, record_of(job, index) + read, bytes - read);
        worker_sync();
    }
    return record;
}

ERG_FN void answer_trial(const struct erg_job *job, uint32_t index)
{
    EACH_OF_WORKER (k, ERG_TRIAL_WORDS) {
        const double value = k == ERG_TRIAL_STATE    ? (double)ERG_ENDED
                             : k == ERG_TRIAL_CHANGE ? change_of_energy(job)
                             : k == ERG_TRIAL_STRAIN ? (double)job->totals[STRAIN_TOTAL]
                                                     : (double)has_room(job, state_of(job));
        put_answer(answer_of(job, index) + k, value);
    }
}

/* The copy of the record lies after the totals. */
ERG_FN void serve_trial(struct erg_job *job, uint32_t index)
{
    char *copy = (char *)job->totals + ERG_SUMS_AT;
    const struct erg_trial_record record = read_trial(job, index, copy);
    const word *entries = (const word *)(copy + sizeof record);
    const struct chain_state *state = state_of(job);
    const bool commits = record.commits && job->order.operation == ERG_LOCAL;
    if (!area_is_at(job, record.head.expects) || !is_ready(state) || job->binding.plan.features & ERG_HAS_GB ||
        (commits && !has_room(job, state))) {
        answer_stale(job, index, ERG_TRIAL_WORDS);
        return;
    }
    if (commits) {
        take_entries(job, entries, record.commits);
        EACH_OF_WORKER (once, 1)
            switch_moved(job);
        commit_change(job);
        worker_sync();
    }
    take_entries(job, entries + 4 * record.commits, record.moves);
    if (job->order.operation == ERG_LOCAL)
        set_area_at(job, record.head.becomes);
    if (record.moves)
        add_change(job);
    worker_sync();
    answer_trial(job, index);
}
