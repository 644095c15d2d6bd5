/* The energy and forces of a job's frames, phase by phase. Each engine includes this after its own tiles.h. */

#include "kernels/ops/cells.h"

#include "kernels/ops/clusters.h"

#include "kernels/ops/mesh.h"
#include "kernels/ops/mesh_gather.h"
#include "kernels/ops/mesh_spread.h"
#include "kernels/ops/sweeps.h"

#include "kernels/ops/machine.h"

#include "kernels/ops/custom_rows.h"
#include "kernels/ops/restraint_rows.h"

#include "kernels/ops/pair_batch.h"

#include "kernels/ops/custom_pairs.h"

#include "kernels/ops/search.h"

#include "kernels/ops/fft.h"

#include "kernels/ops/reciprocal.h"

#include "kernels/ops/waves.h"

#define LAST_UNIT_RANK (UNITS_AT_ONCE - 1)
#define MOST_SHARES_ASIDE (2 * UNITS_AT_ONCE)

/* Items are sized for atoms of even density, and sorting or pairing a crowd of them can take any time. So an item that
 * is overdue at the end of a unit gives the job up, and the dispatcher cuts it more finely. */
ERG_FN bool gives_up(const struct erg_job *job, uint32_t unit)
{
    if (!is_overdue(job, unit))
        return false;
    if (job->order.spread == ERG_FINEST_SPREAD) {
        show_life(job);
        return false;
    }
    give_up(job);
    return true;
}

ERG_APART void sort_span(const struct erg_job *job, struct erg_span_unit unit)
{
    if (unit.kind == ERG_UNIT_BIN)
        bin_atoms(job, unit);
    else if (unit.kind == ERG_UNIT_SCAN)
        scan_columns(job, unit);
    else if (!gives_up(job, 0))
        place_atoms(job, unit);
}

ERG_FN void run_span(const struct erg_job *job, struct erg_span_unit unit)
{
    if (unit.kind < ERG_UNIT_GATHER)
        sort_span(job, unit);
    else if (unit.kind == ERG_UNIT_GATHER)
        gather_forces(job, unit);
    else
        run_waves(job, unit);
}

ERG_FN void run_custom_unit(const struct erg_job *job, const union erg_unit *unit)
{
    if (unit->kind == ERG_UNIT_CUSTOM_PAIRS)
        run_listed_pairs(job, unit->pairs);
    else if (unit->rows.native)
        run_restraint_rows(job, unit->rows);
    else
        run_custom_rows(job, unit->rows);
}

/* `unit` is a copy of what lies at `place`. */
ERG_FN void run_unit(const struct erg_job *job, const union erg_unit *place, union erg_unit unit, const bool customs)
{
    if (unit.kind < ERG_UNIT_PAIRS)
        run_common_rows(job, unit.rows);
    else if (ERG_PLAIN || unit.kind < ERG_UNIT_IMPROPERS)
        run_tiles(job, unit.tiles);
    else if (unit.kind < ERG_UNIT_CUSTOM_ROWS)
        run_other_rows(job, unit.rows);
    else if (customs && unit.kind < ERG_UNIT_BIN)
        run_custom_unit(job, place);
    else
        run_span(job, unit.span);
}

/* Units come heaviest first, so they are dealt there and back. */
ERG_FN void run_dealt(const struct erg_job *job, struct erg_step step, const struct erg_phase *phase,
                      const bool customs)
{
    const union erg_unit *units = (const union erg_unit *)tables_of(job) + phase->first_unit;
    const unsigned parts = customs ? parts_asked(job) | job->piece_bit : 0;
    for (uint32_t dealt = 0, rank = unit_rank();; dealt += UNITS_AT_ONCE, rank = LAST_UNIT_RANK - rank) {
        uint32_t u = step.item + step.items * (dealt + rank);
        if (u >= phase->units)
            return;
        union erg_unit unit = units[u];
        if (!ERG_PLAIN && job->only && unit.kind < ERG_UNIT_BIN)
            continue;
        if (parts && !(parts & (unsigned)sites_of(job)[job->binding.plan.unit_parts + phase->first_unit + u]))
            continue;
        run_unit(job, units + u, unit, customs);
    }
}

/* An item is a run of clusters' shares, which have most of their neighbours in common. Items with an extra piece take
 * fewer, or none if the asides can take them all quickly: the mesh's later phases then go beside those. */
