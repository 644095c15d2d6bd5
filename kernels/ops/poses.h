/* The quick way with poses (protocol/pose_record.h). One worker does a look, in its own memory: first each pose as a
 * frame of the ligand's own plan, and then against the receptor that the slot's area keeps. */

#include "kernels/ops/pose_kept.h"

#include "kernels/ops/pose_between.h"

#include "kernels/ops/pose_inside.h"

#include "kernels/ops/pose_rounds.h"

#include "kernels/ops/pose_pairs.h"

#include "kernels/ops/pose_born.h"
#include "kernels/ops/pose_mesh.h"

ERG_FN double *look_answer(const struct erg_job *job, const struct erg_pose_plan *poses)
{
    return (double *)(job->scratch + poses->answer_at);
}

ERG_FN double *pose_words(const struct erg_job *job, const struct erg_pose_plan *poses, uint32_t pose)
{
    return look_answer(job, poses) + 1 + (size_t)pose * ERG_POSE_WORDS;
}

ERG_FN uint32_t pose_at(const struct erg_pose_plan *poses, uint32_t pose)
{
    return poses->record_at + ERG_POSE_FRAMES_AT + pose * erg__pose_bytes(poses->ligand_atoms, ERG_DOUBLES);
}

/* Nobody may still be reading the plan. Follow it with worker_sync(). */
ERG_FN void copy_plan(struct erg_plan *to, const struct erg_plan *from)
{
    EACH_OF_WORKER (k, sizeof *to / sizeof(uint32_t))
        memcpy((uint32_t *)to + k, (const uint32_t *)from + k, sizeof(uint32_t));
}

/* The job has the ligand's plan meanwhile, and is left with the complex's and the first pose as its frame. */
ERG_FN void evaluate_ligands(struct erg_job *job, const struct erg_pose_plan *poses, uint32_t count)
{
    const char *tables = job->binding.tables, *ligand_tables = (const char *)(sites_of(job) + poses->ligand_tables);
    const uint32_t numbers = job_has(job, ERG_WITH_FORCES) ? 3 * poses->ligand_atoms : 0;
    const uint32_t phases = poses->ligand.phase_count[numbers > 0];
    worker_sync();
    copy_plan(&job->binding.plan, &poses->ligand);
    worker_sync();
    for (uint32_t pose = 0; pose < count; pose++) {
        struct erg_step step = { 0, 0, 0, 1, 0 };
        EACH_OF_WORKER (once, 1) {
            job->binding.tables = ligand_tables;
            job->binding.plan.frame_at = pose_at(poses, pose);
        }
        clear_sums(job, step);
        worker_sync();
        for (step.phase = 1; step.phase < phases; step.phase++) {
            run_frame_item(job, step, ERG_PHASE_DEALT);
            worker_sync();
        }
        if (unit_rank() == LAST_UNIT_RANK) {
            const double energy = energy_of_frame(job);
            EACH_THREAD (once, 1) {
                pose_words(job, poses, pose)[ERG_POSE_INTERNAL] = energy;
                if (job->binding.plan.features & ERG_HAS_GB)
                    pose_words(job, poses, pose)[ERG_POSE_INTERACTION] =
                        -(read_total(job, ERG_TERM_GB) + read_total(job, ERG_TERM_SURFACE));
            }
        }
        EACH_OF_WORKER (k, numbers)
            pose_words(job, poses, count)[(size_t)pose * numbers + k] =
                (double)read_sum(job, ERG_SUM_X + (int)(k % 3), (uint32_t)(k / 3));
        worker_sync();
    }
    copy_plan(&job->binding.plan, (const struct erg_plan *)(job->scratch + poses->saved_plan_at));
    EACH_OF_WORKER (once, 1)
        job->binding.tables = tables;
}

