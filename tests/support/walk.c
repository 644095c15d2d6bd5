#include "tests/support/walk.h"

#include "tests/support/oracle.h"

#include <string.h>

#define STRIDE_NM 0.012
#define JITTER_NM 0.002
#define MOST_STRAIN 0.004
#define SCATTERED 7
#define MANY 100
#define MAX_ATTEMPTS 100

static struct scene scene_copy(const struct walk *walk, const struct scene *scene)
{
    struct scene copy = *scene;
    copy.positions = copy_of(scene->positions, walk->input.atoms * sizeof *scene->positions);
    copy.present = copy_of(scene->present, walk->molecules);
    return copy;
}

static struct space space_of(const struct walk *walk, const struct scene *scene)
{
    return (struct space){ walk->input.atoms, scene->positions,
                           erg_model_is_periodic(walk->input.model) ? scene->box : NULL };
}

static void put_sites_in_place(const struct walk *walk, const struct scene *scene)
{
    struct oracle placer = { walk->input.model, .space = space_of(walk, scene) };
    place_sites(&placer);
}

struct walk walk_start(const struct daemon *daemon, struct test_case input, enum erg_precision precision)
{
    struct walk walk = { input, precision, daemon_open(daemon, input.model, precision),
                         daemon_open(daemon, input.model, ERG_DOUBLE), .seed = input.atoms };
    walk.molecule_of = allocate(input.atoms, sizeof *walk.molecule_of);
    walk.molecules = (size_t)erg_model_molecules(input.model, walk.molecule_of);
    walk.now.positions = copy_of(input.positions, input.atoms * sizeof *walk.now.positions);
    walk.now.present = memset(allocate(walk.molecules, 1), 1, walk.molecules);
    if (erg_model_is_periodic(input.model))
        memcpy(walk.now.box, input.boxes ? input.boxes : input.model->box, sizeof walk.now.box);
    assert_int_equal(walk_set(&walk, NULL), ERG_OK);
    put_sites_in_place(&walk, &walk.now);
    return walk;
}

void walk_end(struct walk *walk)
{
    erg_close(walk->handle);
    erg_close(walk->exact);
    case_free(&walk->input);
}

int walk_set(struct walk *walk, double *energy)
{
    int status = erg_set_state(walk->handle, *walk->now.positions, walk->now.box, walk->now.present, energy);
    assert_ok(status);
    return status;
}

static size_t draw_molecule(struct walk *walk, bool present)
{
    require(memchr(walk->now.present, present, walk->molecules));
    size_t molecule;
    do
        molecule = random_below(&walk->seed, walk->molecules);
    while (walk->now.present[molecule] != present);
    return molecule;
}

/* Lists a molecule's atoms in rising order, or with SIZE_MAX up to `most` present ones in any order. */
static void move_atoms(struct walk *walk, struct step *step, size_t molecule, size_t most, const double shift[3])
{
    const size_t *order = molecule == SIZE_MAX ? random_order(&walk->seed, walk->input.atoms) : NULL;
    int32_t *atoms = allocate(most, sizeof *atoms);
    double(*positions)[3] = allocate(most, sizeof *positions);
    size_t count = 0;
    for (size_t n = 0; n < walk->input.atoms && count < most; n++) {
        size_t atom = order ? order[n] : n, own = (size_t)walk->molecule_of[atom];
        if (order ? !walk->now.present[own] : own != molecule)
            continue;
        for (size_t k = 0; k < 3; k++)
            positions[count][k] = step->after.positions[atom][k] +=
                shift[k] + random_between(&walk->seed, -JITTER_NM, JITTER_NM);
        atoms[count++] = (int32_t)atom;
    }
    step->move = (struct erg_move){ ERG_MOVE_ATOMS, count, atoms, molecule, *positions, NULL };
}

