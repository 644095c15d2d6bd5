/* What one pair of atoms does in each sweep. Each engine's tiles.h brings pairs together, and so does clusters.h. */

/* A sweep's fields are constants wherever speed matters, so that its branches fold away. */
struct sweep {
    int kind;
    unsigned features;
    bool forces;
};

/* Kinds that no unit has: only GB's part of ERG_UNIT_PAIRS, which moves no atom; and that with its slopes by radius. */
enum { BORN_PAIRS = 256, BORN_PAIRS_AND_SLOPES };

/* What each sweep knows of an atom. */
enum { CHARGE, HALF_SIGMA, ROOT_EPSILON, GB_CHARGE, BORN, INVERSE_BORN, ATOM_VALUES };
enum { SCALED, INNER, CLOSE_SQUARED, PULL /* d energy / d screening */, NECK_CLASS };

struct atom {
    struct position at;
    real value[ATOM_VALUES];
};

ERG_FN bool sweep_has(struct sweep sweep, unsigned feature)
{
    return sweep.features & feature;
}

ERG_FN bool gives_energies(struct sweep sweep)
{
    return sweep.kind == ERG_UNIT_PAIRS || sweep.kind >= BORN_PAIRS;
}

ERG_FN int values_in(struct sweep sweep)
{
    if (gives_energies(sweep))
        return sweep_has(sweep, ERG_HAS_GB) ? ATOM_VALUES : GB_CHARGE;
    return NECK_CLASS + 1;
}

/* Whether the sweep adds to a sum of each atom's besides the force. */
ERG_FN bool has_scalar_sum(struct sweep sweep)
{
    return sweep.kind == ERG_UNIT_BORN_SUMS || sweep.kind == BORN_PAIRS_AND_SLOPES ||
           (sweep.kind == ERG_UNIT_PAIRS && sweep.forces && sweep_has(sweep, ERG_HAS_GB));
}

ERG_FN int scalar_sum_of(struct sweep sweep)
{
    return gives_energies(sweep) ? ERG_SUM_BY_RADIUS : ERG_SUM_SCREENING;
}

ERG_FN struct born_radius born_radii_from(const struct erg_job *job, unsigned features, struct which which,
                                          real screening)
{
    real inner = load_column(job, ERG_GB_INNER, which);
    if (features & ERG_HAS_HCT)
        return unscaled_radius(screening, inner);
    struct vector by = vector_of(K(1), K(0.8), K(4.85));
    if (features & ERG_HAS_TANH)
        by = vector_of(load_column(job, ERG_GB_ALPHA, which), load_column(job, ERG_GB_BETA, which),
                       load_column(job, ERG_GB_GAMMA, which));
    return rescaled_radius(screening, inner, load_column(job, ERG_GB_INVERSE_RADIUS, which),
                           load_column(job, ERG_GB_LEAST_INVERSE, which), by);
}

/* Worked out by every tile that needs it, which is quicker than a phase of its own. */
ERG_FN struct born_radius born_radii_of(const struct erg_job *job, unsigned features, struct which which)
{
    return born_radii_from(job, features, which, read_sums(job, ERG_SUM_SCREENING, which));
}

/* Sets the values that GB adds to an atom, or has in its own sweeps. */
ERG_FN void load_gb_values(struct atom *atom, const struct erg_job *job, struct sweep sweep, struct which which)
{
    if (gives_energies(sweep)) {
        struct born_radius born = born_radii_of(job, sweep.features, which);
        atom->value[GB_CHARGE] = load_column(job, ERG_GB_CHARGE, which);
        atom->value[BORN] = born.radius;
        atom->value[INVERSE_BORN] = born.inverse;
        return;
    }
    atom->value[SCALED] = load_column(job, ERG_GB_SCALED, which);
    atom->value[INNER] = load_column(job, ERG_GB_INNER, which);
    atom->value[CLOSE_SQUARED] = load_column(job, ERG_GB_CLOSE_SQUARED, which);
    if (sweep.kind == ERG_UNIT_BORN_FORCES)
        atom->value[PULL] = load_which(slopes_of(job), which) * read_sums(job, ERG_SUM_BY_RADIUS, which);
    if (sweep_has(sweep, ERG_HAS_NECKS))
        atom->value[NECK_CLASS] = load_column(job, ERG_GB_NECK_CLASS, which);
}

