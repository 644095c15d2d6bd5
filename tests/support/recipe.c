/* Random frames, for the random models of recipe_model.c. */
#include "tests/support/recipe.h"

#include "tests/support/oracle.h"

#include <string.h>

#define JITTER 0.125 /* of the spacing */
#define CUTOFF 0.9
#define MIN_POINTS 6
#define MIN_BOX_IN_CUTOFFS 2.001
#define MAX_ATTEMPTS 50

static void choose_places(struct cook *cook)
{
    const struct recipe *recipe = cook->recipe;
    size_t even = MIN_POINTS, count = 1;
    while (even * even * even < recipe->atoms)
        even += 2;
    cook->side = recipe->points[0] && recipe->no_bonded ? 1 : 2;
    for (size_t v = 0; v < 3; v++) {
        cook->points[v] = recipe->points[v] ? recipe->points[v] : even;
        count *= cook->points[v] / cook->side;
    }
    require(count * cook->side * cook->side * cook->side >= recipe->atoms);
    cook->places = random_order(&cook->seed, count);
}

static void rotate(double box[9], size_t axis, double angle)
{
    for (size_t v = 0; v < 9; v += 3) {
        double *x = &box[v + (axis + 1) % 3], *y = &box[v + (axis + 2) % 3], old_x = *x;
        *x = cos(angle) * old_x - sin(angle) * *y;
        *y = sin(angle) * old_x + cos(angle) * *y;
    }
}

static double draw_tilt(struct cook *cook)
{
    if (cook->recipe->skewed)
        return copysign(0.499, draw(cook, -1, 1));
    return cook->recipe->triclinic ? draw(cook, -0.45, 0.45) : 0;
}

/* The vectors that the lattice spans, in reduced form before they are turned. */
static void make_lattice(struct cook *cook, double lattice[9])
{
    const struct recipe *recipe = cook->recipe;
    for (size_t v = 0; v < 3; v++) {
        lattice[4 * v] = cook->spacing * (double)cook->points[v] * (recipe->exact ? 1 : draw(cook, 1, 1.05));
        for (size_t k = 0; k < v; k++)
            lattice[3 * v + k] = fmin(lattice[4 * v], lattice[4 * k]) * draw_tilt(cook);
    }
    for (size_t k = 6; k < 9 && recipe->left_handed; k++)
        lattice[k] = -lattice[k];
    for (size_t axis = 0; axis < 3 && recipe->rotated; axis++)
        rotate(lattice, axis, draw(cook, -M_PI, M_PI));
}

/* A vector that is too short for the cutoff grows, and leaves empty space beside the lattice. */
static void make_box(const struct cook *cook, const double lattice[9], double box[9])
{
    double scale = cook->recipe->box_scale != 0 ? cook->recipe->box_scale : 1;
    double least = MIN_BOX_IN_CUTOFFS * fmax(cook->cutoff, cook->custom_cutoff);
    for (size_t n = 0, v = 0; n < 9; v = ++n / 3)
        box[n] = lattice[n] * fmax(scale, least / (cook->spacing * (double)cook->points[v]));
}

/* The lattice is centred on the origin, so that molecules lie across the faces of the box. */
static void place_atom(struct cook *cook, size_t atom, const double lattice[9], double position[3])
{
    const struct recipe *recipe = cook->recipe;
    size_t side = cook->side, chain = side * side * side, molecule = atom / chain, cube = cook->places[molecule];
    size_t corner = (atom % chain) ^ (atom % chain / 2), clump = molecule % (recipe->clumps ? recipe->clumps : 2);
    double jitter = recipe->exact ? 0 : JITTER * cook->spacing;
    for (size_t k = 0; k < 3; k++)
        position[k] = recipe->offset + draw(cook, -jitter, jitter) + (clump >> k & 1 ? recipe->gap : 0);
    for (size_t v = 0; v < 3; v++) {
        size_t cubes = cook->points[v] / side, point = side * (cube % cubes) + (corner >> v & 1);
        cube /= cubes;
        for (size_t k = 0; k < 3; k++)
            position[k] += ((double)point / (double)cook->points[v] - 0.5) * lattice[3 * v + k];
    }
}

