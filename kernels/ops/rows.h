/* Units of rows: bonded terms, exceptions, the pairs that an Ewald sum must leave out, and GB's self terms. */

struct row_frame {
    struct cell cell;
    bool sheared;
};

ERG_FN struct row_frame frame_of_rows(const struct erg_job *job, struct erg_row_unit unit)
{
    struct row_frame frame = { cell_of(job, unit.whole), !unit.whole && is_sheared(job) };
    return frame;
}

/* Atom 0 - atom 1; then for an angle 2 - 1, and for a torsion 1 - 2 and 3 - 2. */
ERG_FN void arms_between(struct vector arms[3], const struct row_frame *frame, const struct position at[4],
                         const int width)
{
    arms[0] = separation(&frame->cell, frame->sheared, at[0], at[1]);
    if (width == 3)
        arms[1] = separation(&frame->cell, frame->sheared, at[2], at[1]);
    if (width == 4) {
        arms[1] = separation(&frame->cell, frame->sheared, at[1], at[2]);
        arms[2] = separation(&frame->cell, frame->sheared, at[3], at[2]);
    }
}

ERG_FN void find_arms(struct vector arms[3], const struct erg_job *job, const struct row_frame *frame,
                      const int32_t *sites, const int width)
{
    struct position at[4];
    UNROLLED
    for (int k = 0; k < width; k++)
        at[k] = gather_positions(positions_of(job), sites + k * ERG_BLOCK);
    arms_between(arms, frame, at, width);
}

/* 1 for each row whose atoms are all present. */
ERG_RARE word_lanes rows_present(const struct erg_job *job, const int32_t *sites, int width)
{
    const struct erg_plan *plan = &job->binding.plan;
    const int32_t *copied = sites_of(job) + plan->copied_atoms;
    word_lanes present = splat_word(1);
    for (int lane = 0; lane < LANES; lane++)
        for (int k = 0; k < width; k++) {
            const uint32_t site = (uint32_t)sites[k * ERG_BLOCK + lane];
            LANE(present, lane) &=
                atom_is_present(job, site < plan->atoms ? site : (uint32_t)copied[site - plan->atoms]);
        }
    return present;
}

/* About atom 1. */
ERG_FN void add_row_virial(struct tensor *virial, const struct vector arms[3], const struct bonded *term,
                           const int width)
{
    add_product(virial, arms[0], term->force[0]);
    if (width > 2)
        add_product(virial, width == 3 ? arms[1] : opposite(arms[1]), term->force[2]);
    if (width > 3)
        add_product(virial, minus(arms[2], arms[1]), term->force[3]);
}

ERG_FN void apply_forces(const struct erg_job *job, const int32_t *sites, int lanes, const struct vector arms[3],
                         const struct bonded *term, const int width)
{
    if (!job_has(job, ERG_WITH_FORCES))
        return;
    UNROLLED
    for (int k = 0; k < width; k++)
        scatter_force(job, ERG_SUM_X, sites + k * ERG_BLOCK, lanes, term->force[k]);
    if (!wants_virial(job))
        return;
    struct tensor virial = no_tensor();
    add_row_virial(&virial, arms, term, width);
    add_virial(job, virial);
}

/* An exception has three values, and an excluded pair two. Returns the Coulomb energy, beside the Lennard-Jones energy
 * in `out`. */
ERG_FN real pair_row(const struct erg_job *job, struct bonded *out, struct vector d, struct vector values,
                     const bool exception)
{
    real r2 = square(d), inverse_r = inverse_root(r2), qq = values.x, second = values.y;
    struct radial electric, lj = { K(0), K(0) };
    if (exception) {
        electric = coulomb(inverse_r, qq);
        lj = lennard_jones(inverse_r, second, values.z);
    } else {
        electric = unscreened_coulomb(r2, inverse_r, qq, constant_of(job, ERG_ALPHA));
        if (job->binding.plan.features & ERG_HAS_DISPERSION_MESH)
            lj = unscreened_dispersion(r2, second, constant_of(job, ERG_DISPERSION_ALPHA));
    }
    out->energy = lj.energy;
    out->force[0] = scaled(d, (lj.virial + electric.virial) * (inverse_r * inverse_r));
    out->force[1] = opposite(out->force[0]);
    return electric.energy;
}

ERG_FN void dihedral_row(struct bonded *out, const struct vector arms[3], const scalar *values, int harmonics,
                         const int kind)
{
    const struct dihedral d = dihedral_of(arms[0], arms[1], arms[2]);
    if (kind == ERG_UNIT_TORSIONS)
        torsion_term(out, &d, values, harmonics);
    else
        improper_term(out, &d, load_real(values), load_real(values + ERG_BLOCK), load_real(values + 2 * ERG_BLOCK));
}

