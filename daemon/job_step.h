/* The Slurm job step in which a private daemon was started. Slurm loses sight of a process that detaches, unless it
 * tracks them by cgroup, so the daemon watches for the step's end itself. */
#ifndef ERG_JOB_STEP_H
#define ERG_JOB_STEP_H

/* Call it before detaching. The process that lasts as long as the step, or 0 if there is none. */
int erg__job_step_keeper(void);
/* Call it once signals are watched. When that process ends, the daemon sends itself SIGTERM. */
void erg__job_step_follow(int keeper);

#endif
