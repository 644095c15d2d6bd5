/* A frame's energy by pairs of groups and by atom (protocol/group_record.h). The first round evaluates the frame. With
 * an Ewald sum and few groups, a round for each group follows, which has only the reciprocal part. */

#include "kernels/ops/group_area.h"

#include "kernels/ops/group_customs.h"
#include "kernels/ops/group_mesh.h"
#include "kernels/ops/group_pairs.h"
#include "kernels/ops/group_rows.h"

/* One thread reads the record's head, so that every worker clears, adds to and answers the same entries. */
ERG_FN void take_group_record(const struct erg_job *job)
{
    const struct erg_plan *plan = &job->binding.plan;
    const uint32_t room = group_plan(job)->room;
    EACH_OF_WORKER (once, 1) {
        struct erg_group_record record;
        copy_from_host(&record, record_of(job, 0), sizeof record);
        record.groups = ERG_MIN(record.groups, ERG_MIN(plan->atoms, ERG_MAX_GROUPS));
        const bool splits_mesh = plan->features & ERG_HAS_EWALD && record.groups <= ERG_MAX_MESH_GROUPS;
        const struct erg_group_state state = { record,
                                               ERG_ENTRIES_FOR(record.groups, room),
                                               ERG_IS_HASHED(record.groups, room),
                                               splits_mesh ? 1 + record.groups : 1,
                                               0,
                                               0 };
        *group_state(job) = state;
    }
}

ERG_FN void clear_words(void *words, size_t count, struct erg_step step)
{
    EACH_WORD (k, ERG_CEIL_DIV(count * sizeof(int64_t), PIECE_BYTES), step, LAST_UNIT_RANK - unit_rank())
        clear_piece((char *)words + (size_t)k * PIECE_BYTES);
}

ERG_FN void load_grouped_frame(const struct erg_job *job, struct erg_step step)
{
    const struct erg_plan *plan = &job->binding.plan;
    const struct erg_group_plan *own = group_plan(job);
    const struct erg_group_state state = *group_state(job);
    const char *record = record_of(job, 0);
    enum { A_PIECE = PIECE_BYTES / sizeof(uint32_t) };
    EACH_WORD (k, pieces_of_frame(job), step, unit_rank())
        copy_piece((char *)cell_words_of(job) + k * PIECE_BYTES,
                   record + ERG_GROUP_FRAME_AT(plan->atoms) + k * PIECE_BYTES);
    /* Other warps than those that wait for the frame. */
    EACH_WORD (k, (plan->padded + ERG_BLOCK) / A_PIECE, step, (unit_rank() + UNITS_AT_ONCE / 2) % UNITS_AT_ONCE) {
        alignas(16) uint32_t groups[A_PIECE] = { 0 };
        if (k * A_PIECE < plan->atoms)
            copy_from_host(groups, record + ERG_GROUPS_AT + k * PIECE_BYTES, PIECE_BYTES);
        UNROLLED
        for (uint32_t n = 0; n < A_PIECE; n++)
            groups_of(job)[k * A_PIECE + n] =
                (int32_t)ERG_MIN(k * A_PIECE + n < plan->atoms ? groups[n] : UINT32_MAX, state.record.groups);
    }
    NOT_UNROLLED
    for (size_t first = 0; first <= own->coarse; first += own->coarse) {
        clear_words(group_sums(job) + first, (size_t)ERG_GROUP_PARTS * state.entries, step);
        clear_words(group_sums(job) + first + own->atom_sums, state.record.with_atoms ? plan->padded : 0, step);
    }
    clear_words(group_keys(job), state.hashed ? state.entries : 0, step);
}

ERG_FN uint32_t *group_presence(const struct erg_job *job)
{
    return (uint32_t *)(gang_scratch(job) + group_plan(job)->present_at);
}

ERG_FN void present_group(const struct erg_job *job, struct erg_step step)
{
    EACH_WORD (block, job->binding.plan.padded / ERG_BLOCK + 1, step, unit_rank()) {
        uint32_t bits = 0;
        for (uint32_t k = 0; k < ERG_BLOCK; k++)
            bits |= (uint32_t)((uint32_t)groups_of(job)[block * ERG_BLOCK + k] == step.frame - 1) << k;
        group_presence(job)[block] = bits;
    }
}

ERG_FN double word_of_parts(const struct erg_job *job, size_t index)
{
    if (ERG_DOUBLES)
        return read_share(job, index);
    const float parts[2] = { (float)read_share(job, 2 * index), (float)read_share(job, 2 * index + 1) };
    double both;
    memcpy(&both, parts, sizeof both);
    return both;
}

