/* Random models, made through the builder API. */
#include "tests/support/recipe.h"

#include <math.h>

#define MAX_VALUES 6 /* in a row */
#define BOUNDS(...) ((const double[2 *MAX_VALUES]){ __VA_ARGS__ })
#define NECK_CLASSES 3
#define LOCAL_PARENTS 4

static const double map_sizes[] = { 24, 3, 7 };

/* A table's row of random values, each between its own two bounds. */
static void add_drawn(struct cook *cook, enum erg_table table, const int32_t *atoms, const double *bounds)
{
    double values[MAX_VALUES];
    for (size_t k = 0; k < MAX_VALUES; k++)
        values[k] = draw(cook, bounds[2 * k], bounds[2 * k + 1]);
    if (table == ERG_TORSIONS || table == ERG_CMAPS || table == ERG_LJ_TYPES)
        values[0] = floor(values[0]);
    if (table == ERG_GB_RESCALING)
        values[3] = floor(values[3]);
    unsigned flags = erg__tables[table].bonded && cook->recipe->flagged_periodic ? ERG_PERIODIC : 0;
    assert_ok(erg_model_add(cook->made.model, table, 1, atoms, values, flags));
}

static void set(const struct cook *cook, enum erg_setting setting, double value)
{
    assert_ok(erg_model_set(cook->made.model, setting, value));
}

static void add_sphere(struct cook *cook, size_t atom, double charge)
{
    const struct recipe *recipe = cook->recipe;
    if (recipe->gb_buried && atom % CHAIN == 2)
        add_drawn(cook, ERG_GB, NULL, BOUNDS(charge, charge, 0.55, 0.65, 1, 1));
    else if (recipe->negative_scale && atom % 3 == 1)
        add_drawn(cook, ERG_GB, NULL, BOUNDS(charge, charge, 0.1, 0.2, -0.8, -0.6));
    else
        add_drawn(cook, ERG_GB, NULL, BOUNDS(charge, charge, 0.1, 0.2, 0.7, 0.9));
    if (recipe->gb_form == ERG_GB_TANH)
        add_drawn(cook, ERG_GB_RESCALING, NULL, BOUNDS(0.5, 1.1, 0, 0.8, 0.3, 4, 0, recipe->necks ? NECK_CLASSES : 0));
}

static void add_atom(struct cook *cook, size_t atom)
{
    const struct recipe *recipe = cook->recipe;
    double charge = atom % 7 == 5 ? 0 : draw(cook, recipe->charged ? 0 : -0.6, 0.6);
    double epsilon = atom % 5 == 3 || recipe->lj_types ? 0 : draw(cook, 0.1, 0.9);
    if (!recipe->no_nonbonded)
        add_drawn(cook, ERG_NONBONDED, NULL,
                  BOUNDS(charge, charge, 0.2 * cook->size, 0.3 * cook->size, epsilon, epsilon));
    if (recipe->lj_types)
        add_drawn(cook, ERG_LJ_TYPES, NULL, BOUNDS(0, recipe->lj_types));
    if (recipe->gb)
        add_sphere(cook, atom, recipe->gb_own_charges ? draw(cook, -0.6, 0.6) : charge);
}

static void exclude(const struct cook *cook, int32_t a, int32_t b)
{
    add_row(cook->made.model, ERG_EXCEPTIONS, ATOMS(a, b), VALUES(0, 1, 0));
}

/* The rows that end at `last`. Bonds are chemical by their exceptions, or where there are none by a constraint. */
static void add_chain_rows(struct cook *cook, int32_t last)
{
    int32_t behind = last % CHAIN;
    const int32_t atoms[] = { last, last - 1, last - 2, last - 3 };
    bool pairs = !cook->recipe->no_nonbonded;
    if (behind >= 1)
        add_drawn(cook, ERG_BONDS, atoms, BOUNDS(0.28, 0.36, 1e3, 4e3));
    if (behind >= 1 && !pairs)
        add_row(cook->made.model, ERG_CONSTRAINTS, atoms, VALUES(SPACING));
    if (behind >= 2)
        add_drawn(cook, ERG_ANGLES, atoms, BOUNDS(1.4, 2.1, 20, 80));
    if (behind >= 3) {
        add_drawn(cook, ERG_TORSIONS, atoms, BOUNDS(0, 13, -M_PI, M_PI, -3, 3));
        add_drawn(cook, ERG_RB_TORSIONS, atoms, BOUNDS(-3, 3, -3, 3, -3, 3, -3, 3, -3, 3, -3, 3));
    }
    for (int32_t back = 1; pairs && back <= ERG_MIN(behind, 2); back++)
        exclude(cook, last - back, last);
    if (pairs && behind >= 3)
        add_drawn(cook, ERG_EXCEPTIONS, ATOMS(last, last - 3), BOUNDS(-0.2, 0.2, 0.2, 0.3, 0, 0.4));
}

