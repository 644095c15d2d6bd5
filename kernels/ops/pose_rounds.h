/* The rounds of a lane for poses. They always have a gang, so the frame lies in the area, and a kept receptor's
 * positions stay in it while a pose replaces the ligand's. */

#define FIRST_PHASE_OF_FRAME 2 /* after stages 0 and 1 */

ERG_FN struct erg_pose_record *round_of_poses(const struct erg_job *job)
{
    return (struct erg_pose_record *)(job->area + poses_of(job)->round_at);
}

ERG_FN bool brings_a_pose(const struct erg_job *job)
{
    return round_of_poses(job)->head.expects && !round_of_poses(job)->head.becomes;
}

ERG_FN bool has_gb(const struct erg_job *job)
{
    return job->binding.plan.features & ERG_HAS_GB;
}

/* The caller wrote it, and may have asked for one that this round, plan or precision does not have. */
ERG_FN uint32_t piece_of_round(const struct erg_job *job)
{
    const struct erg_pose_record *round = round_of_poses(job);
    if (round->head.becomes)
        return ERG_RECEPTOR_ALONE;
    const uint32_t with_kept = has_gb(job) ? ERG_LEAN_COMPLEX : ERG_DOUBLES ? ERG_BETWEEN : ERG_COMPLEX;
    return round->piece < ERG_BETWEEN || (round->piece == with_kept && round->head.expects) ? round->piece
                                                                                            : (uint32_t)ERG_COMPLEX;
}

ERG_FN bool has_guests(uint32_t piece)
{
    return piece == ERG_BETWEEN || piece == ERG_LEAN_COMPLEX;
}

/* Two things that are kept take a round before the receptor's own: the Green's functions, where looks need them, and
 * the screening within those tiles that have no atom of the ligand. */
ERG_FN bool is_early_round(const struct erg_job *job, struct erg_step step)
{
    const bool has_one = has_gb(job) ? !job->binding.plan.cells.clusters : has_fields(job) && poses_of(job)->most_poses;
    return has_one && round_of_poses(job)->head.becomes && step.frame == 0;
}

ERG_FN uint32_t force_words(const struct erg_job *job)
{
    return job_has(job, ERG_WITH_FORCES) ? 3 * poses_of(job)->ligand_atoms : 0;
}

/* Returns whether it has answered. */
ERG_FN bool begin_piece(const struct erg_job *job)
{
    struct erg_pose_record *round = round_of_poses(job);
    copy_from_lane(round, record_of(job, 0), sizeof *round);
    worker_sync();
    if (!brings_a_pose(job))
        set_area_at(job, 0);
    const bool stale = brings_a_pose(job) && !area_is_at(job, round->head.expects);
    if (stale)
        answer_stale(job, 0, ERG_ROUND_WORDS + force_words(job));
    return stale;
}

/* The kept frame's cell words stay as they are, so that they go on agreeing with its sort. */
ERG_FN void read_pose(const struct erg_job *job, struct erg_step step, const char *frame)
{
    const uint32_t count = poses_of(job)->sent_count, a_piece = PIECE_BYTES / sizeof(word);
    const int32_t *sent = sites_of(job) + poses_of(job)->sent;
    word *positions = (word *)(job->scratch + job->binding.plan.frame_at) + ERG_CELL_WORDS;
    EACH_WORD (piece, ERG_CEIL_DIV(ERG_CELL_WORDS + 3 * count, a_piece), step, unit_rank()) {
        word words[PIECE_BYTES / sizeof(word)];
        copy_from_host(words, frame + (size_t)piece * PIECE_BYTES, PIECE_BYTES);
        UNROLLED
        for (uint32_t k = 0; k < a_piece; k++) {
            const uint32_t number = (uint32_t)piece * a_piece + k - ERG_CELL_WORDS;
            if (number < 3 * count)
                positions[(size_t)3 * sent[number / 3] + number % 3] = words[k];
        }
    }
}

ERG_FN void read_round(const struct erg_job *job, struct erg_step step)
{
    const struct erg_plan *plan = &job->binding.plan;
    const char *frame = record_of(job, 0) + ERG_POSE_FRAMES_AT;
    if (brings_a_pose(job))
        read_pose(job, step, frame);
    else
        EACH_WORD (k, ERG_CEIL_DIV(erg__pose_bytes(plan->sites, ERG_DOUBLES), PIECE_BYTES), step, unit_rank())
            copy_piece(job->scratch + plan->frame_at + (size_t)k * PIECE_BYTES, frame + (size_t)k * PIECE_BYTES);
    clear_sums(job, step);
}

ERG_FN double force_in_sort(const struct erg_job *job, enum erg_sort sort, uint32_t atom, int axis)
{
    const struct erg_pose_plan *poses = poses_of(job);
    const uint32_t *slots = (const uint32_t *)(job->scratch + poses->cells[sort].slots_at);
    return poses->slot_sums[sort] ? (double)read_sum(job, (int)poses->slot_sums[sort] + axis, slots[atom]) : 0;
}

ERG_FN double force_on_ligand(const struct erg_job *job, uint32_t piece, uint32_t index, int axis)
{
    const struct erg_pose_plan *poses = poses_of(job);
    const uint32_t atom = (uint32_t)pose_order(job)[poses->ligand_first + index];
    const uint32_t copy = (uint32_t)sites_of(job)[poses->copies + index];
    return (double)read_sum(job, ERG_SUM_X + axis, atom) + (copy ? (double)read_sum(job, ERG_SUM_X + axis, copy) : 0) +
           (piece != ERG_BETWEEN ? force_in_sort(job, ERG_PASSING_SORT, atom, axis) : 0) +
           (has_guests(piece) ? force_in_sort(job, ERG_KEPT_SORT, atom, axis) : 0);
}