ERG_FN uint32_t first_share(const struct erg_job *job, const struct erg_phase *phase, uint32_t item, uint32_t items)
{
    const uint32_t shares = cells_of(job).members[0] * job->binding.plan.cells.sharers;
    if (shares <= job->asides * MOST_SHARES_ASIDE && job->asides)
        return (uint32_t)((uint64_t)shares * (ERG_MAX(item, phase->pieces) - phase->pieces) / job->asides);
    const uint32_t extra = phase->pieces % items, weight = ERG_MIN(phase->piece_weight, shares / (items - extra));
    return (uint32_t)((uint64_t)(shares + extra * weight) * item / items) - ERG_MIN(item, extra) * weight;
}

#define EACH_SHARE(share, job, step, phase)                                                                            \
    for (uint32_t share = first_share(job, phase, (step).item, (step).items) + unit_rank(),                            \
                  end = first_share(job, phase, (step).item + 1, (step).items);                                        \
         (share) < end && !gives_up(job, share); (share) += UNITS_AT_ONCE)

/* Does the item's pieces. Returns the step that its dealt units follow: where few items have a piece, they get none. */
ERG_FN struct erg_step run_pieces(const struct erg_job *job, struct erg_step step, const struct erg_phase *phase)
{
    for (uint32_t piece = step.item; piece < phase->pieces; piece += step.items)
        run_mesh_piece(job, (enum erg_phase_kind)phase->kind, piece);
    if (step.item < phase->pieces && phase->units)
        restart_stopwatch(); /* Smaller items would not shorten a piece. */
    if (phase->kind == ERG_PHASE_DEALT && 2 * phase->pieces <= step.items) {
        step.item = step.item < phase->pieces ? phase->units : step.item - phase->pieces;
        step.items -= phase->pieces;
    }
    return step;
}

/* The dispatcher has checked the slot and the frames, so this lies in the lane. */
ERG_FN char *in_lane(const struct erg_job *job, struct erg_step step, uint32_t offset, size_t stride)
{
    return job->binding.lane + (size_t)job->order.slot * job->binding.layout.slot_bytes + offset +
           (job->order.first_frame + step.frame) * stride;
}

ERG_FN size_t frame_stride(const struct erg_job *job)
{
    return job->binding.layout.frame_bytes * (sizeof(word) / sizeof(float));
}

/* Clears the sums that a frame will use. */
ERG_FN void clear_sums(const struct erg_job *job, struct erg_step step)
{
    const struct erg_plan *plan = &job->binding.plan;
    int64_t *totals = (int64_t *)scratch_of(job), *sums = (int64_t *)(scratch_of(job) + ERG_SUMS_AT);
    const bool forces = job_has(job, ERG_WITH_FORCES);
    const uint32_t coarse = plan->sums * plan->padded, first = forces ? 0 : ERG_SUM_SCREENING * plan->padded;
    const uint32_t count = forces ? coarse : plan->features & ERG_HAS_GB ? plan->padded : 0;
    /* The last warps start on these while the first wait for the bus. */
    EACH_WORD (k, 2 * ERG_TOTAL_COUNT, step, LAST_UNIT_RANK - unit_rank())
        totals[k] = 0;
    EACH_WORD (k, count, step, LAST_UNIT_RANK - unit_rank())
        sums[first + k] = sums[coarse + first + k] = 0;
    if (!ERG_PLAIN)
        EACH_WORD (k, plan->cleared_bytes / PIECE_BYTES, step, LAST_UNIT_RANK - unit_rank())
            clear_piece((char *)(sums + (size_t)2 * coarse) + (size_t)k * PIECE_BYTES);
}

/* A worker that is alone with several frames waits for the bus once for ERG_FRAMES_AHEAD of them. */
ERG_FN void read_ahead(const struct erg_job *job, struct erg_step step, const char *frame, uint32_t pieces)
{
    const uint32_t stride = (uint32_t)frame_stride(job), place = step.frame % ERG_FRAMES_AHEAD;
    char *copies = scratch_of(job) + job->binding.plan.scratch_bytes;
    if (!place) {
        EACH_OF_WORKER (k, ERG_MIN(job->order.frames - step.frame, ERG_FRAMES_AHEAD) * stride / PIECE_BYTES)
            copy_piece(copies + (size_t)k * PIECE_BYTES, frame + (size_t)k * PIECE_BYTES);
        worker_sync();
    }
    EACH_OF_WORKER (k, pieces * (PIECE_BYTES / sizeof(word)))
        ((word *)cell_words_of(job))[k] = ((const word *)(copies + (size_t)place * stride))[k];
}