ERG_FN void meet_poses(const struct erg_job *job, const struct erg_pose_plan *poses, uint32_t count)
{
    const uint32_t atoms = poses->ligand_atoms, groups = ERG_CEIL_DIV(atoms, ERG_POSE_GROUP);
    double *partials = (double *)(job->scratch + poses->partials_at);
    for (uint32_t unit = unit_rank(); unit < count * groups; unit += UNITS_AT_ONCE) {
        const uint32_t pose = unit / groups, first = unit % groups * ERG_POSE_GROUP;
        const struct pose_group group = {
            (const word *)(job->scratch + pose_at(poses, pose)) + ERG_CELL_WORDS + (size_t)3 * first,
            poses->ligand_first + first,
            ERG_MIN(atoms - first, ERG_POSE_GROUP),
            partials + (size_t)ERG_POSE_WORDS * unit,
            pose_words(job, poses, count) + (size_t)3 * (pose * atoms + first),
        };
        run_pose_group(job, group);
        if (has_fields(job))
            meet_meshes(job, group);
    }
    worker_sync();
    EACH_OF_WORKER (pose, count)
        for (size_t unit = pose * groups; unit < (pose + 1) * groups; unit++)
            for (size_t k = 0; k < ERG_POSE_WORDS; k++)
                pose_words(job, poses, (uint32_t)pose)[k] += partials[ERG_POSE_WORDS * unit + k];
}

ERG_FN void add_solvation(const struct erg_job *job, const struct erg_pose_plan *poses, uint32_t share)
{
    double *partials = (double *)(job->scratch + poses->partials_at);
    const double energy = solvate_pose(job, share);
    EACH_THREAD (once, 1)
        partials[unit_rank()] = energy;
    worker_sync();
    EACH_OF_WORKER (once, 1)
        for (uint32_t unit = 0; unit < UNITS_AT_ONCE; unit++)
            pose_words(job, poses, 0)[ERG_POSE_INTERACTION] += partials[unit];
}

ERG_FN void score_poses(struct erg_job *job, const struct erg_pose_plan *poses, uint32_t count, uint32_t share)
{
    const uint32_t frame_at = job->binding.plan.frame_at;
    copy_plan((struct erg_plan *)(job->scratch + poses->saved_plan_at), &job->binding.plan);
    if (!share)
        evaluate_ligands(job, poses, count);
    worker_sync();
    EACH_OF_WORKER (once, 1)
        job->binding.plan.frame_at = pose_at(poses, 0);
    worker_sync();
    if (!share)
        meet_poses(job, poses, count);
    if (job->binding.plan.features & ERG_HAS_GB)
        add_solvation(job, poses, share);
    worker_sync();
    EACH_OF_WORKER (once, 1)
        job->binding.plan.frame_at = frame_at;
}

/* The dispatcher gives a worker one record at a time, and only if the plan has a quick way. */
ERG_APART void look_at_poses(struct erg_job *job)
{
    const struct erg_pose_plan *poses = poses_of(job);
    struct erg_pose_record *record = (struct erg_pose_record *)(job->scratch + poses->record_at);
    double *answer = look_answer(job, poses);
    copy_from_lane(record, record_of(job, 0), pose_at(poses, poses->most_poses) - poses->record_at);
    worker_sync();
    const uint32_t count = ERG_MAX(1, ERG_MIN(record->poses, poses->most_poses));
    const uint32_t words = erg__look_words(count, poses->ligand_atoms, job_has(job, ERG_WITH_FORCES));
    const bool fresh = area_is_at(job, record->head.expects);
    EACH_OF_WORKER (k, words)
        answer[k] = k || !fresh ? (double)ERG_STALE : (double)ERG_ENDED;
    if (fresh)
        score_poses(job, poses, count, record->share % poses->shares);
    worker_sync();
    EACH_OF_WORKER (k, words)
        put_answer(answer_of(job, 0) + k, fabs(answer[k]) < (double)INFINITY ? answer[k] : (double)INFINITY);
    worker_sync();
}
