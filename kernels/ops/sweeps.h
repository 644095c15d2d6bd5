/* The loops over pairs, each compiled for its features. Common sets of features get a loop of their own, though
 * fewer in double precision. The rest share loops that test the features as they go, and give the same bits. */

#define SWEEP(linkage, name, walk, what, kind, features, forces)                                                       \
    linkage void name(const struct erg_job *job, struct what pairs, unsigned given)                                    \
    {                                                                                                                  \
        (void)given;                                                                                                   \
        const struct sweep sweep = { kind, features, forces };                                                         \
        walk(job, pairs, sweep);                                                                                       \
    }

#define PAIR_SWEEPS(linkage, name, walk, what, features)                                                               \
    SWEEP(linkage, name##_energy, walk, what, ERG_UNIT_PAIRS, features, false)                                         \
    SWEEP(linkage, name##_forces, walk, what, ERG_UNIT_PAIRS, features, true)                                          \
    ERG_FN void name(const struct erg_job *job, struct what pairs, unsigned given)                                     \
    {                                                                                                                  \
        if (job_has(job, ERG_WITH_FORCES))                                                                             \
            name##_forces(job, pairs, given);                                                                          \
        else                                                                                                           \
            name##_energy(job, pairs, given);                                                                          \
    }

#define GB_FEATURES (ERG_HAS_GB | ERG_HAS_HCT | ERG_HAS_TANH | ERG_HAS_SALT | ERG_HAS_NECKS)
#define MESH_FEATURES (ERG_HAS_EWALD | ERG_HAS_DISPERSION_MESH)
#define WITH_GB(given) (ERG_HAS_GB | ((given) & ~(unsigned)(MESH_FEATURES | ERG_HAS_NO_LJ)))
#define WITHOUT_GB(given) ((given) & ~(unsigned)(GB_FEATURES | ERG_HAS_NO_LJ))

/* `always` are features that every such walk has. */
#define GENERAL_SWEEPS(name, walk, what, always)                                                                       \
    PAIR_SWEEPS(ERG_APART, name##_pairs, walk, what, (always) | WITHOUT_GB(given))                                     \
    PAIR_SWEEPS(ERG_APART, name##_gb_pairs, walk, what, (always) | WITH_GB(given))                                     \
    SWEEP(ERG_APART, name##_born_sums, walk, what, ERG_UNIT_BORN_SUMS, (always) | WITH_GB(given), false)               \
    SWEEP(ERG_APART, name##_born_forces, walk, what, ERG_UNIT_BORN_FORCES, (always) | WITH_GB(given), true)            \
    ERG_FN void name(const struct erg_job *job, struct what pairs, int kind, unsigned given)                           \
    {                                                                                                                  \
        if (!(given & ERG_HAS_GB))                                                                                     \
            name##_pairs(job, pairs, given);                                                                           \
        else if (kind == ERG_UNIT_PAIRS)                                                                               \
            name##_gb_pairs(job, pairs, given);                                                                        \
        else if (kind == ERG_UNIT_BORN_SUMS)                                                                           \
            name##_born_sums(job, pairs, given);                                                                       \
        else                                                                                                           \
            name##_born_forces(job, pairs, given);                                                                     \
    }

#define GB_FORMS (ERG_HAS_HCT | ERG_HAS_TANH) /* They cost a loop next to nothing. */
#define ANY_FORM(given) (ERG_HAS_GB | ((given)&GB_FORMS))
#define NECKED (ERG_HAS_GB | ERG_HAS_TANH | ERG_HAS_NECKS)
#define SWITCHED (ERG_HAS_CUTOFF | ERG_HAS_SWITCH)
#define SCREENED (ERG_HAS_CUTOFF | ERG_HAS_EWALD)
#define SCREENED_AND_SWITCHED (SCREENED | ERG_HAS_SWITCH)
#define TABLED (SCREENED_AND_SWITCHED | ERG_HAS_LJ_TABLE)

PAIR_SWEEPS(ERG_LOOP, open_tiles, walk_tiles, erg_tile_unit, 0)
PAIR_SWEEPS(ERG_LOOP, gb_tiles, walk_tiles, erg_tile_unit, ANY_FORM(given))
PAIR_SWEEPS(ERG_LOOP, cut_tiles, walk_tiles, erg_tile_unit, ERG_HAS_CUTOFF)
PAIR_SWEEPS(ERG_LOOP, switched_tiles, walk_tiles, erg_tile_unit, SWITCHED)
PAIR_SWEEPS(ERG_LOOP, screened_tiles, walk_tiles, erg_tile_unit, SCREENED)
PAIR_SWEEPS(ERG_LOOP, screened_switched_tiles, walk_tiles, erg_tile_unit, SCREENED_AND_SWITCHED)
PAIR_SWEEPS(ERG_LOOP, tabled_tiles, walk_tiles, erg_tile_unit, TABLED)
SWEEP(ERG_LOOP, born_sum_tiles, walk_tiles, erg_tile_unit, ERG_UNIT_BORN_SUMS, ANY_FORM(given), false)
SWEEP(ERG_LOOP, born_force_tiles, walk_tiles, erg_tile_unit, ERG_UNIT_BORN_FORCES, ANY_FORM(given), true)
SWEEP(ERG_LOOP, necked_sum_tiles, walk_tiles, erg_tile_unit, ERG_UNIT_BORN_SUMS, NECKED, false)
SWEEP(ERG_LOOP, necked_force_tiles, walk_tiles, erg_tile_unit, ERG_UNIT_BORN_FORCES, NECKED, true)
GENERAL_SWEEPS(any_tiles, walk_tiles, erg_tile_unit, 0)

PAIR_SWEEPS(ERG_APART, cut_list, walk_list, listed, ERG_HAS_CUTOFF)
PAIR_SWEEPS(ERG_APART, switched_list, walk_list, listed, SWITCHED)
PAIR_SWEEPS(ERG_APART, screened_list, walk_list, listed, SCREENED)
PAIR_SWEEPS(ERG_APART, screened_switched_list, walk_list, listed, SCREENED_AND_SWITCHED)
PAIR_SWEEPS(ERG_APART, tabled_list, walk_list, listed, TABLED)
GENERAL_SWEEPS(any_list, walk_list, listed, ERG_HAS_CUTOFF)

ERG_FN unsigned features_of(const struct erg_job *job)
{
    return job->binding.plan.features | (wants_virial(job) ? ERG_HAS_VIRIAL : 0);
}

/* All ones where only the general loops will do. */
ERG_FN unsigned common_features(unsigned features)
{
    return ERG_DOUBLES && !WIDE_LOOPS ? ~0U : features;
}

ERG_FN void run_tiles(const struct erg_job *job, struct erg_tile_unit unit)
{
    unsigned features = features_of(job);
    if (features & ERG_HAS_CUTOFF && is_sheared(job))
        features |= ERG_HAS_SHEAR;
    if (has_absences(job))
        features |= ERG_HAS_ABSENCES;
    const unsigned common = common_features(features), beyond_form = common & ~(unsigned)GB_FORMS;
    const unsigned rarer = ERG_DOUBLES ? ~0U : common;
    if (!common)
        open_tiles(job, unit, features);
    else if ((beyond_form == ERG_HAS_GB || common == NECKED) && unit.kind == ERG_UNIT_PAIRS)
        gb_tiles(job, unit, features);
    else if (beyond_form == ERG_HAS_GB && unit.kind == ERG_UNIT_BORN_SUMS)
        born_sum_tiles(job, unit, features);
    else if (beyond_form == ERG_HAS_GB)
        born_force_tiles(job, unit, features);
    else if (rarer == NECKED && unit.kind == ERG_UNIT_BORN_SUMS)
        necked_sum_tiles(job, unit, features);
    else if (rarer == NECKED)
        necked_force_tiles(job, unit, features);
    else if (common == ERG_HAS_CUTOFF)
        cut_tiles(job, unit, features);
    else if (common == SWITCHED)
        switched_tiles(job, unit, features);
    else if (!ERG_PLAIN && common == SCREENED)
        screened_tiles(job, unit, features);
    else if (!ERG_PLAIN && rarer == SCREENED_AND_SWITCHED)
        screened_switched_tiles(job, unit, features);
    else if (!ERG_PLAIN && rarer == TABLED)
        tabled_tiles(job, unit, features);
    else if (!ERG_PLAIN)
        any_tiles(job, unit, unit.kind, features);
}

ERG_FN void run_list(const struct erg_job *job, struct listed listed, int kind, unsigned features)
{
    const unsigned common = common_features(features);
    if (common == SCREENED)
        screened_list(job, listed, features);
    else if (common == ERG_HAS_CUTOFF)
        cut_list(job, listed, features);
    else if (SWITCHED_LISTS && common == SWITCHED)
        switched_list(job, listed, features);
    else if (SWITCHED_LISTS && common == SCREENED_AND_SWITCHED)
        screened_switched_list(job, listed, features);
    else if (!ERG_DOUBLES && common == TABLED)
        tabled_list(job, listed, features);
    else
        any_list(job, listed, kind, features);
}