ERG_FN struct atom load_atoms(const struct erg_job *job, struct sweep sweep, uint32_t first)
{
    struct atom atom = { load_positions(positions_of(job) + (size_t)3 * first), { K(0) } };
    if (sweep.kind == ERG_UNIT_PAIRS) {
        atom.value[CHARGE] = load_column(job, ERG_CHARGE, atoms_from(first));
        atom.value[HALF_SIGMA] = load_column(job, ERG_HALF_SIGMA, atoms_from(first));
        atom.value[ROOT_EPSILON] = load_column(job, ERG_TWICE_ROOT_EPSILON, atoms_from(first));
    }
    if (sweep_has(sweep, ERG_HAS_GB))
        load_gb_values(&atom, job, sweep, atoms_from(first));
    return atom;
}

/* The constants that common sweeps keep in registers, and the running sums of the pairs since end_pairs(). */
struct tally {
    const struct erg_job *job;
    struct cell cell;
    real cutoff_squared, field_curve, field_shift, switch_start, switch_rate, alpha, gb_screen;
    real lj, electric, gb, closest;
    struct tensor virial;
};

ERG_FN struct tally start_tally(const struct erg_job *job)
{
    struct tally tally = {
        job,
        cell_of(job, false),
        constant_of(job, ERG_CUTOFF_SQUARED),
        constant_of(job, ERG_FIELD_CURVE),
        constant_of(job, ERG_FIELD_SHIFT),
        constant_of(job, ERG_SWITCH_START),
        constant_of(job, ERG_SWITCH_RATE),
        constant_of(job, ERG_ALPHA),
        constant_of(job, ERG_GB_SCREEN),
        K(0),
        K(0),
        K(0),
        K(0),
        no_tensor(),
    };
    return tally;
}

ERG_FN void end_pairs(struct sweep sweep, struct tally *tally)
{
    check_closeness(tally->job, tally->closest);
    if (sweep.forces && sweep_has(sweep, ERG_HAS_VIRIAL)) {
        add_virial(tally->job, tally->virial);
        tally->virial = no_tensor();
    }
    if (!gives_energies(sweep))
        return;
    const int terms[3] = { ERG_TERM_LJ, ERG_TERM_COULOMB, ERG_TERM_GB };
    const real energies[3] = { tally->lj, tally->electric, tally->gb };
    add_energies(tally->job, sweep_has(sweep, ERG_HAS_GB) ? 3 : 2, terms, energies);
    tally->lj = tally->electric = tally->gb = K(0);
}

/* What an atom has gathered from its pairs. */
struct gains {
    struct vector force;
    real sum;
};

ERG_FN struct gains no_gains(void)
{
    struct gains gains = { { K(0), K(0), K(0) }, K(0) };
    return gains;
}

ERG_FN void add_gains(const struct erg_job *job, struct sweep sweep, uint32_t first, struct gains gains)
{
    if (sweep.forces)
        add_force_in_line(job, first, gains.force);
    if (has_scalar_sum(sweep))
        add_in_line(job, scalar_sum_of(sweep), 1, first, &gains.sum);
}

struct pair {
    const struct atom *a, *b;
    struct gains *a_gains, *b_gains;
    mask exists;   /* two different atoms, met for the only time */
    mask included; /* and not an exception */
};

/* With a dispersion mesh, which mixes geometrically, a pair takes back the mesh's part, and is shifted as in OpenMM. */
ERG_FN struct radial beside_dispersion_mesh(const struct tally *tally, struct pair pair, struct radial lj, real r2)
{
    const real *a = pair.a->value, *b = pair.b->value;
    real epsilon = kept_if(pair.included, a[ROOT_EPSILON] * b[ROOT_EPSILON]), sigma = a[HALF_SIGMA] + b[HALF_SIGMA];
    real sigma2 = K(4) * a[HALF_SIGMA] * b[HALF_SIGMA], c6 = epsilon * sigma2 * sigma2 * sigma2;
    struct radial mesh = unscreened_dispersion(r2, c6, constant_of(tally->job, ERG_DISPERSION_ALPHA));
    real shift = fused(c6, constant_of(tally->job, ERG_DISPERSION_SHIFT),
                       lennard_jones(inverse_root(tally->cutoff_squared), sigma, epsilon).energy);
    struct radial out = { lj.energy + mesh.energy - shift, lj.virial + mesh.virial };
    return out;
}

