/* The warps sort by the shared bins of ops/cells.h. */

ERG_FN void bin_atoms(const struct erg_job *job, struct erg_span_unit unit)
{
    const int folds[3] = { folds_along(job, 0), folds_along(job, 1), folds_along(job, 2) };
    bin_folded_atoms(job, unit, folds);
}

ERG_FN void scan_columns(const struct erg_job *job, struct erg_span_unit unit)
{
    scan_column(job, unit.first);
}
