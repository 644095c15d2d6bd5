/* The validator, and all that trusts it. An input is a list of edits to a sample or an empty model. Those that the
 * validator refuses are undone, so each input ends in a valid model, which is planned and evaluated. */
#include "kernels/gpu/kernel.h"
#include "protocol/variables.h"
#include "tests/fuzz/rig.h"

#include <math.h>
#include <string.h>

#define MOST_EDITS 24
#define MOST_ATOMS 4000 /* enough for the GPU to search */
#define MOST_ROWS 8000
#define MOST_WAVES 100000
#define MOST_WORK 5e6
#define MOST_SCRATCH_BYTES (256 << 20)

static const struct erg_grain h100_grain = {
    .warps = 132 * ERG_GPU_THREADS / ERG_BLOCK,
    .tile_atoms = 3000,
    .kept_tile_atoms = 3000,
    .search_work = 20000000,
    .cluster_work = 1800,
    .item_bytes = 8192,
    .item_work = 1300000,
    .piece_work = 30000,
    .piece_lines = 16,
    .worker_bytes = ERG_GPU_STASH_BYTES + (96 << 10),
};

static void *resized(void *items, size_t bytes)
{
    insist(items = realloc(items, bytes ? bytes : 1));
    return items;
}

/* The edits write straight into the model, as erg__model_add() would check them first. */
static void resize(struct erg_rows *rows, const struct erg_table_shape *shape, size_t count)
{
    rows->values = resized(rows->values, count * shape->values * sizeof(double));
    rows->atoms = shape->atoms ? resized(rows->atoms, count * shape->atoms * sizeof(int32_t)) : NULL;
    rows->periodic = shape->bonded ? resized(rows->periodic, count) : NULL;
    rows->count = rows->capacity = count;
}

/* Keeps some rows, and adds others with equal values, whose atoms move on by a stride. */
static void refill(erg_model *model, enum erg_table table, struct choices *choices)
{
    const struct erg_table_shape *shape = &erg__tables[table];
    struct erg_rows *rows = &model->tables[table];
    const size_t counts[] = { 0, rows->count + 1, model->atoms, model->atoms, choose(choices, MOST_ROWS), 1, 9 };
    size_t count = counts[choose(choices, ERG_COUNT(counts))], kept = choose(choices, 2) ? rows->count : 0;
    size_t first = choose(choices, model->atoms), stride = choose(choices, 4), gap = 1 + choose(choices, 40);
    resize(rows, shape, count);
    for (size_t k = kept * shape->values; k < count * shape->values; k++)
        rows->values[k] = k < (kept + 1) * shape->values ? choose_number(choices) : rows->values[k - shape->values];
    for (size_t k = kept * shape->atoms; rows->atoms && k < count * shape->atoms; k++)
        rows->atoms[k] = (int32_t)((first + k / shape->atoms * stride + k % shape->atoms * gap) % model->atoms);
    if (rows->periodic && count > kept)
        memset(rows->periodic + kept, choose(choices, 4) == 1, count - kept);
}

static void edit_rows(erg_model *model, enum erg_table table, struct choices *choices)
{
    const struct erg_table_shape *shape = &erg__tables[table];
    struct erg_rows *rows = &model->tables[table];
    size_t row = choose(choices, rows->count), column = choose(choices, 8), what = choose(choices, 4);
    if (what == 0 && shape->atoms) {
        rows->atoms[row * shape->atoms + column % shape->atoms] = (int32_t)choose(choices, model->atoms + 2) - 1;
    } else if (what == 1 && shape->bonded) {
        rows->periodic[row] ^= 1;
    } else {
        double value = choose_number(choices);
        for (size_t end = what == 2 ? rows->count : row + 1; row < end; row++)
            rows->values[row * shape->values + column % shape->values] = value;
    }
}

/* Any of these may be refused, which leaves the model as it was. */
static void edit_variables(erg_model *model, struct choices *choices)
{
    const size_t what = choose(choices, 8);
    const double parameter = (double)choose(choices, model->parameter_count + 1), value = choose_number(choices);
    const char name[] = { 'g', (char)('a' + model->parameter_count % 26), 0 };
    const int32_t atom = (int32_t)choose(choices, model->atoms);
    if (what <= 1)
        (void)erg__model_add_parameter(model, name, value);
    else if (what == 2)
        (void)erg__model_add(model, ERG_ATOM_OFFSETS, 1, &atom, (double[]){ parameter, value, 0.1, 0.5 }, 0);
    else if (what == 3)
        (void)erg__model_add(model, ERG_EXCEPTION_OFFSETS, 1, NULL, (double[]){ atom, parameter, 0.5, 0.1, value }, 0);
    else
        (void)add_chosen_custom(model, choices);
}

static void edit(erg_model *model, struct choices *choices)
{
    enum erg_table table = choose(choices, ERG_TABLE_COUNT);
    size_t what = choose(choices, 12);
    if (what >= 8) {
        edit_variables(model, choices);
    } else if (what == 0) {
        model->settings[ERG_METHOD] = (double)choose(choices, ERG_LJPME + 2);
    } else if (what <= 2) {
        double *setting = &model->settings[choose(choices, ERG_SETTING_COUNT)];
        *setting = choose_number(choices);
    } else if (what == 3) {
        double *component = &model->box[choose(choices, 9)];
        *component = choose_number(choices);
    } else if (what == 4 || !model->tables[table].count) {
        refill(model, table, choices);
    } else {
        edit_rows(model, table, choices);
    }
}