ERG_FN struct radial lj_pair(struct sweep sweep, const struct tally *tally, struct pair pair, real r2, real inverse_r)
{
    const real *a = pair.a->value, *b = pair.b->value;
    struct radial lj;
    if (sweep_has(sweep, ERG_HAS_LJ_TABLE)) {
        const scalar *table = reals_of(tally->job) + tally->job->binding.plan.lj_table;
        const struct quads entry = gather_three(table, whole_part(a[HALF_SIGMA] + b[ROOT_EPSILON]));
        lj = inverse_powers(inverse_r, real_of_bits(entry.part[0]), real_of_bits(entry.part[1]),
                            real_of_bits(entry.part[2]));
    } else {
        lj = lennard_jones(inverse_r, a[HALF_SIGMA] + b[HALF_SIGMA], a[ROOT_EPSILON] * b[ROOT_EPSILON]);
    }
    if (sweep_has(sweep, ERG_HAS_SWITCH)) {
        const real r = r2 * inverse_r;
        return switched(lj, r, (r - tally->switch_start) * tally->switch_rate, tally->switch_rate);
    }
    return sweep_has(sweep, ERG_HAS_DISPERSION_MESH) ? beside_dispersion_mesh(tally, pair, lj, r2) : lj;
}

/* Returns the force over the distance. */
ERG_FN real born_pair(struct sweep sweep, struct tally *tally, struct pair pair, real r2)
{
    const real *a = pair.a->value, *b = pair.b->value;
    struct born_distance f = born_distance_of(r2, a[BORN] * b[BORN], K(0.25) * a[INVERSE_BORN] * b[INVERSE_BORN]);
    real shifted = sweep_has(sweep, ERG_HAS_CUTOFF) ? f.inverse - constant_of(tally->job, ERG_GB_SHIFT) : f.inverse;
    struct dielectric dielectric = { tally->gb_screen, K(0) };
    if (sweep_has(sweep, ERG_HAS_SALT))
        dielectric = salted(f.square * f.inverse, constant_of(tally->job, ERG_GB_DEBYE),
                            constant_of(tally->job, ERG_GB_SOLVENT), constant_of(tally->job, ERG_GB_SOLUTE));
    real screened = kept_if(pair.exists, dielectric.screen * a[GB_CHARGE] * b[GB_CHARGE]);
    tally->gb = fused(screened, shifted, tally->gb);
    real slope = screened * f.inverse * f.inverse * f.inverse; /* -d energy / df, over f */
    if (sweep_has(sweep, ERG_HAS_SALT))
        slope = fused(kept_if(pair.exists, dielectric.fall * a[GB_CHARGE] * b[GB_CHARGE]), shifted * f.inverse, slope);
    if (sweep.forces || sweep.kind == BORN_PAIRS_AND_SLOPES) {
        pair.a_gains->sum = fused(slope * f.by_product, b[BORN], pair.a_gains->sum);
        pair.b_gains->sum = fused(slope * f.by_product, a[BORN], pair.b_gains->sum);
    }
    return slope * f.by_r2;
}

/* Returns the force over the distance. */
ERG_FN real energy_pair(struct sweep sweep, struct tally *tally, struct pair pair, real r2)
{
    real inverse_r = inverse_root_where(pair.included, r2), qq = pair.a->value[CHARGE] * pair.b->value[CHARGE];
    const bool has_lj = !sweep_has(sweep, ERG_HAS_NO_LJ);
    struct radial lj = { K(0), K(0) }, electric;
    if (has_lj)
        lj = lj_pair(sweep, tally, pair, r2, inverse_r);
    if (sweep_has(sweep, ERG_HAS_EWALD))
        electric = screened_coulomb(inverse_r, r2, qq, tally->alpha);
    else if (sweep_has(sweep, ERG_HAS_CUTOFF))
        electric = reaction_field(inverse_r, r2, kept_if(pair.included, qq), tally->field_curve, tally->field_shift);
    else
        electric = coulomb(inverse_r, qq);
    tally->lj = has_lj ? tally->lj + lj.energy : tally->lj;
    tally->electric = tally->electric + electric.energy;
    real force_over_r = (has_lj ? lj.virial + electric.virial : electric.virial) * (inverse_r * inverse_r);
    if (sweep_has(sweep, ERG_HAS_GB)) /* The sweep for the radii has checked how close every pair is. */
        return force_over_r + born_pair(sweep, tally, pair, r2);
    tally->closest = roughly_larger(tally->closest, inverse_r);
    return force_over_r;
}

