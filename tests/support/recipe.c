/* Random models and frames, made through the builder API. */
#include "tests/support/physics.h"

#include <math.h>

#define CHAIN 8      /* atoms a molecule, on the corners of a cube */
#define SPACING 0.32 /* nm between lattice points */
#define JITTER 0.04
#define CUTOFF 0.9
#define EDGE 2e-6 /* within half of this of the cutoff, a pair may count either way */
#define MIN_CUBES 3
#define MAX_VALUES 6 /* in a row */
#define BOUNDS(...) ((const double[2 *MAX_VALUES]){ __VA_ARGS__ })

struct cook {
    const struct recipe *recipe;
    struct test_case made;
    uint64_t seed;
    size_t cubes;   /* along each box vector */
    size_t *places; /* by molecule: its cube */
};

static double draw(struct cook *cook, double low, double high)
{
    return random_between(&cook->seed, low, high);
}

/* A table's row of random values, each between its own two bounds. */
static void add_drawn(struct cook *cook, enum erg_table table, const int32_t *atoms, const double *bounds)
{
    double values[MAX_VALUES];
    for (size_t k = 0; k < MAX_VALUES; k++)
        values[k] = draw(cook, bounds[2 * k], bounds[2 * k + 1]);
    if (table == ERG_TORSIONS)
        values[0] = floor(values[0]);
    unsigned flags = erg__tables[table].bonded && cook->recipe->flagged_periodic ? ERG_PERIODIC : 0;
    assert_ok(erg_model_add(cook->made.model, table, 1, atoms, values, flags));
}

static void add_atom(struct cook *cook, size_t atom)
{
    const struct recipe *recipe = cook->recipe;
    erg_model *model = cook->made.model;
    double charge = atom % 7 == 5 ? 0 : draw(cook, -0.6, 0.6), epsilon = atom % 5 == 3 ? 0 : draw(cook, 0.1, 0.9);
    if (!recipe->no_nonbonded)
        add_drawn(cook, ERG_NONBONDED, NULL, BOUNDS(charge, charge, 0.2, 0.3, epsilon, epsilon));
    if (!recipe->gb)
        return;
    if (recipe->gb_own_charges)
        charge = draw(cook, -0.6, 0.6);
    if (recipe->gb_buried && atom % CHAIN == 2)
        add_row(model, ERG_GB, NULL, VALUES(charge, draw(cook, 0.55, 0.65), 1));
    else
        add_drawn(cook, ERG_GB, NULL, BOUNDS(charge, charge, 0.1, 0.2, 0.7, 0.9));
}

/* The rows that end at `last`. Bonds are chemical by their exceptions, or where there are none by a constraint. */
static void add_chain_rows(struct cook *cook, int32_t last)
{
    erg_model *model = cook->made.model;
    int32_t behind = last % CHAIN;
    const int32_t atoms[] = { last, last - 1, last - 2, last - 3 };
    bool pairs = !cook->recipe->no_nonbonded;
    if (behind >= 1)
        add_drawn(cook, ERG_BONDS, atoms, BOUNDS(0.28, 0.36, 1e3, 4e3));
    if (behind >= 1 && !pairs)
        add_row(model, ERG_CONSTRAINTS, atoms, VALUES(SPACING));
    if (behind >= 2)
        add_drawn(cook, ERG_ANGLES, atoms, BOUNDS(1.4, 2.1, 20, 80));
    if (behind >= 3) {
        add_drawn(cook, ERG_TORSIONS, atoms, BOUNDS(0, 13, -M_PI, M_PI, -3, 3));
        add_drawn(cook, ERG_RB_TORSIONS, atoms, BOUNDS(-3, 3, -3, 3, -3, 3, -3, 3, -3, 3, -3, 3));
    }
    for (int32_t back = 1; pairs && back <= ERG_MIN(behind, 2); back++)
        add_row(model, ERG_EXCEPTIONS, ATOMS(last - back, last), VALUES(0, 1, 0));
    if (pairs && behind >= 3)
        add_drawn(cook, ERG_EXCEPTIONS, ATOMS(last, last - 3), BOUNDS(-0.2, 0.2, 0.2, 0.3, 0, 0.4));
}

/* Two partners, one from each half of the earlier molecules' atoms, so that no pair comes twice. */
static void add_far_exclusions(struct cook *cook, size_t atom)
{
    size_t half = atom / CHAIN * CHAIN / 2;
    for (size_t first = 0; half && first <= half; first += half) {
        int32_t partner = (int32_t)(first + random_below(&cook->seed, half));
        add_row(cook->made.model, ERG_EXCEPTIONS, ATOMS((int32_t)atom, partner), VALUES(0, 1, 0));
    }
}

