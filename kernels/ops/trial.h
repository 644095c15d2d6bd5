/* Trials and commits: a change of a few atoms in a chain that is ready. One worker does it all. */

#include "kernels/ops/change.h"

#include "kernels/ops/change_custom.h"
#include "kernels/ops/change_mesh.h"
#include "kernels/ops/change_pairs.h"
#include "kernels/ops/change_rows.h"
#include "kernels/ops/change_search.h"

#define FIRST_READ_BYTES 256

ERG_FN bool has_waves(const struct erg_plan *plan)
{
    return plan->features & ERG_HAS_EWALD && !plan->mesh_count;
}

ERG_FN bool changes_have_pairs(const struct erg_plan *plan)
{
    return plan->has_pairs || plan->changed_count;
}

/* A unit's share of all but the reciprocal sums. The first `for_pairs` of the change's units take the pairs with other
 * atoms, and the rest the other tasks; with 0, all take both. */
ERG_FN void add_direct_change(const struct erg_job *job, struct change change, uint32_t for_pairs)
{
    const bool has_pairs = changes_have_pairs(&job->binding.plan);
    if (change.rank >= for_pairs) {
        const struct change rest = { change.first, change.count, (uint8_t)(change.rank - for_pairs),
                                     (uint8_t)(change.units - for_pairs) };
        add_rows(job, rest);
        if (has_pairs)
            add_pairs_among_moved(job, rest);
    }
    change.units = (uint8_t)(for_pairs ? for_pairs : change.units);
    if (has_pairs && change.rank < change.units)
        add_pairs_with_others(job, change);
}

/* Each task is a long chain of waits. So with a mesh, most units take the pairs and the rest start on the other
 * tasks. Follow it with worker_sync(). */
ERG_FN void add_whole_change(const struct erg_job *job, struct change change)
{
    const struct erg_plan *plan = &job->binding.plan;
    add_direct_change(job, change, plan->mesh_count ? UNITS_AT_ONCE * 5 / 8 : 0);
    for (uint32_t mesh = 0; mesh < plan->mesh_count; mesh++)
        add_mesh(job, change, mesh);
    if (has_waves(plan))
        change_waves(job, change, false);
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

/* For one thread. */
ERG_FN void switch_moved(struct erg_job *job, struct change change)
{
    for (const struct moved *moved = moved_of(job, change); moved < moved_of(job, change) + change.count; moved++) {
        if (moved->sides == 3)
            continue;
        uint32_t *bits = kept_presence(job) + moved->atom / 32, bit = 1U << moved->atom % 32;
        *bits = moved->sides >> AFTER & 1 ? *bits | bit : *bits & ~bit;
        state_of(job)->all_present = false;
        job->present = kept_presence(job);
    }
}

/* `ordinal` counts the atoms that are committed together. The chain must have room. */
ERG_INNER void commit_atom(const struct erg_job *job, const struct moved *moved, uint32_t ordinal)
{
    const struct chain_state *state = state_of(job);
    UNROLLED
    for (int axis = 0; axis < 3; axis++)
        kept_positions(job)[(size_t)3 * moved->atom + axis] = moved->at[AFTER][axis];
    if (job->binding.plan.cells.clusters)
        make_stray(job, moved, chain_of(job)->first_stray + state->strays + ordinal);
    if (job->binding.plan.mesh_count)
        keep_charges(job, moved, state->charges + 2 * ordinal);
}

/* Follow it with worker_sync(). */
ERG_FN void count_committed(const struct erg_job *job, uint32_t atoms)
{
    const struct erg_plan *plan = &job->binding.plan;
    if (!keeps_anything(plan))
        return;
    worker_sync();
    EACH_OF_WORKER (once, 1) {
        state_of(job)->strays += plan->cells.clusters ? atoms : 0;
        state_of(job)->charges += plan->features & ERG_HAS_EWALD ? 2 * atoms : 0;
    }
}

/* Follow it with worker_sync(). */
ERG_FN void commit_whole_change(const struct erg_job *job, struct change change)
{
    if (has_waves(&job->binding.plan))
        change_waves(job, change, true);
    EACH_OF_WORKER (k, change.count)
        commit_atom(job, moved_of(job, change) + k, (uint32_t)k);
    count_committed(job, change.count);
}

ERG_FN struct change take_entries(const struct erg_job *job, const word *entries, uint32_t count)
{
    const struct change change = whole_change(count);
    EACH_OF_WORKER (k, count) {
        const word *entry = entries + 4 * k;
        const uint32_t atom = ERG_MIN((uint32_t)entry[3] & (ERG_ABSENT_AFTER - 1), job->binding.plan.atoms - 1);
        struct moved *moved = moved_of(job, change) + k;
        describe_moved(job, moved, atom, !(entry[3] & ERG_ABSENT_AFTER));
        UNROLLED
        for (int axis = 0; axis < 3; axis++)
            moved->at[AFTER][axis] = entry[axis];
    }
    if (unit_rank() == LAST_UNIT_RANK)
        clear_totals(job, change);
    worker_sync();
    return change;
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

ERG_FN void answer_trial(const struct erg_job *job, uint32_t index, const int64_t *totals, bool room)
{
    const double change = change_of_energy(totals), strain = (double)totals[STRAIN_TOTAL];
    EACH_OF_WORKER (k, ERG_TRIAL_WORDS)
        put_answer(answer_of(job, index) + k, k == ERG_TRIAL_CHANGE   ? change
                                              : k == ERG_TRIAL_STRAIN ? strain
                                              : k == ERG_TRIAL_ROOM   ? (double)room
                                                                      : (double)ERG_ENDED);
}

/* The copy of the record lies in the worker's own scratch space, where the totals of a frame end. */
ERG_OUTER void serve_trial(struct erg_job *job, uint32_t index)
{
    char *copy = (char *)job->totals + ERG_SUMS_AT;
    const struct chain_state *state = state_of(job);
    bool room = has_room(job, state);
    const bool ready = is_ready(state) && !job->binding.plan.moves_are_whole;
    const struct erg_trial_record record = read_trial(job, index, copy);
    const word *entries = (const word *)(copy + sizeof record);
    const bool commits = record.commits && job->order.operation == ERG_LOCAL;
    if (!area_is_at(job, record.head.expects) || !ready || (commits && !room)) {
        answer_stale(job, index, ERG_TRIAL_WORDS);
        return;
    }
    if (commits) {
        const struct change committed = take_entries(job, entries, record.commits);
        EACH_OF_WORKER (once, 1)
            switch_moved(job, committed);
        commit_whole_change(job, committed);
        worker_sync();
        room = has_room(job, state);
    }
    const struct change change = take_entries(job, entries + 4 * record.commits, record.moves);
    if (record.moves)
        add_whole_change(job, change);
    worker_sync();
    answer_trial(job, index, totals_of(job, change), room);
    if (job->order.operation == ERG_LOCAL && record.head.becomes != record.head.expects)
        set_area_at(job, record.head.becomes);
}
