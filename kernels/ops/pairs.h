/* What one pair of atoms does in each sweep over the tiles. Each engine's tiles.h brings the pairs together. */

/* A sweep's fields are constants wherever speed matters, so that its branches fold away. */
struct sweep {
    int kind;
    unsigned features;
    bool forces;
};

/* What each sweep knows of an atom. */
enum { CHARGE, HALF_SIGMA, ROOT_EPSILON, GB_CHARGE, BORN, INVERSE_BORN, ATOM_VALUES };
enum { SCALED, INNER, CLOSE_SQUARED, PULL /* d energy / d screening */ };

struct atom {
    struct position at;
    real value[ATOM_VALUES];
};

ERG_FN bool sweep_has(struct sweep sweep, unsigned feature)
{
    return sweep.features & feature;
}

ERG_FN int values_in(struct sweep sweep)
{
    if (sweep.kind == ERG_UNIT_PAIRS)
        return sweep_has(sweep, ERG_HAS_GB) ? ATOM_VALUES : GB_CHARGE;
    return sweep.kind == ERG_UNIT_BORN_SUMS ? PULL : PULL + 1;
}

/* Whether the sweep adds to a sum of each atom's besides the force. */
ERG_FN bool has_scalar_sum(struct sweep sweep)
{
    return sweep.kind == ERG_UNIT_BORN_SUMS ||
           (sweep.kind == ERG_UNIT_PAIRS && sweep.forces && sweep_has(sweep, ERG_HAS_GB));
}

/* Worked out by every tile that needs it, which is quicker than a phase of its own. */
ERG_FN struct born_radius born_radii_of(const struct erg_job *job, uint32_t first)
{
    return born_radius_of(read_sums(job, ERG_SUM_SCREENING, first), load_column(job, ERG_GB_INNER, first),
                          load_column(job, ERG_GB_INVERSE_RADIUS, first),
                          load_column(job, ERG_GB_LEAST_INVERSE, first));
}

ERG_FN struct atom load_atoms(const struct erg_job *job, struct sweep sweep, uint32_t first)
{
    struct atom atom = { load_positions(positions_of(job) + (size_t)3 * first), { K(0) } };
    if (sweep.kind != ERG_UNIT_PAIRS) {
        atom.value[SCALED] = load_column(job, ERG_GB_SCALED, first);
        atom.value[INNER] = load_column(job, ERG_GB_INNER, first);
        atom.value[CLOSE_SQUARED] = load_column(job, ERG_GB_CLOSE_SQUARED, first);
        if (sweep.kind == ERG_UNIT_BORN_FORCES)
            atom.value[PULL] = load_real(slopes_of(job) + first) * read_sums(job, ERG_SUM_BY_RADIUS, first);
        return atom;
    }
    atom.value[CHARGE] = load_column(job, ERG_CHARGE, first);
    atom.value[HALF_SIGMA] = load_column(job, ERG_HALF_SIGMA, first);
    atom.value[ROOT_EPSILON] = load_column(job, ERG_TWICE_ROOT_EPSILON, first);
    if (sweep_has(sweep, ERG_HAS_GB)) {
        atom.value[GB_CHARGE] = load_column(job, ERG_GB_CHARGE, first);
        struct born_radius born = born_radii_of(job, first);
        atom.value[BORN] = born.radius;
        atom.value[INVERSE_BORN] = born.inverse;
    }
    return atom;
}

/* A unit's constants, and the running sums of its current tile. */
struct tally {
    struct cell cell;
    real cutoff_squared, field_curve, field_shift, switch_start, switch_rate, gb_screen, gb_shift;
    real lj, electric, gb, closest;
};

ERG_FN struct tally start_tally(const struct erg_job *job)
{
    const scalar *constants = reals_of(job);
    struct tally tally = {
        cell_of(job, false),
        splat(constants[ERG_CUTOFF_SQUARED]),
        splat(constants[ERG_FIELD_CURVE]),
        splat(constants[ERG_FIELD_SHIFT]),
        splat(constants[ERG_SWITCH_START]),
        splat(constants[ERG_SWITCH_RATE]),
        splat(constants[ERG_GB_SCREEN]),
        splat(constants[ERG_GB_SHIFT]),
        K(0),
        K(0),
        K(0),
        K(0),
    };
    return tally;
}

ERG_FN void end_tile(const struct erg_job *job, struct sweep sweep, struct tally *tally)
{
    check_closeness(job, tally->closest);
    if (sweep.kind != ERG_UNIT_PAIRS)
        return;
    const int terms[3] = { ERG_TERM_LJ, ERG_TERM_COULOMB, ERG_TERM_GB };
    const real energies[3] = { tally->lj, tally->electric, tally->gb };
    add_energies(job, sweep_has(sweep, ERG_HAS_GB) ? 3 : 2, terms, energies);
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
    const real force[3] = { gains.force.x, gains.force.y, gains.force.z };
    if (sweep.forces)
        add_in_line(job, ERG_SUM_X, 3, first, force);
    if (has_scalar_sum(sweep))
        add_in_line(job, sweep.kind == ERG_UNIT_PAIRS ? ERG_SUM_BY_RADIUS : ERG_SUM_SCREENING, 1, first, &gains.sum);
}

struct pair {
    const struct atom *a, *b;
    struct gains *a_gains, *b_gains;
    mask exists;   /* two different atoms, met for the only time */
    mask included; /* and not an exception */
};