ERG_FN void answer_piece(const struct erg_job *job)
{
    const struct erg_pose_plan *poses = poses_of(job);
    double *answer = answer_of(job, 0);
    EACH_OF_WORKER (k, ERG_ROUND_WORDS)
        put_answer(answer + k, k == ERG_ROUND_STATE        ? (double)ERG_ENDED
                               : k == ERG_ROUND_MOST_POSES ? (double)poses->most_poses
                               : k == ERG_ROUND_SHARES     ? (double)poses->shares
                                                           : bounded_total(job, (int)k - ERG_ROUND_TERMS));
    const uint32_t piece = piece_of_round(job);
    EACH_OF_WORKER (k, force_words(job))
        put_answer(answer + ERG_ROUND_WORDS + k,
                   piece != ERG_RECEPTOR_ALONE ? force_on_ligand(job, piece, (uint32_t)(k / 3), (int)(k % 3)) : 0.);
}

ERG_APART bool pose_stage(struct erg_job *job, struct erg_step step, uint32_t stage)
{
    if (stage == 0)
        return step.frame == 0 && begin_piece(job);
    if (stage == 1) {
        read_round(job, step);
        return false;
    }
    const uint32_t becomes = round_of_poses(job)->head.becomes;
    if (becomes && has_gb(job) && step.frame == 0)
        keep_screening(job);
    if (is_early_round(job, step))
        return false;
    if (becomes && poses_of(job)->most_poses) {
        worker_sync();
        use_sort(job, ERG_KEPT_SORT);
        worker_sync();
        keep_receptor(job);
    }
    if (becomes)
        set_area_at(job, becomes);
    answer_piece(job);
    return true;
}

/* Of a phase whose units are dealt. */
ERG_FN bool phase_sorts(const struct erg_job *job, struct erg_step step)
{
    const uint8_t first =
        ((const union erg_unit *)tables_of(job))[job->binding.plan.phases[step.phase].first_unit].kind;
    return first == ERG_UNIT_BIN || first == ERG_UNIT_PLACE;
}

/* The lean complex sorts only the ligand. Without GB, a receptor that is kept needs no more than its sort and fields.
 */
ERG_FN void mask_piece(struct erg_job *job, struct erg_step step, enum erg_phase_kind kind, uint32_t piece)
{
    const bool sorts_ligand = piece == ERG_LEAN_COMPLEX && kind == ERG_PHASE_DEALT && phase_sorts(job, step);
    const uint32_t present = sorts_ligand ? (uint32_t)ERG_LIGAND_ALONE : piece;
    const bool keeps = round_of_poses(job)->head.becomes, early = is_early_round(job, step);
    const bool only_kept = keeps && !has_gb(job);
    worker_sync();
    EACH_OF_WORKER (once, 1) {
        job->present =
            present < ERG_BETWEEN ? (const uint32_t *)sites_of(job) + poses_of(job)->presence[present] : NULL;
        job->only = !only_kept ? ERG_ALL : early ? ERG_ONLY_GREEN : ERG_ONLY_KEPT;
        job->piece_bit = only_kept ? 0 : early ? ERG_KEPT_SCREENING_BIT : 1U << piece;
    }
    use_sort(job, keeps || has_guests(piece) ? ERG_KEPT_SORT : ERG_PASSING_SORT);
    worker_sync();
}

/* What an item does with the kept receptor, beside the plan's own units. */
ERG_FN void meet_kept(const struct erg_job *job, struct erg_step step, enum erg_phase_kind kind)
{
    const int sweep = (int)job->binding.plan.phases[step.phase].first_unit;
    if (step.phase == FIRST_PHASE_OF_FRAME)
        seat_guests(job, step);
    if (step.phase == FIRST_PHASE_OF_FRAME && has_gb(job))
        add_kept_screening(job, step);
    if (kind == ERG_PHASE_CLUSTERS)
        meet_guests(job, step, sweep);
    if (kind == ERG_PHASE_CLUSTERS && sweep == ERG_UNIT_PAIRS && has_gb(job))
        sweep_receptor_clusters(job, step);
    if (kind == ERG_PHASE_DEALT && has_gb(job) && !job->binding.plan.cells.clusters)
        sweep_receptor_tiles(job, step);
    if (kind == ERG_PHASE_BETWEEN && has_fields(job))
        feel_fields(job, step);
}

/* Before an item of the frame's phases. It does what is the poses' own, and says whether that leaves the frame's. */
ERG_APART bool pose_leaves(struct erg_job *job, struct erg_step step, enum erg_phase_kind kind)
{
    const struct erg_pose_plan *poses = poses_of(job);
    const uint32_t piece = piece_of_round(job);
    mask_piece(job, step, kind, piece);
    if (job->only) {
        const bool green = job->only == ERG_ONLY_GREEN;
        if (has_fields(job) && kind == ERG_PHASE_BETWEEN)
            keep_fields(job, step, green ? poses->greens_at : poses->fields_at);
        return green ? kind == ERG_PHASE_LINES || kind == ERG_PHASE_PLANES_BACK : kind != ERG_PHASE_BETWEEN;
    }
    if (has_guests(piece))
        meet_kept(job, step, kind);
    if (piece == ERG_BETWEEN)
        return kind == ERG_PHASE_DEALT;
    if (piece == ERG_LEAN_COMPLEX) {
        worker_sync();
        use_sort(job, ERG_PASSING_SORT);
        worker_sync();
    }
    return kind != ERG_PHASE_BETWEEN && (kind != ERG_PHASE_PLANES_BACK || job_has(job, ERG_WITH_FORCES));
}