/* Each vector grows by its own factor, so a point keeps its fractions by moving along them. */
static void change_box(struct walk *walk, struct step *step, bool rigid)
{
    const size_t atoms = walk->input.atoms;
    double(*sums)[4] = allocate(walk->molecules, sizeof *sums), growth[3];
    for (size_t atom = 0; atom < atoms; atom++)
        for (size_t k = 0; k < 4; k++)
            sums[walk->molecule_of[atom]][k] += k < 3 ? walk->now.positions[atom][k] : 1;
    for (size_t v = 0; v < 3; v++)
        growth[v] = random_between(&walk->seed, 0, MOST_STRAIN);
    const struct lattice *lattice = lattice_of(walk->now.box);
    for (size_t n = 0; n < 9; n++) {
        size_t v = n / 3;
        step->after.box[n] *= 1 + growth[v];
        for (size_t atom = 0; atom < atoms; atom++) {
            const double *sum = sums[walk->molecule_of[atom]];
            double fraction =
                rigid ? DOT(lattice->inverse[v], sum) / sum[3] : DOT(lattice->inverse[v], walk->now.positions[atom]);
            step->after.positions[atom][n % 3] += fraction * growth[v] * walk->now.box[n];
        }
    }
    step->move = (struct erg_move){ ERG_MOVE_BOX, .positions = rigid ? NULL : *step->after.positions,
                                    .box = copy_of(step->after.box, sizeof step->after.box) };
}

static struct step draw_any(struct walk *walk, enum step_kind kind)
{
    const size_t atoms = walk->input.atoms;
    struct step step = { .after = scene_copy(walk, &walk->now) };
    double shift[3] = { 0 };
    for (size_t k = 0; k < 3 && kind != SCATTERED_ATOMS && kind != MANY_ATOMS; k++)
        shift[k] = random_between(&walk->seed, -STRIDE_NM, STRIDE_NM) +
                   (kind == TO_ANOTHER_IMAGE ? walk->now.box[k] - 2 * walk->now.box[6 + k] : 0);
    if (kind == BOX_WITH_MOLECULES || kind == BOX_WITH_ATOMS) {
        change_box(walk, &step, kind == BOX_WITH_MOLECULES);
    } else if (kind == DELETION) {
        step.move = (struct erg_move){ ERG_MOVE_DELETE, .molecule = draw_molecule(walk, true) };
        step.after.present[step.move.molecule] = 0;
    } else if (kind == ONE_MOLECULE || kind == TO_ANOTHER_IMAGE || kind == INSERTION) {
        move_atoms(walk, &step, draw_molecule(walk, kind != INSERTION), atoms, shift);
        step.move.kind = kind == INSERTION ? ERG_MOVE_INSERT : ERG_MOVE_ATOMS;
        step.after.present[step.move.molecule] = 1;
    } else {
        size_t most = kind == ONE_ATOM ? 1 : kind == SCATTERED_ATOMS ? SCATTERED : kind == MANY_ATOMS ? MANY : atoms;
        move_atoms(walk, &step, SIZE_MAX, most, shift);
    }
    put_sites_in_place(walk, &step.after);
    return step;
}

/* Changes of many atoms go in double precision, where nothing is on an edge, unless the model has GB. */
static bool is_on_an_edge(const struct walk *walk, const struct step *step)
{
    const erg_model *model = walk->input.model;
    const double cutoff = model->settings[ERG_CUTOFF];
    const struct space spaces[] = { space_of(walk, &walk->now), space_of(walk, &step->after) };
    bool wide =
        (step->move.kind == ERG_MOVE_BOX || step->move.count > 2 * (size_t)MANY) && !model->tables[ERG_GB].count;
    for (size_t i = 0; !wide && model->settings[ERG_METHOD] != ERG_NO_CUTOFF && i < model->atoms; i++) {
        const double *a = walk->now.positions[i], *b = step->after.positions[i];
        int32_t molecule = walk->molecule_of[i];
        if (a[0] == b[0] && a[1] == b[1] && walk->now.present[molecule] == step->after.present[molecule])
            continue;
        struct pair pair;
        for (size_t n = 0; n < 2 * model->atoms; n++)
            if (find_pair(&spaces[n % 2], i, n / 2, cutoff + CUTOFF_EDGE / 2, &pair) &&
                pair.r > cutoff - CUTOFF_EDGE / 2)
                return true;
    }
    return false;
}

struct step walk_draw(struct walk *walk, enum step_kind kind)
{
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        struct step step = draw_any(walk, kind);
        if (!is_on_an_edge(walk, &step))
            return step;
    }
    fail_test("every step of kind %d has a pair on the edge of the cutoff", kind);
}

