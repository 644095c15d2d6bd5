/* The Slurm job step in which a private daemon was started. Slurm loses sight of a process that detaches, unless it
 * tracks them by cgroup, so the daemon watches for the step's end itself. */
#ifndef ERG_JOB_STEP_H
#define ERG_JOB_STEP_H

/* Call it once signals are watched, with what erg__job_step_keeper() gave before detaching. When that process ends, the
 * daemon sends itself SIGTERM. */
void erg__job_step_follow(int keeper);

#endif