/* How much `by` screens `atom`: in full where they are close, and as `far` says elsewhere. */
ERG_FN struct screening close_where(struct sweep sweep, const struct erg_job *job, mask close, struct screening far,
                                    real r, real inverse_r, const real *atom, const real *by)
{
    bool count_inside = !sweep_has(sweep, ERG_HAS_HCT | ERG_HAS_TANH);
    struct screening full = screening_close(r, inverse_r, atom[INNER], by[SCALED], count_inside);
    if (sweep_has(sweep, ERG_HAS_NECKS)) {
        const scalar *necks = reals_of(job) + job->binding.plan.necks;
        real classes = splat((scalar)job->binding.plan.neck_classes);
        word_lanes at = 2 * whole_part(fused(by[NECK_CLASS], classes, atom[NECK_CLASS]));
        mask beyond = less(atom[INNER] + by[INNER] + constant_of(job, ERG_GB_NECK_REACH), r);
        struct screening neck =
            neck_screening(r - gather_real(necks, at), either(beyond, K(0), gather_real(necks + 1, at)));
        full.value = full.value + neck.value;
        full.fall = full.fall + neck.fall;
    }
    struct screening out = { either(close, full.value, far.value), either(close, full.fall, far.fall) };
    return out;
}

/* Returns the force over the distance. */
ERG_FN real screening_pair(struct sweep sweep, struct tally *tally, struct pair pair, real r2)
{
    const real *a = pair.a->value, *b = pair.b->value;
    real inverse_r = inverse_root_where(pair.exists, r2);
    struct screening of_a = screening_far(inverse_r, b[SCALED]), of_b = screening_far(inverse_r, a[SCALED]);
    mask close = pair.exists & less(r2, larger(a[CLOSE_SQUARED], b[CLOSE_SQUARED]));
    if (some(close)) {
        of_a = close_where(sweep, tally->job, close, of_a, r2 * inverse_r, inverse_r, a, b);
        of_b = close_where(sweep, tally->job, close, of_b, r2 * inverse_r, inverse_r, b, a);
    }
    if (sweep.kind == ERG_UNIT_BORN_FORCES)
        return fused(a[PULL], of_a.fall, b[PULL] * of_b.fall) * inverse_r;
    tally->closest = roughly_larger(tally->closest, inverse_r);
    pair.a_gains->sum = pair.a_gains->sum + of_a.value;
    pair.b_gains->sum = pair.b_gains->sum + of_b.value;
    return K(0);
}

/* `d` is a - b. */
ERG_FN void meet_across(struct sweep sweep, struct tally *tally, struct pair pair, struct vector d)
{
    real r2 = square(d);
    if (sweep_has(sweep, ERG_HAS_CUTOFF)) {
        mask within = less(r2, tally->cutoff_squared);
        pair.exists = pair.exists & within;
        pair.included = pair.included & within;
    }
    real force_over_r = sweep.kind == ERG_UNIT_PAIRS ? energy_pair(sweep, tally, pair, r2)
                        : gives_energies(sweep)      ? born_pair(sweep, tally, pair, r2)
                                                     : screening_pair(sweep, tally, pair, r2);
    if (!sweep.forces)
        return;
    pair.a_gains->force = plus_scaled(pair.a_gains->force, d, force_over_r);
    pair.b_gains->force = plus_scaled(pair.b_gains->force, d, -force_over_r);
    if (sweep_has(sweep, ERG_HAS_VIRIAL))
        add_product(&tally->virial, d, scaled(d, force_over_r));
}

ERG_FN void meet(struct sweep sweep, struct tally *tally, struct pair pair)
{
    meet_across(sweep, tally, pair, separation(&tally->cell, sweep_has(sweep, ERG_HAS_SHEAR), pair.a->at, pair.b->at));
}

/* A bit for each atom of the model in a block. */
ERG_FN uint32_t atoms_in_block(const struct erg_job *job, uint32_t block)
{
    uint32_t left = job->binding.plan.atoms - block * ERG_BLOCK;
    return left < ERG_BLOCK ? (1U << left) - 1 : ~0U;
}

ERG_FN uint32_t present_in_block(const struct erg_job *job, struct sweep sweep, uint32_t block)
{
    return atoms_in_block(job, block) & (sweep_has(sweep, ERG_HAS_ABSENCES) ? job->present[block] : ~0U);
}

ERG_FN const struct erg_tile_exclusions *exclusions_of(const struct erg_job *job, struct erg_tile_unit unit)
{
    return (const struct erg_tile_exclusions *)(tables_of(job) + job->binding.plan.exclusions_at) + unit.exclusions;
}