static void keep_rows(erg_model *to, const erg_model *from, enum erg_table table, const int32_t *new_index)
{
    const struct erg_table_shape *shape = &erg__tables[table];
    const struct erg_rows *rows = &from->tables[table];
    for (size_t row = 0; row < rows->count; row++) {
        int32_t atoms[8];
        bool kept = shape->atoms || shape->lookup || new_index[row] >= 0;
        for (int k = 0; k < shape->atoms; k++)
            kept &= (atoms[k] = new_index[rows->atoms[row * shape->atoms + k]]) >= 0;
        if (kept)
            assert_ok(erg_model_add(to, table, 1, shape->atoms ? atoms : NULL, rows->values + row * shape->values,
                                    shape->bonded && rows->periodic[row] ? ERG_PERIODIC : 0));
    }
}

static struct erg_atom_set kept_of_set(struct erg_atom_set set, const int32_t *new_index)
{
    int32_t *atoms = allocate(set.count, sizeof *atoms);
    size_t count = 0;
    for (size_t k = 0; k < set.count; k++)
        if (new_index[set.atoms[k]] >= 0)
            atoms[count++] = new_index[set.atoms[k]];
    return (struct erg_atom_set){ count, atoms, set.weights };
}

/* Returns the centroids' new indices. One that has lost a member is gone, and so is a group with an empty set. */
static const int32_t *keep_sets(struct erg_custom *force, const int32_t *new_index)
{
    const size_t together = force->width ? 1 : 2;
    struct erg_atom_set *sets = allocate(force->set_count, sizeof *sets);
    int32_t *new_set = allocate(force->set_count, sizeof *new_set), count = 0;
    for (size_t first = 0; first < force->set_count; first += together) {
        bool kept = true;
        for (size_t k = 0; k < together; k++) {
            sets[count + k] = kept_of_set(force->sets[first + k], new_index);
            kept &= sets[count + k].count >= (force->width ? force->sets[first].count : 1);
        }
        new_set[first] = kept ? count : -1;
        count += kept ? (int32_t)together : 0;
    }
    force->sets = sets;
    force->set_count = (size_t)count;
    return new_set;
}

static void keep_custom(erg_model *to, const struct erg_custom *given, const int32_t *new_index)
{
    struct erg_custom force = *given;
    const int32_t *new_set = keep_sets(&force, new_index), *new_point = given->set_count ? new_set : new_index;
    int32_t *atoms = allocate(given->rows * given->width, sizeof *atoms);
    int32_t *exclusions = allocate(2 * given->exclusion_count, sizeof *exclusions);
    double *values = allocate(given->rows * given->columns, sizeof *values);
    force.rows = force.exclusion_count = 0;
    for (size_t row = 0; row < given->rows; row++) {
        bool kept = given->width || new_index[row] >= 0;
        for (size_t k = 0; k < given->width; k++)
            kept &= (atoms[force.rows * given->width + k] = new_point[given->atoms[row * given->width + k]]) >= 0;
        for (size_t k = 0; k < given->columns; k++)
            values[force.rows * given->columns + k] = given->values[row * given->columns + k];
        force.rows += kept;
    }
    for (size_t row = 0; row < given->exclusion_count; row++) {
        bool kept = true;
        for (size_t k = 0; k < 2; k++)
            kept &= (exclusions[2 * force.exclusion_count + k] = new_index[given->exclusions[2 * row + k]]) >= 0;
        force.exclusion_count += kept;
    }
    force.atoms = given->width ? atoms : NULL;
    force.values = values;
    force.exclusions = exclusions;
    if (force.set_count || !given->set_count)
        assert_ok(erg_model_add_custom(to, &force));
}