/* Any but a CMAP. Returns as pair_row() does. */
ERG_FN real row_term(const struct erg_job *job, struct bonded *term, const struct vector arms[3], const scalar *values,
                     int harmonics, const int kind, const int width)
{
    if (kind == ERG_UNIT_EXCEPTIONS || kind == ERG_UNIT_EXCLUDED)
        return pair_row(job, term, arms[0],
                        vector_of(load_real(values), load_real(values + ERG_BLOCK),
                                  kind == ERG_UNIT_EXCEPTIONS ? load_real(values + 2 * ERG_BLOCK) : K(0)),
                        kind == ERG_UNIT_EXCEPTIONS);
    if (width == 2)
        bond_term(term, arms[0], load_real(values), load_real(values + ERG_BLOCK));
    else if (width == 3)
        angle_term(term, arms[0], arms[1], load_real(values), load_real(values + ERG_BLOCK));
    else
        dihedral_row(term, arms, values, harmonics, kind);
    return K(0);
}

/* The values that this frame gives an exception or an excluded pair. The unit's padding gets none. */
ERG_FN struct vector varied_values(const struct erg_job *job, struct erg_row_unit unit, uint32_t row,
                                   const bool exception)
{
    const struct erg_plan *plan = &job->binding.plan;
    const real counts = kept_if(below(lane_numbers() + (row - thread_rank()), splat_word(unit.count)), K(1));
    if (exception) {
        const scalar *words = cell_words_of(job) + plan->variables.exceptions;
        const word_lanes at = ERG_EXCEPTION_WORDS * whole_part(load_real(reals_of(job) + unit.values + row));
        return scaled(vector_of(gather_real(words, at), gather_real(words + 1, at), gather_real(words + 2, at)),
                      counts);
    }
    const int32_t *sites = sites_of(job) + unit.sites + row;
    const word_lanes a = load_indices(sites), b = load_indices(sites + ERG_BLOCK);
    const scalar *charges = column_of(job, ERG_CHARGE), *roots = weights_of(job, &plan->meshes[1]);
    const real step = splat((scalar)plan->meshes[1].step);
    const real c6 = plan->mesh_count > 1 ? (gather_real(roots, a) * step) * (gather_real(roots, b) * step) : K(0);
    return scaled(vector_of(gather_real(charges, a) * gather_real(charges, b), c6, K(0)), counts);
}

ERG_FN void bonded_rows(const struct erg_job *job, struct erg_row_unit unit, const int kind, const int width)
{
    const struct row_frame frame = frame_of_rows(job, unit);
    const bool varied = kind == ERG_UNIT_VARIED_EXCEPTIONS || kind == ERG_UNIT_VARIED_EXCLUDED;
    const bool exceptions = kind == ERG_UNIT_EXCEPTIONS || kind == ERG_UNIT_VARIED_EXCEPTIONS;
    const bool pairs = varied || exceptions || kind == ERG_UNIT_EXCLUDED;
    real energy = K(0), electric = K(0);
    EACH_ROW (row, unit.count) {
        const int32_t *sites = sites_of(job) + unit.sites + row;
        const scalar *values = reals_of(job) + unit.values + row;
        struct vector arms[3];
        find_arms(arms, job, &frame, sites, width);
        struct bonded term;
        real charged = varied ? pair_row(job, &term, arms[0], varied_values(job, unit, row, exceptions), exceptions)
                              : row_term(job, &term, arms, values, unit.harmonics, kind, width);
        real inverse_r = inverse_root(square(arms[0]));
        if (has_absences(job)) {
            const mask present = has_bit(rows_present(job, sites, width), 0);
            term.energy = kept_if(present, term.energy);
            charged = kept_if(present, charged);
            inverse_r = kept_if(present, inverse_r);
        }
        if (exceptions)
            check_closeness(job, inverse_r);
        energy = energy + term.energy;
        electric = electric + charged;
        apply_forces(job, sites, unit.count - (int)row, arms, &term, width);
    }
    const int terms[2] = { unit.term, exceptions ? ERG_TERM_COULOMB14 : ERG_TERM_COULOMB };
    const real energies[2] = { energy, electric };
    add_energies(job, pairs ? 2 : 1, terms, energies);
}

