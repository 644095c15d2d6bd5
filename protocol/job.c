#include "protocol/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BITS_A_DIGIT 4
#define LINE_SIZE 256

const char *erg__job_id(void)
{
    const char *id = secure_getenv("SLURM_JOB_ID");
    return id && id[0] ? id : NULL;
}

const char *erg__job_engine(const char *asked)
{
    const bool has_gpu = secure_getenv("CUDA_VISIBLE_DEVICES") || secure_getenv("SLURM_GPUS_ON_NODE");
    return erg__job_id() && !has_gpu && strcmp(asked, "auto") == 0 ? "cpu" : asked;
}

/* Returns where the mask ends, or NULL if there is none. */
static const char *read_mask(struct erg_cores *cores, const char *text)
{
    if (strncmp(text, "0x", 2) != 0)
        return NULL;
    const size_t digits = strspn(text += 2, "0123456789abcdefABCDEF");
    for (size_t place = 0; place < digits; place++) {
        const unsigned long value = strtoul((const char[]){ text[digits - 1 - place], '\0' }, NULL, 16);
        for (size_t bit = 0; bit < BITS_A_DIGIT; bit++)
            if (value >> bit & 1)
                CPU_SET_S(BITS_A_DIGIT * place + bit, sizeof cores->sets, cores->sets);
    }
    return text + digits;
}

/* The list has a mask for each task. One that lacks ours was inherited from the step that submitted this job. */
struct erg_cores erg__job_cores(void)
{
    struct erg_cores own = { 0 }, all = { 0 };
    sched_getaffinity(getpid(), sizeof own.sets, own.sets);
    bool has_own = false;
    for (const char *list = secure_getenv("SLURM_CPU_BIND_LIST"); list && *list;) {
        struct erg_cores task = { 0 };
        if (!(list = read_mask(&task, list + (*list == ','))))
            return own;
        has_own |= CPU_EQUAL_S(sizeof own.sets, task.sets, own.sets);
        CPU_OR_S(sizeof all.sets, all.sets, all.sets, task.sets);
    }
    return has_own ? all : own;
}

/* Returns false for a process that has ended, or is hidden. */
static bool read_process_line(char line[LINE_SIZE], int pid, const char *name)
{
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    const bool has_line = fgets(line, LINE_SIZE, file);
    fclose(file);
    return has_line;
}

/* Returns 0 for slurmstepd, and for a process that /proc hides, as it may hide root's. */
static int parent_within_step(int pid)
{
    char line[LINE_SIZE];
    const char *name_end = read_process_line(line, pid, "stat") ? strrchr(line, ')') : NULL;
    return name_end && !strstr(line, " (slurmstepd) ") ? (int)strtol(name_end + strlen(") S "), NULL, 10) : 0;
}

int erg__job_step_keeper(void)
{
    int pid = erg__job_id() ? getppid() : 0;
    for (int parent; pid > 1 && (parent = parent_within_step(pid));)
        pid = parent;
    return pid > 1 ? pid : 0;
}

bool erg__job_is_batch_step(void)
{
    char title[LINE_SIZE], wanted[64];
    const int keeper = erg__job_step_keeper();
    return keeper && snprintf(wanted, sizeof wanted, "[%s.batch]", erg__job_id()) > 0 &&
           read_process_line(title, keeper, "cmdline") && strstr(title, wanted);
}