static void make_model(struct cook *cook)
{
    const struct recipe *recipe = cook->recipe;
    erg_model *model = cook->made.model;
    assert_ok(erg_model_set(model, ERG_METHOD, recipe->method));
    assert_ok(erg_model_set(model, ERG_CUTOFF, CUTOFF));
    assert_ok(erg_model_set(model, ERG_SWITCH, recipe->switched ? draw(cook, 0.3, 0.8) : -1));
    assert_ok(erg_model_set(model, ERG_DISPERSION_CORRECTION, !recipe->no_dispersion));
    assert_ok(erg_model_set(model, ERG_RF_DIELECTRIC, draw(cook, 1, 80)));
    assert_ok(erg_model_set(model, ERG_SOLUTE_DIELECTRIC, draw(cook, 1, 4)));
    assert_ok(erg_model_set(model, ERG_SOLVENT_DIELECTRIC, draw(cook, 20, 80)));
    assert_ok(erg_model_set(model, ERG_SURFACE_TENSION, draw(cook, 1, 4)));
    for (size_t atom = 0; atom < recipe->atoms; atom++) {
        add_atom(cook, atom);
        if (!recipe->no_bonded)
            add_chain_rows(cook, (int32_t)atom);
        if (recipe->far_exclusions)
            add_far_exclusions(cook, atom);
    }
}

static void choose_places(struct cook *cook)
{
    cook->cubes = MIN_CUBES;
    while (cook->cubes * cook->cubes * cook->cubes * CHAIN < cook->recipe->atoms)
        cook->cubes++;
    size_t count = cook->cubes * cook->cubes * cook->cubes;
    cook->places = allocate(count, sizeof(size_t));
    for (size_t k = 0; k < count; k++) {
        size_t other = random_below(&cook->seed, k + 1);
        cook->places[k] = cook->places[other];
        cook->places[other] = k;
    }
}

static void rotate(double box[9], size_t axis, double angle)
{
    for (size_t v = 0; v < 9; v += 3) {
        double *x = &box[v + (axis + 1) % 3], *y = &box[v + (axis + 2) % 3], old_x = *x;
        *x = cos(angle) * old_x - sin(angle) * *y;
        *y = sin(angle) * old_x + cos(angle) * *y;
    }
}

static void make_box(struct cook *cook, double box[9])
{
    double width = 2 * SPACING * (double)cook->cubes;
    for (size_t v = 0; v < 3; v++) {
        box[4 * v] = width * draw(cook, 1, 1.05);
        for (size_t k = 0; k < v && cook->recipe->triclinic; k++)
            box[3 * v + k] = width * draw(cook, -0.45, 0.45);
    }
    for (size_t k = 6; k < 9 && cook->recipe->left_handed; k++)
        box[k] = -box[k];
    for (size_t axis = 0; axis < 3 && cook->recipe->rotated; axis++)
        rotate(box, axis, draw(cook, -M_PI, M_PI));
}

/* The lattice is centred on the origin, so that molecules lie across the faces of the box. */
static void place_atom(struct cook *cook, size_t atom, const double box[9], double position[3])
{
    size_t molecule = atom / CHAIN, corner = (atom % CHAIN) ^ (atom % CHAIN / 2), cube = cook->places[molecule];
    for (size_t k = 0; k < 3; k++)
        position[k] = cook->recipe->offset + draw(cook, -JITTER, JITTER);
    position[0] += molecule % 2 ? cook->recipe->gap : 0;
    for (size_t v = 0; v < 3; v++, cube /= cook->cubes) {
        size_t point = 2 * (cube % cook->cubes) + (corner >> v & 1);
        for (size_t k = 0; k < 3; k++)
            position[k] += ((double)point / (double)(2 * cook->cubes) - 0.5) * box[3 * v + k];
    }
}

static bool lies_on_an_edge(const double (*positions)[3], size_t atom, const double *box)
{
    for (size_t other = 0; other < atom; other++) {
        double d[3];
        nearest_image(box, positions[atom], positions[other], CUTOFF + EDGE, d);
        if (fabs(d[0] * d[0] + d[1] * d[1] + d[2] * d[2] - CUTOFF * CUTOFF) < 2 * CUTOFF * EDGE)
            return true;
    }
    return false;
}

static void make_frame(struct cook *cook, size_t frame)
{
    const struct recipe *recipe = cook->recipe;
    double lattice[9] = { 0 }, *box = case_box(&cook->made, frame);
    double(*positions)[3] = (double(*)[3])case_positions(&cook->made, frame);
    make_box(cook, lattice);
    for (size_t k = 0; box && k < 9; k++)
        box[k] = lattice[k] * (recipe->box_scale != 0 ? recipe->box_scale : 1);
    for (size_t atom = 0; atom < recipe->atoms; atom++)
        do
            place_atom(cook, atom, lattice, positions[atom]);
        while (recipe->method != ERG_NO_CUTOFF && lies_on_an_edge(positions, atom, box));
}

struct test_case case_blank(size_t atoms, size_t frames)
{
    struct test_case blank = { .atoms = atoms, .frames = frames };
    assert_ok(erg_model_create(&blank.model, atoms));
    blank.positions = allocate(frames * atoms * 3, sizeof(double));
    return blank;
}

struct test_case case_make(const struct recipe *recipe, size_t frames, uint64_t seed)
{
    struct cook cook = { .recipe = recipe, .made = case_blank(recipe->atoms, frames), .seed = seed };
    if (recipe->method == ERG_CUTOFF_PERIODIC)
        cook.made.boxes = allocate(frames * 9, sizeof(double));
    make_model(&cook);
    choose_places(&cook);
    for (size_t frame = 0; frame < frames; frame++)
        make_frame(&cook, frame);
    return cook.made;
}