ERG_FN void answer_groups(const struct erg_job *job, struct erg_step step)
{
    struct erg_group_state *state = group_state(job);
    const bool is_last = step.frame + 1 == state->rounds;
    const uint32_t parts = ERG_ENTRY_WORDS(ERG_DOUBLES) * state->entries, keys = state->hashed ? state->entries : 0;
    double *answer = answer_of(job, 0);
    if (step.item == 0 && unit_rank() == LAST_UNIT_RANK && !step.frame) {
        const double total = energy_of_frame(job);
        EACH_THREAD (once, 1)
            state->total = total;
    }
    if (!is_last)
        return;
    EACH_WORD (once, 1, step, unit_rank())
        put_answer(answer + ERG_GROUP_STAMP, 1.0);
    answer += ERG_GROUP_WORDS;
    EACH_WORD (k, parts, step, unit_rank())
        put_answer(answer + k, word_of_parts(job, k));
    EACH_WORD (k, keys, step, unit_rank())
        put_answer(answer + parts + k, (double)group_keys(job)[k]);
    EACH_WORD (k, wants_atoms(job) ? job->binding.plan.atoms : 0, step, unit_rank())
        put_answer(answer + parts + keys + k, read_share(job, group_plan(job)->atom_sums + k));
    worker_sync();
    EACH_OF_WORKER (once, 1)
        fence_for_caller();
}

ERG_FN bool end_groups(const struct erg_job *job, struct erg_step step)
{
    const struct erg_group_state *state = group_state(job);
    if (step.frame + 1 < state->rounds)
        return false;
    EACH_OF_WORKER (k, (uint32_t)ERG_GROUP_STAMP)
        put_answer(answer_of(job, 0) + k, k == ERG_GROUP_TOTAL ? state->total : (double)state->overflowed);
    return true;
}

ERG_APART void run_usual_unit(const struct erg_job *job, const union erg_unit *unit)
{
    run_unit(job, unit, *unit, true);
}

ERG_FN void share_dealt(const struct erg_job *job, struct erg_step step, const struct erg_phase *phase)
{
    const union erg_unit *units = (const union erg_unit *)tables_of(job) + phase->first_unit;
    for (uint32_t dealt = 0, rank = unit_rank();; dealt += UNITS_AT_ONCE, rank = LAST_UNIT_RANK - rank) {
        const uint32_t u = step.item + step.items * (dealt + rank);
        if (u >= phase->units)
            return;
        const union erg_unit unit = units[u];
        if (unit.kind == ERG_UNIT_PAIRS)
            share_tiles(job, unit.tiles);
        else if (erg__row_width(unit.kind))
            share_rows(job, unit.rows);
        else if (unit.kind != ERG_UNIT_CUSTOM_PAIRS)
            run_usual_unit(job, units + u);
        else if (!unit.pairs.sharer)
            share_listed_pairs(job, unit.pairs);
        if (unit.kind == ERG_UNIT_BORN_SELVES)
            share_born_selves(job, unit.rows);
        else if (unit.kind == ERG_UNIT_CUSTOM_ROWS && !unit.rows.sharer)
            share_custom_rows(job, unit.rows);
        unit_sync();
    }
}

ERG_FN void share_phase(const struct erg_job *job, struct erg_step step)
{
    const struct erg_phase *phase = &job->binding.plan.phases[step.phase];
    if (phase->pieces)
        step = run_pieces(job, step, phase);
    if (phase->kind == ERG_PHASE_DEALT)
        share_dealt(job, step, phase);
    else
        share_clusters(job, step, phase);
    hand_in_held(job);
}

/* Before an item of the frame's phases. It does the item if that is split by group, and else returns true. */
ERG_FN bool groups_leave(struct erg_job *job, struct erg_step step, enum erg_phase_kind kind)
{
    if (step.frame) {
        EACH_OF_WORKER (once, 1) {
            job->present = group_presence(job);
            job->only = ERG_ONLY_KEPT;
        }
        worker_sync();
        return true;
    }
    const bool has_pairs =
        kind == ERG_PHASE_CLUSTERS && job->binding.plan.phases[step.phase].first_unit == ERG_UNIT_PAIRS;
    if (kind != ERG_PHASE_DEALT && !has_pairs)
        return kind != ERG_PHASE_PLANES_BACK || wants_atoms(job);
    share_phase(job, step);
    return false;
}

ERG_APART bool group_stage(const struct erg_job *job, struct erg_step step, uint32_t stage)
{
    if (stage == ERG_TAKE_GROUPS && !step.frame)
        take_group_record(job);
    if (stage == ERG_LOAD_GROUPS) {
        if (step.frame)
            present_group(job, step);
        else
            load_grouped_frame(job, step);
        clear_sums(job, step);
    }
    if (stage == ERG_GATHER_SHARES && (step.frame || wants_atoms(job))) {
        gather_shares(job, step);
        hand_in_held(job);
    }
    if (stage == ERG_ANSWER_GROUPS)
        answer_groups(job, step);
    return stage == LAST_STAGE && end_groups(job, step);
}
