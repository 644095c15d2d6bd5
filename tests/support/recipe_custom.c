/* The custom forces of random models, made through the builder API. */
#include "tests/support/custom_forms.h"
#include "tests/support/recipe.h"

#define LAMBDA 0.7
#define ANCHORED_ONE_IN 5
#define SMALL_GROUP 11
#define PAIR_CLASSES 3

static bool is_periodic(const struct cook *cook)
{
    return cook->recipe->method >= ERG_CUTOFF_PERIODIC;
}

static void add_with_springs(struct cook *cook, struct erg_custom force)
{
    double *values = allocate(2 * force.rows, sizeof(double));
    for (size_t row = 0; row < force.rows; row++) {
        values[2 * row] = draw(cook, 3, 12);
        values[2 * row + 1] = draw(cook, 0.25, 0.5);
    }
    force.columns = 2;
    force.column_names = (const char *const[]){ "k", "rest" };
    force.values = values;
    assert_ok(erg_model_add_custom(cook->made.model, &force));
}

static void add_along_chains(struct cook *cook, enum erg_custom_kind kind, size_t width, const char *energy)
{
    int32_t *atoms = allocate(cook->recipe->atoms * width, sizeof(int32_t));
    struct erg_custom force = { kind, "along chains", energy, .width = width, .atoms = atoms };
    force.flags = cook->recipe->flagged_periodic ? ERG_PERIODIC : 0;
    for (size_t last = 0; last < cook->recipe->atoms; last++) {
        if (last % CHAIN + 1 < width)
            continue;
        for (size_t k = 0; k < width; k++)
            atoms[force.rows * width + k] = (int32_t)(last - k);
        force.rows++;
    }
    add_with_springs(cook, force);
}

static struct erg_atom_set run_of(struct cook *cook, size_t first, size_t count, bool weighted)
{
    int32_t *atoms = allocate(count, sizeof(int32_t));
    double *weights = weighted ? allocate(count, sizeof(double)) : NULL;
    for (size_t k = 0; k < count; k++) {
        atoms[k] = (int32_t)(first + k);
        if (weights)
            weights[k] = draw(cook, 1, 16);
    }
    return (struct erg_atom_set){ count, atoms, weights };
}

/* Each molecule has two centroids that overlap. The first is tied to the second, of this molecule or of the next. */
static void add_centroids(struct cook *cook, bool between_molecules)
{
    size_t molecules = cook->recipe->atoms / CHAIN;
    struct erg_atom_set *sets = allocate(2 * molecules, sizeof *sets);
    int32_t *rows = allocate(2 * molecules, sizeof(int32_t));
    for (size_t k = 0; k < molecules; k++) {
        sets[2 * k] = run_of(cook, k * CHAIN, 5, true);
        sets[2 * k + 1] = run_of(cook, k * CHAIN + 4, CHAIN - 4, true);
        rows[2 * k] = (int32_t)(2 * k);
        rows[2 * k + 1] = (int32_t)(2 * ((k + between_molecules) % molecules) + 1);
    }
    add_with_springs(cook, (struct erg_custom){ ERG_CUSTOM_CENTROID_BOND, "centroids", TIED_CENTROIDS,
                                                between_molecules && is_periodic(cook) ? ERG_PERIODIC : 0, molecules, 2,
                                                .atoms = rows, .set_count = 2 * molecules, .sets = sets });
}

static void add_anchors(struct cook *cook)
{
    size_t rows = 1 + (cook->made.atoms - 1) / ANCHORED_ONE_IN;
    int32_t *atoms = allocate(rows, sizeof(int32_t));
    double(*values)[4] = allocate(rows, sizeof *values);
    for (size_t row = 0; row < rows; row++) {
        atoms[row] = (int32_t)(cook->made.atoms - 1 - row * ANCHORED_ONE_IN);
        values[row][0] = draw(cook, 5, 20);
        for (size_t k = 1; k < 4; k++)
            values[row][k] = cook->recipe->offset + draw(cook, -1, 1);
    }
    const struct erg_custom force = { ERG_CUSTOM_EXTERNAL,
                                      "anchors",
                                      is_periodic(cook) ? PERIODIC_ANCHOR : PLAIN_ANCHOR,
                                      0,
                                      rows,
                                      1,
                                      4,
                                      atoms,
                                      (const char *const[]){ "k", "x0", "y0", "z0" },
                                      .values = *values };
    assert_ok(erg_model_add_custom(cook->made.model, &force));
}

static void add_pairs(struct cook *cook, const struct erg_atom_set *sets, size_t set_count)
{
    const struct recipe *recipe = cook->recipe;
    const struct erg_rows *exceptions = &cook->made.model->tables[ERG_EXCEPTIONS];
    double *strengths = allocate(cook->made.atoms, sizeof(double));
    for (size_t atom = 0; atom < cook->made.atoms; atom++)
        strengths[atom] = 1 + 0.5 * (double)random_below(&cook->seed, PAIR_CLASSES);
    const struct erg_custom force = {
        ERG_CUSTOM_NONBONDED,
        "pairs",
        SOFT_PAIR,
        .rows = cook->made.atoms,
        .columns = 1,
        .column_names = (const char *const[]){ "a" },
        .values = strengths,
        .set_count = set_count,
        .sets = sets,
        .method = is_periodic(cook) ? ERG_CUTOFF_PERIODIC : recipe->method,
        .cutoff = cook->custom_cutoff,
        .switch_distance = 0.6 * cook->custom_cutoff,
        .switched = recipe->switched,
        .long_range_correction = !sets && !recipe->no_dispersion,
        .exclusion_count = exceptions->count,
        .exclusions = exceptions->atoms,
    };
    assert_ok(erg_model_add_custom(cook->made.model, &force));
}

void add_custom_forces(struct cook *cook)
{
    const unsigned kinds = cook->recipe->customs;
    const size_t atoms = cook->made.atoms;
    require(!cook->recipe->shuffled);
    assert_ok(erg_model_add_parameter(cook->made.model, "lambda", LAMBDA));
    if (kinds & CUSTOM_ROWS) {
        add_along_chains(cook, ERG_CUSTOM_BOND, 2, MORSE_BOND);
        add_along_chains(cook, ERG_CUSTOM_ANGLE, 3, COSINE_ANGLE);
        add_along_chains(cook, ERG_CUSTOM_TORSION, 4, WAVY_TORSION);
        add_along_chains(cook, ERG_CUSTOM_COMPOUND_BOND, 4, COUPLED_POINTS);
    }
    if (kinds & CUSTOM_CENTROIDS) {
        add_centroids(cook, false);
        add_centroids(cook, true);
    }
    if (kinds & CUSTOM_ANCHORS)
        add_anchors(cook);
    if (kinds & CUSTOM_PAIRS)
        add_pairs(cook, NULL, 0);
    if (kinds & SMALL_GROUPS)
        add_pairs(cook, (struct erg_atom_set[]){ run_of(cook, 3, SMALL_GROUP, false), run_of(cook, 0, atoms, false) },
                  2);
    if (kinds & LARGE_GROUPS) {
        const struct erg_atom_set low = run_of(cook, 0, 2 * atoms / 3, false),
                                  high = run_of(cook, atoms / 2, atoms - atoms / 2, false);
        add_pairs(cook, (struct erg_atom_set[]){ low, high, high, high }, 4);
    }
}