/* A CMAP's two torsions either overlap, as in a protein, or share no atom. */
static void add_charmm_rows(struct cook *cook, int32_t n)
{
    const struct recipe *recipe = cook->recipe;
    int32_t behind = n % CHAIN;
    const size_t maps = ERG_COUNT(map_sizes);
    const double *any_map = BOUNDS(0, maps);
    if (recipe->urey_bradleys && behind >= 2)
        add_drawn(cook, ERG_UREY_BRADLEYS, ATOMS(n - 2, n), BOUNDS(0.4, 0.5, 500, 2e3));
    if (recipe->impropers && behind >= 3)
        add_drawn(cook, ERG_IMPROPERS, ATOMS(n - 1, n - 3, n - 2, n), BOUNDS(-2 * M_PI, 2 * M_PI, 1, 10));
    if (recipe->cmaps && behind >= 4)
        add_drawn(cook, ERG_CMAPS, ATOMS(n - 4, n - 3, n - 2, n - 1, n - 3, n - 2, n - 1, n), any_map);
    if (recipe->cmaps && behind >= 7)
        add_drawn(cook, ERG_CMAPS, ATOMS(n - 7, n - 6, n - 5, n - 4, n, n - 2, n - 1, n - 3), any_map);
}

/* Two partners, one from each half of the earlier molecules' atoms, so that no pair comes twice. */
static void add_far_exclusions(struct cook *cook, size_t atom)
{
    size_t half = atom / CHAIN * CHAIN / 2;
    for (size_t first = 0; half && first <= half; first += half)
        exclude(cook, (int32_t)atom, (int32_t)(first + random_below(&cook->seed, half)));
}

/* Its origin is near the middle of the cube's first face, and its axes near that face's edges. */
static void add_local_site(struct cook *cook, int32_t site, int32_t first)
{
    static const double usual[LOCAL_PARENTS][3] = { { .25, -1, -1 }, { .25, 1, 0 }, { .25, 0, 0 }, { .25, 0, 1 } };
    add_drawn(cook, ERG_LOCAL_SITES, &site, BOUNDS(-0.05, 0.05, -0.05, 0.05, 0.02, 0.06));
    double change = draw(cook, 0.05, 0.2);
    for (int32_t k = LOCAL_PARENTS; k-- > 0;) {
        change = -change;
        add_row(cook->made.model, ERG_LOCAL_SITE_PARENTS, ATOMS(site, first + k),
                VALUES(usual[k][0] + change / 2, usual[k][1] + change, usual[k][2] - change));
    }
}

/* A site lies in or near its molecule's cube, and is excluded from its atoms. */
static void add_site(struct cook *cook, int32_t site, int32_t first, enum site_kinds kind)
{
    erg_model *model = cook->made.model;
    double w = draw(cook, 0.25, 0.35);
    if (kind == PAIR_SITES)
        add_row(model, ERG_PAIR_SITES, ATOMS(site, first + 2, first), VALUES(w, 1 - w));
    else if (kind == AVERAGE_SITES)
        add_row(model, ERG_AVERAGE_SITES, ATOMS(site, first + 1, first, first + 2), VALUES(0.6 - w, w, 0.4));
    else if (kind == OUT_OF_PLANE_SITES)
        add_drawn(cook, ERG_OUT_OF_PLANE_SITES, ATOMS(site, first, first + 1, first + 3),
                  BOUNDS(0.3, 0.6, 0.3, 0.6, 0.5, 1.5));
    else
        add_local_site(cook, site, first);
    for (int32_t atom = first; !cook->recipe->no_nonbonded && atom < first + CHAIN; atom++)
        exclude(cook, site, atom);
}