/* Copies the frame out of the lane, which is then never read again. Scratch space past the frame is another's, but only
 * masked pairs see it, and any bits there are a finite position. */
ERG_FN void read_frame(const struct erg_job *job, struct erg_step step, const bool customs)
{
    const struct erg_plan *plan = &job->binding.plan;
    const char *frame = in_lane(job, step, job->binding.layout.input, frame_stride(job));
    uint32_t pieces = ERG_CEIL_DIV(
        (customs ? erg__copied_words(plan) : plan->variables.frame_words) * (uint32_t)sizeof(word), PIECE_BYTES);
    const bool ahead = !customs && is_alone(job) && job->order.frames > 1 && plan->reads_ahead;
    if (ahead)
        read_ahead(job, step, frame, pieces);
    EACH_WORD (k, ahead || job_has(job, ERG_PARCEL) ? 0 : pieces, step, unit_rank())
        copy_piece(scratch_of(job) + plan->frame_at + (size_t)k * PIECE_BYTES, frame + (size_t)k * PIECE_BYTES);
    clear_sums(job, step);
    if (customs && has_variables(job))
        read_variables(job, step, frame);
}

ERG_FN double read_total(const struct erg_job *job, int total)
{
    const int64_t *totals = (const int64_t *)scratch_of(job);
    const double *constants = (const double *)(tables_of(job) + job->binding.plan.doubles_at);
    double parts = constants[ERG_FIXED_PARTS + total] +
                   constants[ERG_VOLUME_PARTS + total] * (double)cell_words_of(job)[ERG_CELL_INVERSE_VOLUME];
    struct erg_sum_words words = normalised(totals[total], totals[ERG_TOTAL_COUNT + total]);
    return ((double)words.coarse * ERG_COARSE_STEP + (double)words.fine * (1 / ERG_FINE_STEPS)) + parts;
}

/* Infinity for a clash. */
ERG_FN double bounded_total(const struct erg_job *job, int total)
{
    double value = read_total(job, total);
    double limit = total < ERG_CLASHES    ? ERG_CLASH_ENERGY
                   : total == ERG_CLASHES ? 1 / ERG_FINE_STEPS
                                          : (double)INFINITY;
    return fabs(value) < limit ? value : (double)INFINITY;
}

/* No word of an answer may be NaN, which would leave it pending. */
ERG_FN void write_totals(const struct erg_job *job, struct erg_step step)
{
    double *to = (double *)in_lane(job, step, job->binding.layout.energies, sizeof(double)), energy = 0;
    EACH_TERM (total, wants_virial(job) ? ERG_TOTAL_COUNT : ERG_VIRIAL) {
        double value = bounded_total(job, total);
        energy += total < ERG_VIRIAL ? value : 0;
        if (total >= ERG_VIRIAL || (total < ERG_TERM_COUNT && job_has(job, ERG_WITH_TERMS)))
            put_answer((double *)in_lane(job, step, job->binding.layout.details, job->binding.layout.details_bytes) +
                           total,
                       value);
    }
    energy = total_of_terms(energy);
    EACH_TERM (once, 1)
        put_answer(to, energy);
}

ERG_FN scalar read_force(const struct erg_job *job, int axis, uint32_t site)
{
    const struct erg_plan *plan = &job->binding.plan;
    scalar force = read_sum(job, ERG_SUM_X + axis, site);
    if (!ERG_PLAIN && plan->slot_sums && site < plan->atoms)
        force += read_sum(job, (int)plan->slot_sums + axis, cells_of(job).slots[site]);
    return force;
}

/* An item's share of them. Each engine has its own. */
ERG_FN void write_forces(const struct erg_job *job, struct erg_step step, scalar *to);

