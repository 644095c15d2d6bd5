/* Units of rows: bonded terms, exceptions and GB's self terms. */

/* Returns the 1-4 Coulomb energy, beside the Lennard-Jones energy in `out`. */
ERG_FN real exception_row(const struct erg_job *job, struct bonded *out, struct vector d, const scalar *values)
{
    real inverse_r = inverse_root(square(d));
    struct radial electric = coulomb(inverse_r, load_real(values));
    struct radial lj = lennard_jones(inverse_r, load_real(values + ERG_BLOCK), load_real(values + 2 * ERG_BLOCK));
    check_closeness(job, inverse_r);
    out->energy = lj.energy;
    out->force[0] = scaled(d, (lj.virial + electric.virial) * (inverse_r * inverse_r));
    out->force[1] = opposite(out->force[0]);
    return electric.energy;
}

ERG_FN void bonded_rows(const struct erg_job *job, struct erg_row_unit unit, const int kind, const int width)
{
    const struct cell cell = cell_of(job, unit.whole);
    const bool sheared = !unit.whole && is_sheared(job);
    real energy = K(0), electric = K(0);
    EACH_ROW (row, unit.count) {
        const int32_t *sites = (const int32_t *)(job->binding.tables + job->binding.plan.sites_at) + unit.sites + row;
        const scalar *values = reals_of(job) + unit.values + row;
        struct position at[4];
        UNROLLED
        for (int k = 0; k < width; k++)
            at[k] = gather_positions(positions_of(job), sites + k * ERG_BLOCK);
        struct vector first = separation(&cell, sheared, at[0], at[1]);
        struct bonded term;
        if (kind == ERG_UNIT_BONDS)
            bond_term(&term, first, load_real(values), load_real(values + ERG_BLOCK));
        else if (kind == ERG_UNIT_EXCEPTIONS)
            electric = electric + exception_row(job, &term, first, values);
        else if (kind == ERG_UNIT_ANGLES)
            angle_term(&term, first, separation(&cell, sheared, at[2], at[1]), load_real(values),
                       load_real(values + ERG_BLOCK));
        else
            torsion_term(&term, first, separation(&cell, sheared, at[1], at[2]),
                         separation(&cell, sheared, at[3], at[2]), values, unit.harmonics);
        energy = energy + term.energy;
        if (!job_has(job, ERG_WITH_FORCES))
            continue;
        UNROLLED
        for (int k = 0; k < width; k++)
            scatter_force(job, sites + k * ERG_BLOCK, unit.count - (int)row, term.force[k]);
    }
    const int terms[2] = { unit.term, ERG_TERM_COULOMB14 };
    const real energies[2] = { energy, electric };
    add_energies(job, kind == ERG_UNIT_EXCEPTIONS ? 2 : 1, terms, energies);
}

ERG_FN void born_self_rows(const struct erg_job *job, struct erg_row_unit unit)
{
    real polar = K(0), surface = K(0);
    EACH_ROW (row, unit.count) {
        uint32_t atom = unit.sites + row;
        real inverse_radius = load_column(job, ERG_GB_INVERSE_RADIUS, atom);
        real charge = load_column(job, ERG_GB_CHARGE, atom), screen = splat(reals_of(job)[ERG_GB_SCREEN]);
        real full_surface = load_column(job, ERG_GB_SURFACE, atom);
        struct born_radius born = born_radii_of(job, atom);
        struct born_self self = born_self_term(born.inverse, screen * charge * charge, inverse_radius, full_surface);
        if (job_has(job, ERG_WITH_FORCES)) {
            store_real(slopes_of(job) + atom, born.slope);
            add_in_line(job, ERG_SUM_BY_RADIUS, 1, atom, &self.by_radius);
        }
        polar = polar + self.polar;
        surface = surface + self.surface;
    }
    const int terms[2] = { ERG_TERM_GB, ERG_TERM_SURFACE };
    const real energies[2] = { polar, surface };
    add_energies(job, 2, terms, energies);
}

ERG_FN void run_rows(const struct erg_job *job, struct erg_row_unit unit)
{
    switch (unit.kind) {
    case ERG_UNIT_BONDS:
        bonded_rows(job, unit, ERG_UNIT_BONDS, 2);
        break;
    case ERG_UNIT_ANGLES:
        bonded_rows(job, unit, ERG_UNIT_ANGLES, 3);
        break;
    case ERG_UNIT_TORSIONS:
        bonded_rows(job, unit, ERG_UNIT_TORSIONS, 4);
        break;
    case ERG_UNIT_EXCEPTIONS:
        bonded_rows(job, unit, ERG_UNIT_EXCEPTIONS, 2);
        break;
    default:
        born_self_rows(job, unit);
    }
}
