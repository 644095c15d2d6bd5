/* Rows, by group. An exception belongs to its atoms' pair of groups. Any other row belongs to a group only if all its
 * atoms do. Built-in rows also go to the totals here, and for the rest the usual units do that. */

/* For one row. */
ERG_APART void share_row(const struct erg_job *job, const int32_t *sites, uint32_t width, scalar energy)
{
    const int32_t *groups = groups_of(job);
    const uint32_t group = (uint32_t)groups[atom_of_site(job, sites[0])];
    bool within = true;
    UNROLLED_TWICE
    for (size_t k = 1; k < width; k++)
        within &= (uint32_t)groups[atom_of_site(job, sites[k * ERG_BLOCK])] == group;
    const uint32_t sharers = wants_atoms(job) ? width : 0;
    NOT_UNROLLED
    for (size_t k = 0; k < sharers; k++)
        add_to_atom(job, atom_of_site(job, sites[k * ERG_BLOCK]), energy / (scalar)width);
    if (within)
        add_to_entry(job, group, group, 0, 0, 0, energy);
}

/* What an Ewald sum takes back from an excluded pair goes where the mesh does. */
ERG_FN void share_pair_row(const struct erg_job *job, const int32_t *sites, bool excluded, scalar lj, scalar electric)
{
    const uint32_t a = atom_of_site(job, sites[0]), b = atom_of_site(job, sites[ERG_BLOCK]);
    if (!excluded || group_state(job)->rounds > 1)
        add_to_entry(job, (uint32_t)groups_of(job)[a], (uint32_t)groups_of(job)[b], lj, electric, 0, 0);
    if (wants_atoms(job)) {
        add_to_atom(job, a, (scalar)0.5 * (lj + electric));
        add_to_atom(job, b, (scalar)0.5 * (lj + electric));
    }
}

ERG_FN real energy_of_each(const struct erg_job *job, struct erg_row_unit unit, uint32_t row, real *electric,
                           const int kind)
{
    const struct row_frame frame = frame_of_rows(job, unit);
    const int width = (int)erg__row_width(kind);
    struct vector arms[3];
    struct bonded term;
    find_arms(arms, job, &frame, sites_of(job) + unit.sites + row, width);
    *electric = row_term(job, &term, arms, reals_of(job) + unit.values + row, unit.harmonics, kind, width);
    if (kind == ERG_UNIT_EXCEPTIONS)
        check_closeness(job, inverse_root(square(arms[0])));
    return term.energy;
}

ERG_FN real energy_of_cmaps(const struct erg_job *job, struct erg_row_unit unit, uint32_t row)
{
    const struct row_frame frame = frame_of_rows(job, unit);
    struct vector arms[2][3];
    struct bonded terms[2];
    cmap_row(terms, arms, job, &frame, unit, row);
    return terms[0].energy;
}

ERG_APART void share_rows(const struct erg_job *job, struct erg_row_unit unit)
{
    const int kind = unit.kind;
    const int terms[2] = { kind == ERG_UNIT_CMAPS ? (int)ERG_TERM_CMAP : unit.term,
                           kind == ERG_UNIT_EXCEPTIONS ? ERG_TERM_COULOMB14 : ERG_TERM_COULOMB };
    real totals[2] = { K(0), K(0) };
    EACH_ROW (row, unit.count) {
        real electric = K(0);
        const real energy = kind == ERG_UNIT_BONDS       ? energy_of_each(job, unit, row, &electric, ERG_UNIT_BONDS)
                            : kind == ERG_UNIT_ANGLES    ? energy_of_each(job, unit, row, &electric, ERG_UNIT_ANGLES)
                            : kind == ERG_UNIT_TORSIONS  ? energy_of_each(job, unit, row, &electric, ERG_UNIT_TORSIONS)
                            : kind == ERG_UNIT_IMPROPERS ? energy_of_each(job, unit, row, &electric, ERG_UNIT_IMPROPERS)
                            : kind == ERG_UNIT_EXCEPTIONS
                                ? energy_of_each(job, unit, row, &electric, ERG_UNIT_EXCEPTIONS)
                            : kind == ERG_UNIT_EXCLUDED ? energy_of_each(job, unit, row, &electric, ERG_UNIT_EXCLUDED)
                                                        : energy_of_cmaps(job, unit, row);
        totals[0] = totals[0] + energy;
        totals[1] = totals[1] + electric;
        for (uint32_t lane = 0; lane < LANES && row + lane < unit.count; lane++) {
            const int32_t *sites = sites_of(job) + unit.sites + row + lane;
            if (kind == ERG_UNIT_EXCEPTIONS || kind == ERG_UNIT_EXCLUDED)
                share_pair_row(job, sites, kind == ERG_UNIT_EXCLUDED, LANE(energy, lane), LANE(electric, lane));
            else
                share_row(job, sites, erg__row_width(kind), LANE(energy, lane));
        }
    }
    unit_sync();
    add_energies(job, 2, terms, totals);
}