static void add_sites(struct cook *cook)
{
    unsigned kind = LOCAL_SITES;
    for (size_t site = cook->recipe->atoms; site < cook->made.atoms; site++) {
        do
            kind = kind == LOCAL_SITES ? PAIR_SITES : 2 * kind;
        while (!(kind & cook->recipe->sites));
        add_atom(cook, site);
        add_site(cook, (int32_t)site, (int32_t)(site - cook->recipe->atoms) * CHAIN, kind);
    }
}

static void add_maps(struct cook *cook)
{
    for (size_t map = 0; map < ERG_COUNT(map_sizes); map++) {
        add_row(cook->made.model, ERG_CMAP_SIZES, NULL, &map_sizes[map]);
        for (int point = 0; point < map_sizes[map] * map_sizes[map]; point++)
            add_drawn(cook, ERG_CMAP_ENERGIES, NULL, BOUNDS(-10, 10));
    }
}

static void add_lj_pairs(struct cook *cook, size_t types)
{
    double *pairs = allocate(3 * types * types, sizeof(double));
    for (size_t i = 0; i < types; i++)
        for (size_t j = 0; j <= i; j++) {
            double sigma6 = pow(draw(cook, 0.2, 0.3) * cook->size, 6),
                   well = (i + j) % 5 == 3 ? 0 : draw(cook, 0.4, 3.6);
            const double row[3] = { well * sigma6 * sigma6, well * sigma6, cook->recipe->r4 ? draw(cook, 0, 0.01) : 0 };
            for (size_t k = 0; k < 3; k++)
                pairs[3 * (i * types + j) + k] = pairs[3 * (j * types + i) + k] = row[k];
        }
    assert_ok(erg_model_add(cook->made.model, ERG_LJ_PAIRS, types * types, NULL, pairs, 0));
}

static void set_solvent(struct cook *cook)
{
    const struct recipe *recipe = cook->recipe;
    set(cook, ERG_SOLUTE_DIELECTRIC, draw(cook, 1, 4));
    set(cook, ERG_SOLVENT_DIELECTRIC, draw(cook, 20, 80));
    set(cook, ERG_SURFACE_TENSION, draw(cook, 1, 4));
    set(cook, ERG_GB_FORM, recipe->gb_form);
    set(cook, ERG_GB_KAPPA, recipe->salt ? draw(cook, 0.5, 3) : 0);
    if (!recipe->necks)
        return;
    set(cook, ERG_GB_OFFSET, draw(cook, 0.01, 0.03));
    set(cook, ERG_GB_NECK_SCALE, draw(cook, 0.3, 0.9));
    set(cook, ERG_GB_NECK_CUT, draw(cook, 0.6, 0.7));
    for (size_t row = 0; row < NECK_CLASSES * NECK_CLASSES; row++)
        add_drawn(cook, ERG_GB_NECKS, NULL, BOUNDS(0.25, 0.4, 0.05, 0.4));
}

static void set_mesh(struct cook *cook, enum erg_setting alpha, const int32_t size[3])
{
    set(cook, alpha, size[0] ? draw(cook, 2.2, 3) / cook->cutoff : 0);
    for (int v = 0; v < 3; v++)
        set(cook, alpha + 1 + v, size[v]);
}

static void set_method(struct cook *cook)
{
    const struct recipe *recipe = cook->recipe;
    set(cook, ERG_METHOD, recipe->method);
    set(cook, ERG_CUTOFF, cook->cutoff);
    set(cook, ERG_SWITCH, recipe->switched ? draw(cook, 0.35, 0.9) * cook->cutoff : -1);
    set(cook, ERG_DISPERSION_CORRECTION, !recipe->no_dispersion);
    set(cook, ERG_RF_DIELECTRIC, draw(cook, 1, 80));
    set_mesh(cook, ERG_PME_ALPHA, recipe->mesh);
    set_mesh(cook, ERG_LJPME_ALPHA, recipe->dispersion_mesh);
}

void make_model(struct cook *cook)
{
    const struct recipe *recipe = cook->recipe;
    set_method(cook);
    set_solvent(cook);
    if (recipe->cmaps)
        add_maps(cook);
    if (recipe->lj_types)
        add_lj_pairs(cook, recipe->lj_types);
    for (size_t atom = 0; atom < recipe->atoms; atom++) {
        add_atom(cook, atom);
        if (!recipe->no_bonded)
            add_chain_rows(cook, (int32_t)atom);
        add_charmm_rows(cook, (int32_t)atom);
        if (recipe->far_exclusions)
            add_far_exclusions(cook, atom);
    }
    add_sites(cook);
}
