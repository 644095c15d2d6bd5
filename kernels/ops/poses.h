/* The quick way with poses (protocol/pose_record.h). One worker does a look, in its own memory: first each pose as a
 * frame of the ligand's own plan, and then against the receptor that the slot's area keeps. */

#include "kernels/ops/pose_kept.h"

#include "kernels/ops/pose_between.h"

#include "kernels/ops/pose_inside.h"

#include "kernels/ops/pose_rounds.h"

#include "kernels/ops/pose_pairs.h"

#include "kernels/ops/pose_born.h"
#include "kernels/ops/pose_mesh.h"

#define FORESEEN_BYTES 16384 /* that a worker can fetch ahead in one go */
#define MOST_FORESEEN_BYTES (6 * FORESEEN_BYTES)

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

/* With one part, a unit has the group's meshes and then all the stretches. Else each of those is a part. */
ERG_FN void meet_part(const struct erg_job *job, uint32_t index, uint32_t part, uint32_t parts, double *partial)
{
    const struct erg_pose_plan *poses = poses_of(job);
    const uint32_t atoms = poses->ligand_atoms, groups = ERG_CEIL_DIV(atoms, ERG_POSE_GROUP);
    const uint32_t first = index % groups * ERG_POSE_GROUP, left = parts - 1 - part;
    const struct pose_group group = {
        (const word *)(job->scratch + pose_at(poses, index / groups)) + ERG_CELL_WORDS + (size_t)3 * first,
        poses->ligand_first + first,
        ERG_MIN(atoms - first, ERG_POSE_GROUP),
        part ? (poses->stretches - 1 - left) * poses->stretch : 0,
        ERG_MIN((poses->stretches - left) * poses->stretch, poses->ligand_first),
        partial,
    };
    if (has_fields(job) && part == 0)
        meet_meshes(job, group);
    if (group.begin < group.end)
        run_pose_group(job, group);
}

ERG_FN void add_partials(const struct erg_job *job, uint32_t count, uint32_t parts, double *partials)
{
    const struct erg_pose_plan *poses = poses_of(job);
    const size_t groups = ERG_CEIL_DIV(poses->ligand_atoms, ERG_POSE_GROUP), words = count * groups * ERG_PARTIAL_WORDS;
    const uint32_t numbers = job_has(job, ERG_WITH_FORCES) ? 3 * poses->ligand_atoms : 0;
    EACH_OF_WORKER (k, parts > 1 ? words : 0)
        for (size_t part = 1; part < parts; part++)
            partials[k] += partials[part * words + k];
    worker_sync();
    EACH_OF_WORKER (k, (size_t)count * ERG_POSE_WORDS)
        for (size_t group = k / ERG_POSE_WORDS * groups, end = group + groups; group < end; group++)
            pose_words(job, poses, 0)[k] += partials[ERG_PARTIAL_WORDS * group + k % ERG_POSE_WORDS];
    EACH_OF_WORKER (k, (size_t)count * numbers) {
        const uint32_t pose = (uint32_t)k / numbers, number = (uint32_t)k % numbers, a_group = 3 * ERG_POSE_GROUP;
        pose_words(job, poses, count)[k] +=
            partials[ERG_PARTIAL_WORDS * (pose * groups + number / a_group) + ERG_POSE_WORDS + number % a_group];
    }
}

/* A group's sums are added in one order, whether one unit makes them or several. */
ERG_FN void meet_poses(const struct erg_job *job, const struct erg_pose_plan *poses, uint32_t count)
{
    const uint32_t groups = count * ERG_CEIL_DIV(poses->ligand_atoms, ERG_POSE_GROUP);
    const uint32_t parts = groups > ERG_FEW_GROUPS ? 1 : has_fields(job) + poses->stretches;
    double *partials = (double *)(job->scratch + poses->partials_at);
    EACH_OF_WORKER (k, (size_t)parts * groups * ERG_PARTIAL_WORDS)
        partials[k] = 0;
    worker_sync();
    for (uint32_t unit = unit_rank(); unit < parts * groups; unit += UNITS_AT_ONCE)
        meet_part(job, unit % groups, unit / groups, parts, partials + (size_t)ERG_PARTIAL_WORDS * unit);
    worker_sync();
    add_partials(job, count, parts, partials);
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

/* The receptor then arrives while the ligands are evaluated. One that is too large for a cache is left alone. */
ERG_FN void foresee_receptor(const struct erg_job *job, const struct erg_pose_plan *poses)
{
    const uint32_t bytes = poses->ligand_first * ERG_KEPT_COLUMNS * (uint32_t)sizeof(scalar);
    for (uint32_t done = 0; bytes <= MOST_FORESEEN_BYTES && done < bytes; done += FORESEEN_BYTES)
        foresee((const char *)kept_receptor(job) + done, ERG_MIN(bytes - done, FORESEEN_BYTES));
}

/* The dispatcher gives a worker one record at a time, and only if the plan has a quick way. */
ERG_OUTER void look_at_poses(struct erg_job *job)
{
    const struct erg_pose_plan *poses = poses_of(job);
    struct erg_pose_record *record = (struct erg_pose_record *)(job->scratch + poses->record_at);
    double *answer = look_answer(job, poses);
    foresee_receptor(job, poses);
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