ERG_APART void share_born_selves(const struct erg_job *job, struct erg_row_unit unit)
{
    EACH_ROW (row, unit.count) {
        const struct which which = atoms_from(unit.sites + row);
        const struct born_self self = born_selves_of(job, which, born_radii_of(job, job->binding.plan.features, which));
        for (uint32_t lane = 0; lane < LANES && row + lane < unit.count; lane++) {
            const uint32_t atom = which.first + lane, group = (uint32_t)groups_of(job)[atom];
            add_to_entry(job, group, group, 0, 0, LANE(self.polar, lane), LANE(self.surface, lane));
            if (wants_atoms(job))
                add_to_atom(job, atom, LANE(self.polar, lane) + LANE(self.surface, lane));
        }
    }
}

/* For one row, by the whole unit. A centroid's share goes to its members by their weights. */
ERG_FN void share_centroid_row(const struct erg_job *job, const struct erg_custom_plan *force, const int32_t *sets,
                               scalar energy)
{
    const uint32_t group = (uint32_t)groups_of(job)[atom_of_site(job, centroid_of(job, force, sets[0]).members[0])];
    bool strays = false;
    for (size_t k = 0; k < force->width; k++) {
        const struct centroid centroid = centroid_of(job, force, sets[k * ERG_BLOCK]);
        EACH_THREAD (m, centroid.count) {
            const uint32_t atom = atom_of_site(job, centroid.members[m]);
            strays |= (uint32_t)groups_of(job)[atom] != group;
            if (wants_atoms(job))
                add_to_atom(job, atom, energy * centroid.weights[m] / (scalar)force->width);
        }
    }
    if (!count_threads(strays) && thread_rank() == 0)
        add_to_entry(job, group, group, 0, 0, 0, energy);
}

ERG_APART void share_custom_rows(const struct erg_job *job, struct erg_row_unit unit)
{
    struct custom_rows rows;
    start_custom_rows(&rows, job, unit);
    const struct erg_custom_plan *force = rows.force;
    alignas(16) alignas(real) real slots[MACHINE_SLOTS];
    for (uint32_t first = 0; first < unit.count; first += LANES_A_UNIT) {
        const int32_t *sites = sites_of(job) + unit.sites + first;
        load_custom_rows(job, &rows, unit, first, slots);
        run_code(machine_of(job, force), force->energy.first, force->energy.end, slots, 1);
        const real energy = weighed(force, slots, 0, 1);
        for (uint32_t lane = 0; force->centroids && lane < LANES_A_UNIT && first + lane < unit.count; lane++)
            share_centroid_row(job, force, sites + lane, total_of(kept_if(is_lane(lane), energy)));
        for (uint32_t lane = 0; !force->centroids && lane < LANES && first + thread_rank() + lane < unit.count; lane++)
            share_row(job, sites + thread_rank() + lane, unit.width, LANE(energy, lane));
        unit_sync();
    }
}