/* Takes the model. A few edits may go together, since some tables are valid only with others. */
static erg_model *edited(erg_model *model, struct choices *choices)
{
    for (int edits = 0; choices->size && edits < MOST_EDITS;) {
        erg_model *trial;
        insist(erg__model_copy(&trial, model) == 0);
        for (size_t together = choose(choices, 4) ? 1 : 2 + choose(choices, 3); together--; edits++)
            edit(trial, choices);
        bool valid = erg__model_validate(trial) == 0;
        erg__model_free(valid ? model : trial);
        model = valid ? trial : model;
    }
    return model;
}

static erg_model *start_model(const struct sample *sample, struct choices *choices)
{
    erg_model *model;
    if (sample) {
        insist(erg__model_copy(&model, sample->model) == 0);
        return model;
    }
    insist(erg__model_create(&model, 1 + choose(choices, choose(choices, 8) == 1 ? MOST_ATOMS : 200)) == 0);
    model->box[0] = model->box[4] = model->box[8] = 4;
    for (size_t atom = 0; atom < model->atoms; atom++)
        insist(erg__model_add(model, ERG_NONBONDED, 1, NULL, (double[]){ atom % 2 ? 0.5 : -0.5, 0.2, 0.5 }, 0) == 0);
    return model;
}

/* Without a sample, atoms are strewn through a cube by an additive recurrence. */
static double *make_positions(const struct sample *sample, size_t atoms, double scale)
{
    static const double steps[3] = { 0.8191725134, 0.6710436067, 0.5497004779 };
    double *positions = resized(NULL, atoms * sizeof(double[3]));
    for (size_t atom = 0, n = 0; n < 3 * atoms; atom = ++n / 3)
        positions[n] = scale * (sample ? sample->positions[n] : 4 * fmod((double)atom * steps[n % 3], 1));
    return positions;
}

/* Whatever the model, an answer is finite or has a status, and the outputs asked for change neither. */
static void check_answers(const struct rig_lane *lane, const double *positions, const erg_model *model)
{
    const size_t atoms = model->atoms;
    double *terms = resized(NULL, erg__model_term_count(model) * sizeof(double));
    double *derivatives = resized(NULL, model->parameter_count * sizeof(double));
    double energies[3], virial[9], *forces = resized(NULL, atoms * sizeof(double[3]));
    int32_t statuses[3];
    const struct erg_request requests[] = {
        { 1, positions, NULL, energies, statuses, terms, forces, virial, .derivatives = derivatives },
        { 1, positions, NULL, energies + 1, statuses + 1, .forces = forces },
        { 1, positions, NULL, energies + 2, statuses + 2, .forces = NULL },
    };
    for (size_t k = 0; k < ERG_COUNT(requests); k++) {
        int error = rig_evaluate(lane, &requests[k]);
        /* The defaults may take a row with offsets out of range, or make a long-range correction diverge. */
        if (error == ERG_E_BOX || (error < 0 && error != ERG_E_DAEMON && k == 0 && erg__has_variables(model)))
            break;
        insist(error >= 0 && statuses[k] == statuses[0] && memcmp(energies + k, energies, sizeof(double)) == 0);
        insist(statuses[k] != ERG_OK || isfinite(energies[k]));
        for (size_t n = 0; statuses[k] == ERG_OK && n < 3 * atoms; n++)
            insist(isfinite(forces[n]));
    }
    free(forces);
    free(derivatives);
    free(terms);
}

/* With variables it is the caller that works out the long-range terms, and so may refuse them. */
static bool caller_refuses(const erg_model *model)
{
    struct erg_caller *caller;
    if (!erg__has_variables(model))
        return false;
    if (erg__caller_create(&caller, model, ERG_MIXED) < 0)
        return true;
    erg__caller_free(caller);
    return false;
}

static void evaluate(const erg_model *model, const double *positions, enum erg_precision precision)
{
    struct erg_program *program;
    if (erg__program_load(&program, rig_engine(), model) < 0)
        return;
    if (program->work[1] < MOST_WORK && program->scratch_bytes < MOST_SCRATCH_BYTES && !caller_refuses(model)) {
        struct rig_lane lane;
        rig_open(&lane, program, model, precision);
        check_answers(&lane, positions, model);
        rig_close(&lane);
    }
    erg__program_free(program);
}

static bool is_slow_to_plan(const erg_model *model)
{
    if (model->settings[ERG_METHOD] != ERG_EWALD || !erg__model_has_pairs(model))
        return false;
    struct erg_mesh_choice waves = erg__model_mesh(model, false);
    return waves.size[0] * waves.size[1] * waves.size[2] > MOST_WAVES;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct choices choices = { data, size };
    size_t index = choose(&choices, SAMPLES + 4);
    const struct sample *sample = index < SAMPLES ? sample_at(index) : NULL;
    enum erg_precision precision = choose(&choices, 2);
    double scale = choose(&choices, 8) == 1 ? choose_number(&choices) : 1;
    erg_model *model = edited(start_model(sample, &choices), &choices);
    if (!is_slow_to_plan(model)) {
        struct erg_planned planned;
        if (erg__plan(&planned, model, h100_grain) == 0)
            free(planned.tables);
        double *positions = make_positions(sample, model->atoms, scale);
        evaluate(model, positions, precision);
        free(positions);
    }
    erg__model_free(model);
    return 0;
}
