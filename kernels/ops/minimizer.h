/* Minimisation. */

ERG_APART bool minimizer_stage(struct erg_job *job, struct erg_step step, uint32_t stage)
{
    (void)job, (void)step, (void)stage;
    return true;
}
