/* The rounds of a lane for poses: one piece of a whole frame, whose receptor the area may keep for the quick way. */

ERG_FN const struct erg_pose_plan *poses_of(const struct erg_job *job)
{
    return (const struct erg_pose_plan *)operation_of(job);
}

ERG_FN const int32_t *pose_order(const struct erg_job *job)
{
    return sites_of(job) + poses_of(job)->order;
}

ERG_FN const float *narrow_charges(const struct erg_job *job)
{
    return (const float *)(sites_of(job) + poses_of(job)->narrow_charges);
}

/* An atom as GB's pairs see it, in nm from the frame's origin. */
struct born_point {
    alignas(16) scalar x;
    scalar y, z, charge;
};

/* Padding has no charge. */
ERG_FN struct born_point born_point_of(const struct erg_job *job, const word at[3], int32_t atom, bool exists)
{
    const scalar *steps = cell_words_of(job) + ERG_CELL_STEP_X;
    struct born_point point = { (scalar)(signed_word)at[0] * steps[0], (scalar)(signed_word)at[1] * steps[1],
                                (scalar)(signed_word)at[2] * steps[2],
                                exists ? column_of(job, ERG_GB_CHARGE)[atom] : 0 };
    return point;
}

/* Each ERG_BLOCK places have their columns together. */
ERG_FN scalar *kept_receptor(const struct erg_job *job)
{
    return (scalar *)(job->area + poses_of(job)->kept_at);
}

ERG_FN uint32_t kept_index(uint32_t place)
{
    return place / ERG_BLOCK * (ERG_KEPT_COLUMNS * ERG_BLOCK) + place % ERG_BLOCK;
}

ERG_FN struct erg_pose_record *round_of_poses(const struct erg_job *job)
{
    return (struct erg_pose_record *)(job->area + poses_of(job)->round_at);
}

ERG_FN void keep_receptor(const struct erg_job *job)
{
    const struct erg_pose_plan *poses = poses_of(job);
    EACH_OF_WORKER (place, poses->ligand_first) {
        const int32_t atom = pose_order(job)[place];
        const word *at = positions_of(job) + (size_t)3 * atom;
        scalar *kept = kept_receptor(job) + kept_index((uint32_t)place);
        for (size_t k = 0; k < 3; k++) {
            memcpy(kept + k * ERG_BLOCK, at + k, sizeof *kept);
            kept[(3 + k) * ERG_BLOCK] = column_of(job, ERG_CHARGE + (int)k)[atom];
        }
        if (!ERG_DOUBLES)
            kept[(size_t)(3 + CHARGE) * ERG_BLOCK] = (scalar)narrow_charges(job)[place];
        if (!(job->binding.plan.features & ERG_HAS_GB))
            continue;
        ((scalar *)(job->area + poses->screening_at))[place] = read_sum(job, ERG_SUM_SCREENING, (uint32_t)atom);
        ((struct born_point *)(job->area + poses->points_at))[place] =
            born_point_of(job, at, atom, place < poses->receptor_atoms);
    }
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
    EACH_OF_WORKER (k, job_has(job, ERG_WITH_FORCES) ? 3 * poses->ligand_atoms : 0) {
        const int32_t atom = pose_order(job)[poses->ligand_first + k / 3], copy = sites_of(job)[poses->copies + k / 3];
        double force = (double)read_force(job, (int)(k % 3), (uint32_t)atom);
        force += copy ? (double)read_sum(job, ERG_SUM_X + (int)(k % 3), (uint32_t)copy) : 0;
        put_answer(answer + ERG_ROUND_WORDS + k, force);
    }
}

ERG_APART bool pose_stage(const struct erg_job *job, struct erg_step step, uint32_t stage)
{
    const struct erg_plan *plan = &job->binding.plan;
    struct erg_pose_record *round = round_of_poses(job);
    if (stage == 0) {
        copy_from_lane(round, record_of(job, 0), sizeof *round);
    } else if (stage == 1) {
        const char *frame = record_of(job, 0) + ERG_POSE_FRAMES_AT;
        EACH_WORD (k, ERG_CEIL_DIV(erg__pose_bytes(plan->sites, ERG_DOUBLES), PIECE_BYTES), step, unit_rank())
            copy_piece(job->scratch + plan->frame_at + (size_t)k * PIECE_BYTES, frame + (size_t)k * PIECE_BYTES);
        clear_sums(job, step);
    } else {
        if (round->head.becomes && poses_of(job)->most_poses) {
            keep_receptor(job);
            set_area_at(job, round->head.becomes);
        }
        answer_piece(job);
    }
    return stage == LAST_STAGE;
}

/* Sets the job's mask. Without GB, a receptor is kept as it came, and needs no phase. */
ERG_APART bool pose_round_wants(struct erg_job *job)
{
    const struct erg_pose_record *round = round_of_poses(job);
    EACH_OF_WORKER (once, 1)
        job->present =
            round->piece < ERG_COMPLEX ? (const uint32_t *)sites_of(job) + poses_of(job)->presence[round->piece] : NULL;
    worker_sync();
    return !round->head.becomes || job->binding.plan.features & ERG_HAS_GB;
}