struct test_case case_keep(const struct test_case *input, const bool *kept)
{
    int32_t *new_index = allocate(input->atoms, sizeof *new_index), count = 0;
    for (size_t atom = 0; atom < input->atoms; atom++)
        new_index[atom] = kept[atom] ? count++ : -1;
    struct test_case rest = case_blank((size_t)count, 1);
    memcpy(rest.model->settings, input->model->settings, sizeof rest.model->settings);
    memcpy(rest.model->box, input->model->box, sizeof rest.model->box);
    for (size_t k = 0; k < input->model->parameter_count; k++)
        assert_ok(
            erg_model_add_parameter(rest.model, input->model->parameters[k].name, input->model->parameters[k].value));
    for (int table = 0; table < ERG_TABLE_COUNT; table++)
        keep_rows(rest.model, input->model, table, new_index);
    for (size_t k = 0; k < input->model->custom_count; k++)
        keep_custom(rest.model, &input->model->customs[k].given, new_index);
    for (size_t atom = 0; atom < input->atoms; atom++)
        if (kept[atom])
            memcpy(rest.positions + 3 * (size_t)new_index[atom], input->positions + 3 * atom, sizeof(double[3]));
    rest.boxes = input->boxes ? copy_of(input->boxes, sizeof(double[9])) : NULL;
    return rest;
}

struct known_energy walk_energy(const struct walk *walk, const struct scene *scene)
{
    struct test_case frame = { walk->input.model, walk->input.atoms, 1, *scene->positions,
                               .boxes = (double *)space_of(walk, scene).box };
    struct result result = { 0 };
    if (!memchr(scene->present, 0, walk->molecules)) {
        double *terms = allocate(erg_model_terms(frame.model), sizeof *terms);
        struct erg_request request = { 1, frame.positions, frame.boxes, &result.energy, .terms = terms };
        assert_ok(erg_evaluate(walk->exact, &request));
        for (size_t k = 0; k < erg_model_terms(frame.model); k++)
            result.terms[0] += fabs(terms[k]); /* Only their sizes count. */
    } else if (memchr(scene->present, 1, walk->molecules)) {
        bool *kept = allocate(frame.atoms, sizeof *kept);
        for (size_t atom = 0; atom < frame.atoms; atom++)
            kept[atom] = scene->present[walk->molecule_of[atom]];
        struct test_case rest = case_keep(&frame, kept);
        result = frame.model->custom_count ? result_alone(&rest, ERG_DOUBLE) : oracle(&rest, 0);
        case_free(&rest);
    }
    return (struct known_energy){ result.energy,
                                  energy_tolerance(walk->precision, size_of_terms(&result), frame.atoms) };
}

void assert_change(const struct walk *walk, double got, struct known_energy before, struct known_energy after)
{
    double want = after.energy - before.energy;
    bool has_gb = walk->input.model->tables[ERG_GB].count;
    assert_near(got, want, has_gb ? fmax(before.tolerance, after.tolerance) : difference_tolerance(want));
}

void assert_state(const struct walk *walk)
{
    struct scene got = { allocate(walk->input.atoms, sizeof *got.positions), .present = allocate(walk->molecules, 1) };
    double energy;
    assert_int_equal(erg_get_state(walk->handle, *got.positions, got.box, got.present, &energy), ERG_OK);
    assert_memory_equal(got.present, walk->now.present, walk->molecules);
    assert_same_bits(got.box, walk->now.box, 9);
    for (size_t atom = 0; atom < walk->input.atoms; atom++)
        for (size_t k = 0; k < 3 && got.present[walk->molecule_of[atom]]; k++)
            assert_near(got.positions[atom][k], walk->now.positions[atom][k], 1e-9);
    struct known_energy want = walk_energy(walk, &walk->now);
    assert_near(energy, want.energy, want.tolerance);
}

static bool can_take(const struct walk *walk, enum step_kind kind)
{
    if (kind == BOX_WITH_MOLECULES || kind == BOX_WITH_ATOMS)
        return erg_model_is_periodic(walk->input.model);
    return memchr(walk->now.present, kind != INSERTION, walk->molecules);
}

void walk_check_steps(struct walk *walk, const enum step_kind *kinds, size_t count, size_t rounds)
{
    struct known_energy before = walk_energy(walk, &walk->now);
    for (size_t n = 0; n < rounds * count; n++) {
        if (!can_take(walk, kinds[n % count]))
            continue;
        struct step step = walk_draw(walk, kinds[n % count]);
        struct known_energy after = walk_energy(walk, &step.after);
        double change;
        assert_ok(erg_trial(walk->handle, &step.move, 1, &change));
        assert_change(walk, change, before, after);
        if (random_below(&walk->seed, 3) == 0)
            continue;
        assert_ok(erg_commit(walk->handle, 0));
        walk->now = step.after;
        before = after;
    }
    assert_state(walk);
}