/* A row's ninth site is where its map starts among the reals. Padding has a flat map of one patch. */
ERG_FN void cmap_row(struct bonded terms[2], struct vector arms[2][3], const struct erg_job *job,
                     const struct row_frame *frame, struct erg_row_unit unit, uint32_t row)
{
    const int32_t *sites = sites_of(job) + unit.sites + row;
    struct dihedral angles[2];
    UNROLLED
    for (int half = 0; half < 2; half++) {
        find_arms(arms[half], job, frame, sites + 4 * half * ERG_BLOCK, 4);
        angles[half] = dihedral_of(arms[half][0], arms[half][1], arms[half][2]);
    }
    cmap_term(terms, angles, reals_of(job), load_indices(sites + 8 * ERG_BLOCK),
              load_real(reals_of(job) + unit.values + row));
}

ERG_FN void cmap_rows(const struct erg_job *job, struct erg_row_unit unit)
{
    const struct row_frame frame = frame_of_rows(job, unit);
    real energy = K(0);
    EACH_ROW (row, unit.count) {
        const int32_t *sites = sites_of(job) + unit.sites + row;
        struct vector arms[2][3];
        struct bonded terms[2];
        cmap_row(terms, arms, job, &frame, unit, row);
        if (has_absences(job))
            terms[0].energy = kept_if(has_bit(rows_present(job, sites, 8), 0), terms[0].energy);
        energy = energy + terms[0].energy;
        UNROLLED
        for (int half = 0; half < 2; half++)
            apply_forces(job, sites + 4 * half * ERG_BLOCK, unit.count - (int)row, arms[half], &terms[half], 4);
    }
    add_energy(job, ERG_TERM_CMAP, energy);
}

ERG_FN struct born_self born_selves_of(const struct erg_job *job, struct which which, struct born_radius born)
{
    real charge = load_column(job, ERG_GB_CHARGE, which);
    struct dielectric dielectric = { constant_of(job, ERG_GB_SCREEN), K(0) };
    if (!ERG_PLAIN && job->binding.plan.features & ERG_HAS_SALT)
        dielectric = salted(born.radius, constant_of(job, ERG_GB_DEBYE), constant_of(job, ERG_GB_SOLVENT),
                            constant_of(job, ERG_GB_SOLUTE));
    return born_self_term(born.inverse, charge * charge, dielectric, load_column(job, ERG_GB_INVERSE_RADIUS, which),
                          load_column(job, ERG_GB_SURFACE, which));
}

ERG_FN void born_self_rows(const struct erg_job *job, struct erg_row_unit unit)
{
    const unsigned features = job->binding.plan.features;
    real polar = K(0), surface = K(0);
    EACH_ROW (row, unit.count) {
        const struct which which = atoms_from(unit.sites + row);
        struct born_radius born = born_radii_of(job, features, which);
        struct born_self self = born_selves_of(job, which, born);
        if (!every(less(K(0), born.inverse))) /* Without rescaling, a crowd can screen an atom past infinity. */
            note_clash(job);
        if (job_has(job, ERG_WITH_FORCES)) {
            store_real(slopes_of(job) + which.first, born.slope);
            add_in_line(job, ERG_SUM_BY_RADIUS, 1, which.first, &self.by_radius);
        }
        if (has_absences(job)) {
            const mask present = are_present(job, lane_numbers() - thread_rank() + which.first);
            self.polar = kept_if(present, self.polar);
            self.surface = kept_if(present, self.surface);
        }
        polar = polar + self.polar;
        surface = surface + self.surface;
    }
    const int terms[2] = { ERG_TERM_GB, ERG_TERM_SURFACE };
    const real energies[2] = { polar, surface };
    add_energies(job, 2, terms, energies);
}

ERG_LOOP void run_common_rows(const struct erg_job *job, struct erg_row_unit unit)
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

ERG_APART void run_other_rows(const struct erg_job *job, struct erg_row_unit unit)
{
    if (unit.kind == ERG_UNIT_EXCLUDED)
        bonded_rows(job, unit, ERG_UNIT_EXCLUDED, 2);
    else if (unit.kind == ERG_UNIT_IMPROPERS)
        bonded_rows(job, unit, ERG_UNIT_IMPROPERS, 4);
    else if (unit.kind == ERG_UNIT_VARIED_EXCEPTIONS)
        bonded_rows(job, unit, ERG_UNIT_VARIED_EXCEPTIONS, 2);
    else if (unit.kind == ERG_UNIT_VARIED_EXCLUDED)
        bonded_rows(job, unit, ERG_UNIT_VARIED_EXCLUDED, 2);
    else
        cmap_rows(job, unit);
}
