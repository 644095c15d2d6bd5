/* The rounds of a lane for poses: one piece of a whole frame, or a receptor for the area to keep. */

ERG_FN struct erg_pose_record *round_of_poses(const struct erg_job *job)
{
    return (struct erg_pose_record *)(job->area + poses_of(job)->round_at);
}

/* The caller wrote it, and may have asked for one that this plan or precision does not have. */
ERG_FN uint32_t piece_of_round(const struct erg_job *job)
{
    const struct erg_pose_record *round = round_of_poses(job);
    const bool splits = ERG_DOUBLES && !(job->binding.plan.features & ERG_HAS_GB);
    if (round->head.becomes)
        return ERG_RECEPTOR_ALONE;
    return round->piece >= ERG_PIECES || (round->piece == ERG_BETWEEN && !splits) ? (uint32_t)ERG_COMPLEX
                                                                                  : round->piece;
}

/* Where looks need them, a round for the Green's functions comes before that for the receptor. */
ERG_FN bool is_green_round(const struct erg_job *job, struct erg_step step)
{
    return has_fields(job) && round_of_poses(job)->head.becomes && poses_of(job)->most_poses && step.frame == 0;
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
    if (round->head.becomes)
        set_area_at(job, 0);
    const bool stale = has_fields(job) && piece_of_round(job) == ERG_BETWEEN && !area_is_at(job, round->head.expects);
    if (stale)
        answer_stale(job, 0, ERG_ROUND_WORDS + force_words(job));
    return stale;
}

ERG_FN double force_on_ligand(const struct erg_job *job, uint32_t index, int axis)
{
    const struct erg_pose_plan *poses = poses_of(job);
    const int32_t atom = pose_order(job)[poses->ligand_first + index], copy = sites_of(job)[poses->copies + index];
    return (double)read_force(job, axis, (uint32_t)atom) +
           (copy ? (double)read_sum(job, ERG_SUM_X + axis, (uint32_t)copy) : 0);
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
    const bool has_ligand = piece_of_round(job) != ERG_RECEPTOR_ALONE;
    EACH_OF_WORKER (k, force_words(job))
        put_answer(answer + ERG_ROUND_WORDS + k,
                   has_ligand ? force_on_ligand(job, (uint32_t)(k / 3), (int)(k % 3)) : 0.);
}

ERG_APART bool pose_stage(const struct erg_job *job, struct erg_step step, uint32_t stage)
{
    const struct erg_plan *plan = &job->binding.plan;
    if (stage == 0)
        return step.frame == 0 && begin_piece(job);
    if (stage == 1) {
        const char *frame = record_of(job, 0) + ERG_POSE_FRAMES_AT;
        EACH_WORD (k, ERG_CEIL_DIV(erg__pose_bytes(plan->sites, ERG_DOUBLES), PIECE_BYTES), step, unit_rank())
            copy_piece(job->scratch + plan->frame_at + (size_t)k * PIECE_BYTES, frame + (size_t)k * PIECE_BYTES);
        clear_sums(job, step);
        return false;
    }
    if (is_green_round(job, step))
        return false;
    const uint32_t becomes = round_of_poses(job)->head.becomes;
    if (becomes && poses_of(job)->most_poses)
        keep_receptor(job);
    if (becomes)
        set_area_at(job, becomes);
    answer_piece(job);
    return true;
}

ERG_FN bool phase_sorts(const struct erg_job *job, struct erg_step step, enum erg_phase_kind kind)
{
    if (kind != ERG_PHASE_DEALT)
        return false;
    const uint8_t first =
        ((const union erg_unit *)job->binding.tables)[job->binding.plan.phases[step.phase].first_unit].kind;
    return first == ERG_UNIT_BIN || first == ERG_UNIT_PLACE;
}

/* Between the two, only the receptor is sorted. Without GB, a receptor that is kept needs no more than its fields. */
ERG_FN void mask_piece(struct erg_job *job, struct erg_step step, enum erg_phase_kind kind)
{
    const uint32_t piece = piece_of_round(job);
    const uint32_t present =
        piece == ERG_BETWEEN && phase_sorts(job, step, kind) ? (uint32_t)ERG_RECEPTOR_ALONE : piece;
    const bool kept = round_of_poses(job)->head.becomes && !(job->binding.plan.features & ERG_HAS_GB);
    EACH_OF_WORKER (once, 1) {
        job->present =
            present < ERG_BETWEEN ? (const uint32_t *)sites_of(job) + poses_of(job)->presence[present] : NULL;
        job->only = is_green_round(job, step) ? ERG_ONLY_GREEN : kept ? ERG_ONLY_KEPT : ERG_ALL;
        job->piece_bit = kept ? 0 : 1U << piece;
    }
    worker_sync();
}

/* Before an item of the frame's phases. It does what is the poses' own, and says whether that leaves the frame's. */
ERG_APART bool pose_leaves(struct erg_job *job, struct erg_step step, enum erg_phase_kind kind)
{
    const struct erg_pose_plan *poses = poses_of(job);
    mask_piece(job, step, kind);
    if (job->only) {
        const bool green = job->only == ERG_ONLY_GREEN;
        if (has_fields(job) && kind == ERG_PHASE_BETWEEN)
            keep_fields(job, step, green ? poses->greens_at : poses->fields_at);
        return has_fields(job) && kind != ERG_PHASE_BETWEEN &&
               (!green || kind == ERG_PHASE_LINES || kind == ERG_PHASE_PLANES_BACK);
    }
    if (!ERG_DOUBLES || job->piece_bit != 1U << ERG_BETWEEN)
        return kind != ERG_PHASE_BETWEEN && (kind != ERG_PHASE_PLANES_BACK || job_has(job, ERG_WITH_FORCES));
    if (kind == ERG_PHASE_CLUSTERS)
        seat_guests(job, step);
    if (kind == ERG_PHASE_BETWEEN)
        meet_between(job, step);
    return kind == ERG_PHASE_DEALT;
}