ERG_FN void answer(const struct erg_job *job, struct erg_step step, const bool customs)
{
    if (step.item == 0 && unit_rank() == LAST_UNIT_RANK)
        write_totals(job, step);
    if (customs && step.item == 0 && unit_rank() == 0 && extras_asked(job))
        write_extras(job, (double *)in_lane(job, step, job->binding.layout.details, job->binding.layout.details_bytes) +
                              ERG_DETAILS);
    if (job_has(job, ERG_WITH_FORCES))
        write_forces(job, step, (scalar *)in_lane(job, step, job->binding.layout.forces, frame_stride(job)));
}

ERG_FN enum erg_phase_kind kind_of_step(const struct erg_job *job, struct erg_step step)
{
    if (ERG_PLAIN && step.phase < job->phases)
        return step.phase ? ERG_PHASE_DEALT : ERG_PHASE_READ;
    return step.phase < job->phases ? (enum erg_phase_kind)job->binding.plan.phases[step.phase].kind : ERG_PHASE_ANSWER;
}

ERG_FN bool wants_meshes(const struct erg_job *job)
{
    return wants_part(job, erg__part_of_meshes(&job->binding.plan)) && job->piece_bit != 1U << ERG_BETWEEN;
}

ERG_FN void run_units(const struct erg_job *job, struct erg_step step, enum erg_phase_kind kind, const bool customs)
{
    const struct erg_phase *phase = &job->binding.plan.phases[ERG_MIN(step.phase, ERG_MAX_PHASES - 1)];
    if (!ERG_PLAIN && phase->pieces && (!customs || wants_meshes(job)))
        step = run_pieces(job, step, phase);
    if (ERG_PLAIN || kind == ERG_PHASE_DEALT)
        run_dealt(job, step, phase, customs);
    else if (kind == ERG_PHASE_CLUSTERS && !job->only)
        EACH_SHARE (share, job, step, phase)
            run_cluster(job, share, (int)phase->first_unit, customs);
}

ERG_FN void run_item(const struct erg_job *job, struct erg_step step, enum erg_phase_kind kind, const bool customs)
{
    if (kind == ERG_PHASE_READ)
        read_frame(job, step, customs);
    else if (kind == ERG_PHASE_ANSWER)
        answer(job, step, customs);
    else
        run_units(job, step, kind, customs);
}

ERG_FN enum erg_outcome run_frames(struct erg_job *job, const bool customs)
{
    const bool alone = is_alone(job);
    struct erg_step step = { 0, 0, 0, 1, 0 };
    if (!alone)
        step = gang_join(job);
    while (step.frame < ERG_OUTCOME_FRAME) {
        enum erg_phase_kind kind = kind_of_step(job, step);
        run_item(job, step, kind, customs);
        if (!alone) {
            step = gang_finish(job, step, kind);
            continue;
        }
        worker_sync();
        step.phase = kind == ERG_PHASE_ANSWER ? 0 : step.phase + 1;
        if (kind == ERG_PHASE_ANSWER && ++step.frame == job->order.frames)
            return ERG_FINISHED;
    }
    return (enum erg_outcome)(step.frame - ERG_OUTCOME_FRAME);
}

/* The same in a straight line, for the smallest requests. The caller of a parcel will soon send another, so its sums
 * are cleared once the answer has left. */
ERG_FN enum erg_outcome run_plain_frames_alone(struct erg_job *job)
{
    for (struct erg_step step = { 0, 0, 0, 1, 0 }; step.frame < job->order.frames; step.frame++) {
        if (!job->cleared) {
            read_frame(job, step, false);
            worker_sync();
        }
        for (step.phase = 1; step.phase < job->phases; step.phase++) {
            run_dealt(job, step, &job->binding.plan.phases[step.phase], false);
            worker_sync();
        }
        answer(job, step, false);
        worker_sync();
        if (job_has(job, ERG_PARCEL)) {
            clear_sums(job, step);
            job->cleared = true;
        }
    }
    return ERG_FINISHED;
}

/* A model with no variables has a loop that tests for none. */
ERG_OUTER enum erg_outcome serve_built_in(struct erg_job *job)
{
    return ERG_PLAIN == ERG_PLAIN_ALONE ? run_plain_frames_alone(job) : run_frames(job, false);
}

ERG_OUTER enum erg_outcome serve_variables(struct erg_job *job)
{
    return run_frames(job, true);
}

ERG_FN enum erg_outcome serve(struct erg_job *job)
{
    return has_variables(job) ? serve_variables(job) : serve_built_in(job);
}
