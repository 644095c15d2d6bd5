#include "client/cli/shard.h"

#include "client/cli/values.h"
#include "client/cli/whole_file.h"
#include "protocol/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

bool parse_shard(struct shard *shard, const char *text)
{
    *shard = (struct shard){ .from_slurm = strcasecmp(text, "slurm") == 0 };
    if (shard->from_slurm)
        return true;
    const size_t digits = strspn(text, "0123456789");
    shard->index = strtoull(text, NULL, 10);
    return digits && text[digits] == '/' && parse_count(&shard->count, text + digits + 1, MAX_SHARDS) &&
           shard->index < shard->count;
}

static bool read_variable(uint64_t *value, const char *name)
{
    const char *text = getenv(name);
    if (text && parse_whole(value, text))
        return true;
    fail("--shard slurm needs a whole number in $%s; give --shard I/N instead", name);
    return false;
}

/* The variables give only an array's ends, step and size, which tell an element's place only if it has no gaps. */
static int place_in_array(struct shard *shard)
{
    uint64_t id, least, most, step, count;
    if (!read_variable(&id, "SLURM_ARRAY_TASK_ID") || !read_variable(&least, "SLURM_ARRAY_TASK_MIN") ||
        !read_variable(&most, "SLURM_ARRAY_TASK_MAX") || !read_variable(&step, "SLURM_ARRAY_TASK_STEP") ||
        !read_variable(&count, "SLURM_ARRAY_TASK_COUNT"))
        return EXIT_USAGE;
    if (!step || id < least || id > most || (id - least) % step || (most - least) / step + 1 != count || !count)
        return USAGE_ERROR("--shard slurm needs an array that is one range, as in --array=1-20 or --array=0-30:10; "
                           "for a list, give --shard I/N");
    shard->index = (id - least) / step;
    shard->count = count;
    return 0;
}

/* A batch script has $SLURM_PROCID and $SLURM_NTASKS too, though it is one process. Only srun sets the step's size,
 * though a script inherits that too if a step submitted it. */
static int place_in_step(struct shard *shard)
{
    uint64_t task, tasks;
    if (!read_variable(&task, "SLURM_PROCID") || !read_variable(&tasks, "SLURM_STEP_NUM_TASKS"))
        return EXIT_USAGE;
    if (task >= tasks)
        return USAGE_ERROR("--shard slurm: $SLURM_PROCID is not below $SLURM_STEP_NUM_TASKS; give --shard I/N instead");
    shard->index = shard->index * tasks + task;
    shard->count = MIN(shard->count, MAX_SHARDS + 1) * MIN(tasks, MAX_SHARDS + 1);
    return 0;
}

/* sbatch hands the variables of an array's element on to any job that it submits, and only Slurm can tell them from a
 * job's own. Where squeue is out of reach, as in a container, they are believed. */
static bool is_in_array(void)
{
    if (!getenv("SLURM_ARRAY_TASK_ID"))
        return false;
    char index[8] = "";
    FILE *answer =
        popen("squeue --noheader --format=%K --jobs=\"$SLURM_JOB_ID\" 2>/dev/null", "re"); // NOLINT(cert-env33-c)
    const bool is_plain_job = answer && fgets(index, sizeof index, answer) && strcmp(index, "N/A\n") == 0;
    if (answer)
        pclose(answer);
    return !is_plain_job;
}

static int ask_slurm(struct shard *shard)
{
    if (!erg__job_id())
        return USAGE_ERROR("--shard slurm works only in a Slurm job, and $SLURM_JOB_ID is not set; give --shard I/N");
    shard->count = 1;
    int status = is_in_array() ? place_in_array(shard) : 0;
    if (!status && getenv("SLURM_STEP_NUM_TASKS") && !erg__job_is_batch_step())
        status = place_in_step(shard);
    if (!status && shard->count > MAX_SHARDS)
        return USAGE_ERROR("--shard slurm: there may be at most %d shards", MAX_SHARDS);
    return status;
}

/* NAME.pdb.gz becomes NAME.03-of-16.pdb.gz. The zeros let a shell's * list the parts in order, and the count keeps them
 * apart from those of a run with another. A name with no ending stays, to be refused for that. */
static int name_part(struct options *options)
{
    const char *path = options->out;
    const struct shard *shard = &options->shard;
    size_t length = strlen(path);
    take_ending(path, &length, ".gz");
    const char *dot = memrchr(path, '.', length);
    if (!dot || strchr(dot, '/') || is_written_directly(path))
        return 0;
    const int digits = snprintf(NULL, 0, "%zu", shard->count);
    if (snprintf(options->part, sizeof options->part, "%.*s.%0*zu-of-%zu%s", (int)(dot - path), path, digits,
                 shard->index, shard->count, dot) >= (int)sizeof options->part)
        return USAGE_ERROR("the name of --out is too long");
    options->out = options->part;
    if (is_same_file(options->out, options->operands[1]))
        return USAGE_ERROR("%s would replace the frames that other shards read; choose another --out", options->out);
    return 0;
}

int shard_settle(struct options *options)
{
    int status = options->shard.from_slurm ? ask_slurm(&options->shard) : 0;
    return !status && options->shard.count && options->out ? name_part(options) : status;
}

size_t shard_start(const struct shard *shard, size_t index, size_t total)
{
    return index * (total / shard->count) + MIN(index, total % shard->count);
}
