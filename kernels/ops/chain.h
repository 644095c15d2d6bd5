ERG_APART bool chain_stage(struct erg_job *job, struct erg_step step, uint32_t stage)
{
    (void)job, (void)step, (void)stage;
    return true;
}
ERG_FN bool chain_wants(struct erg_job *job, enum erg_phase_kind kind)
{
    (void)job, (void)kind;
    return true;
}
ERG_APART void chain_serve_locally(struct erg_job *job)
{
    (void)job;
}