struct edges {
    const struct cook *cook;
    bool *unsettled, any; /* by atom */
    double cutoff;
};

/* A site moves with the first atom of its molecule, which is one of its parents. */
static void note_edge(void *context, const struct pair *pair)
{
    struct edges *edges = context;
    size_t atoms = edges->cook->recipe->atoms;
    if (pair->r > edges->cutoff - CUTOFF_EDGE)
        edges->any = edges->unsettled[pair->j < atoms ? pair->j : (pair->j - atoms) * CHAIN] = true;
}

static void make_frame(struct cook *cook, size_t frame)
{
    const struct recipe *recipe = cook->recipe;
    double lattice[9] = { 0 }, *box = case_box(&cook->made, frame);
    make_lattice(cook, lattice);
    if (box)
        make_box(cook, lattice, box);
    struct oracle placer = { cook->made.model,
                             .space = { cook->made.atoms, (double(*)[3])case_positions(&cook->made, frame), box } };
    struct edges edges = { cook, memset(allocate(recipe->atoms, sizeof(bool)), true, recipe->atoms), true, 0 };
    const size_t cutoffs = recipe->method == ERG_NO_CUTOFF ? 0 : recipe->custom_cutoff != 0 ? 2 : 1;
    for (int attempt = 0; edges.any; attempt++) {
        require(attempt < MAX_ATTEMPTS);
        for (size_t atom = 0; atom < recipe->atoms; edges.unsettled[atom++] = false)
            if (edges.unsettled[atom])
                place_atom(cook, atom, lattice, placer.space.positions[atom]);
        place_sites(&placer);
        edges.any = false;
        for (size_t k = 0; k < cutoffs; k++) {
            edges.cutoff = k ? cook->custom_cutoff : cook->cutoff;
            each_pair(&placer.space, edges.cutoff + CUTOFF_EDGE, note_edge, &edges);
        }
    }
}

/* An Ewald method chooses its mesh from the model's box. */
static void set_model_box(const struct cook *cook)
{
    double box[9], scale = cook->recipe->model_box_scale;
    if (scale == 0 && cook->recipe->method < ERG_EWALD)
        return;
    for (size_t n = 0; n < 9; n++)
        box[n] = cook->made.boxes[n] * (scale != 0 ? scale : 1);
    assert_ok(erg_model_set_box(cook->made.model, box));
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
    double spacing = recipe->spacing != 0 ? recipe->spacing : 1;
    struct cook cook = {
        .recipe = recipe,
        .made = case_blank(recipe->atoms + (recipe->sites ? recipe->atoms / CHAIN : 0), frames),
        .seed = seed,
        .cutoff = recipe->cutoff != 0 ? recipe->cutoff : CUTOFF,
        .spacing = spacing * SPACING,
        .size = fmin(spacing, 1),
    };
    if (recipe->method >= ERG_CUTOFF_PERIODIC)
        cook.made.boxes = allocate(frames * 9, sizeof(double));
    cook.custom_cutoff = recipe->custom_cutoff != 0 ? recipe->custom_cutoff : cook.cutoff;
    make_model(&cook);
    if (recipe->customs)
        add_custom_forces(&cook);
    choose_places(&cook);
    for (size_t frame = 0; frame < frames; frame++)
        make_frame(&cook, frame);
    if (cook.made.boxes)
        set_model_box(&cook);
    if (recipe->shuffled)
        case_shuffle(&cook.made, seed);
    return cook.made;
}

uint64_t seed_of(const struct recipe *recipe)
{
    uint64_t seed = 0;
    for (const char *letter = recipe->name; *letter; letter++)
        seed = 31 * seed + (unsigned char)*letter;
    return seed;
}