/* Returns the force over the distance. */
ERG_FN real energy_pair(struct sweep sweep, struct tally *tally, struct pair pair, real r2)
{
    const real *a = pair.a->value, *b = pair.b->value;
    real inverse_r = kept_if(pair.included, inverse_root(r2)), qq = a[CHARGE] * b[CHARGE];
    struct radial lj = lennard_jones(inverse_r, a[HALF_SIGMA] + b[HALF_SIGMA], a[ROOT_EPSILON] * b[ROOT_EPSILON]);
    if (sweep_has(sweep, ERG_HAS_SWITCH))
        lj = switched(lj, r2 * inverse_r, tally->switch_start, tally->switch_rate);
    struct radial electric =
        sweep_has(sweep, ERG_HAS_CUTOFF)
            ? reaction_field(inverse_r, r2, kept_if(pair.included, qq), tally->field_curve, tally->field_shift)
            : coulomb(inverse_r, qq);
    tally->lj = tally->lj + lj.energy;
    tally->electric = tally->electric + electric.energy;
    real force_over_r = (lj.virial + electric.virial) * (inverse_r * inverse_r);
    if (!sweep_has(sweep, ERG_HAS_GB)) { /* With GB, the sweep for the radii has checked every pair. */
        tally->closest = larger(tally->closest, inverse_r);
        return force_over_r;
    }
    real screened = kept_if(pair.exists, tally->gb_screen * a[GB_CHARGE] * b[GB_CHARGE]);
    struct born_pair gb = born_pair_term(r2, screened, a[BORN] * b[BORN], K(0.25) * a[INVERSE_BORN] * b[INVERSE_BORN]);
    tally->gb =
        tally->gb + (sweep_has(sweep, ERG_HAS_CUTOFF) ? fused(-screened, tally->gb_shift, gb.energy) : gb.energy);
    if (sweep.forces) {
        pair.a_gains->sum = fused(gb.by_product, b[BORN], pair.a_gains->sum);
        pair.b_gains->sum = fused(gb.by_product, a[BORN], pair.b_gains->sum);
    }
    return force_over_r + gb.force_over_r;
}

ERG_FN struct screening close_where(mask close, struct screening far, real r, real inverse_r, real inner, real scaled)
{
    struct screening exact = screening_close(r, inverse_r, inner, scaled);
    struct screening out = { either(close, exact.value, far.value), either(close, exact.fall, far.fall) };
    return out;
}

/* Returns the force over the distance. */
ERG_FN real screening_pair(struct sweep sweep, struct tally *tally, struct pair pair, real r2)
{
    const real *a = pair.a->value, *b = pair.b->value;
    real inverse_r = kept_if(pair.exists, inverse_root(r2));
    const struct screening none = { K(0), K(0) };
    /* The series is not close enough for doubles. */
    struct screening of_a = ERG_DOUBLES ? none : screening_far(inverse_r, b[SCALED]);
    struct screening of_b = ERG_DOUBLES ? none : screening_far(inverse_r, a[SCALED]);
    mask close = ERG_DOUBLES ? pair.exists : pair.exists & less(r2, larger(a[CLOSE_SQUARED], b[CLOSE_SQUARED]));
    if (some(close)) {
        of_a = close_where(close, of_a, r2 * inverse_r, inverse_r, a[INNER], b[SCALED]);
        of_b = close_where(close, of_b, r2 * inverse_r, inverse_r, b[INNER], a[SCALED]);
    }
    if (sweep.kind == ERG_UNIT_BORN_FORCES)
        return fused(a[PULL], of_a.fall, b[PULL] * of_b.fall) * inverse_r;
    tally->closest = larger(tally->closest, inverse_r);
    pair.a_gains->sum = pair.a_gains->sum + of_a.value;
    pair.b_gains->sum = pair.b_gains->sum + of_b.value;
    return K(0);
}

ERG_FN void meet(struct sweep sweep, struct tally *tally, struct pair pair)
{
    struct vector d = separation(&tally->cell, sweep_has(sweep, ERG_HAS_SHEAR), pair.a->at, pair.b->at);
    real r2 = square(d);
    if (sweep_has(sweep, ERG_HAS_CUTOFF)) {
        mask within = less(r2, tally->cutoff_squared);
        pair.exists = pair.exists & within;
        pair.included = pair.included & within;
    }
    real force_over_r =
        sweep.kind == ERG_UNIT_PAIRS ? energy_pair(sweep, tally, pair, r2) : screening_pair(sweep, tally, pair, r2);
    if (sweep.forces) {
        pair.a_gains->force = plus_scaled(pair.a_gains->force, d, force_over_r);
        pair.b_gains->force = plus_scaled(pair.b_gains->force, d, -force_over_r);
    }
}

/* A bit for each atom of the model in a block. */
ERG_FN uint32_t atoms_in_block(const struct erg_job *job, uint32_t block)
{
    uint32_t left = job->binding.plan.atoms - block * ERG_BLOCK;
    return left < ERG_BLOCK ? (1U << left) - 1 : ~0U;
}

ERG_FN const struct erg_tile_exclusions *exclusions_of(const struct erg_job *job, struct erg_tile_unit unit)
{
    return (const struct erg_tile_exclusions *)(job->binding.tables + job->binding.plan.exclusions_at) +
           unit.exclusions;
}
