/* A warp writes consecutive words of the forces. */

ERG_FN void write_forces(const struct erg_job *job, struct erg_step step, scalar *to)
{
    EACH_WORD (k, 3 * job->binding.plan.sites, step, unit_rank())
        put_answer(to + k, read_force(job, (int)(k % 3), (uint32_t)(k / 3)));
}
