#include "protocol/caller_matrix.h"

#include "protocol/caller_probes.h"
#include "protocol/interrupt.h"

#include <stdlib.h>
#include <string.h>

#define GROUP_NUMBERS 16384 /* the answers kept for a group, unless one frame has more */
#define READY_WORDS 65536   /* The words of further offsets are worked out as they are sent. */
/* Probes this far from a state, in its own energy and in kJ/mol for the root of the atoms, add rounding of under half
 * the stated accuracy. */
#define SPREAD_IN_ENERGIES 16
#define SPREAD_BY_ROOT_ATOMS 400

/* Rows of numbers, no two alike. */
struct distinct {
    size_t width, count, mask;
    double *rows;
    uint32_t *buckets; /* one more than a row, or 0 */
};

struct state {
    uint32_t uniforms, offsets; /* its rows of each */
    struct erg_tail_parts constants;
    double varying_by_volume;
};

struct erg_matrix {
    struct erg_matrix *older;
    size_t last_request, count;
    double *parameters; /* as they were given */
    struct state *states;

    struct distinct uniforms, offsets; /* A row of the second is parameters, with 0 for those that have no offsets. */
    struct erg_probes probes;
    erg_words *ready; /* for the first of the probes, or with none of the offsets */
    size_t ready_count, states_a_pass, state_passes;
    double least_spread;

    /* For each frame of a group: the fixed part, each row of uniforms' part, and each probe's or row of offsets'. */
    double *kept;
    size_t kept_width, group;
};

static bool make_distinct(struct distinct *distinct, size_t most, size_t width)
{
    size_t buckets = 2;
    while (buckets < 2 * most)
        buckets *= 2;
    *distinct = (struct distinct){ .width = width, .mask = buckets - 1 };
    distinct->rows = calloc(most * width + 1, sizeof *distinct->rows);
    distinct->buckets = calloc(buckets, sizeof *distinct->buckets);
    return distinct->rows && distinct->buckets;
}

static double *row_of(const struct distinct *distinct, size_t row)
{
    return distinct->rows + row * distinct->width;
}

/* Keeps what was written after the last row, unless it is there already. Returns its place. */
static uint32_t keep_row(struct distinct *distinct)
{
    const double *row = row_of(distinct, distinct->count);
    uint64_t hash = 0;
    for (size_t k = 0; k < distinct->width; k++) {
        uint64_t bits;
        memcpy(&bits, row + k, sizeof bits);
        hash = (hash ^ bits ^ bits >> 32) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
    }
    for (;; hash++) {
        uint32_t *bucket = &distinct->buckets[hash & distinct->mask];
        if (!*bucket)
            *bucket = (uint32_t)++distinct->count;
        if (memcmp(row_of(distinct, *bucket - 1), row, distinct->width * sizeof *row) == 0)
            return *bucket - 1;
    }
}

static int read_states(struct erg_matrix *matrix, struct erg_values *values)
{
    size_t width = matrix->offsets.width;
    for (size_t k = 0; k < matrix->count; k++) {
        if (erg__check_interrupt())
            return ERG_E_CANCELLED;
        int error = erg__values_use(values, matrix->parameters + k * width, false);
        if (error)
            return ERG_FAIL(error, "state %zu: %s", k, erg__message());
        memcpy(row_of(&matrix->uniforms, matrix->uniforms.count), values->uniforms,
               matrix->uniforms.width * sizeof(double));
        double *row = row_of(&matrix->offsets, matrix->offsets.count);
        for (size_t parameter = 0; parameter < width; parameter++)
            row[parameter] = values->offsets.effects[parameter] ? values->parameters[parameter] : 0;
        matrix->states[k] = (struct state){ keep_row(&matrix->uniforms), keep_row(&matrix->offsets), values->total,
                                            values->varying_by_volume };
    }
    return 0;
}

static bool is_quadratic(const struct distinct *rows, const uint8_t *effects)
{
    for (size_t column = 0; column < rows->width; column++)
        for (size_t k = 1; effects[column] & (ERG_ON_SIGMAS | ERG_ON_ATOM_EPSILONS) && k < rows->count; k++)
            if (row_of(rows, k)[column] != rows->rows[column])
                return false;
    return true;
}

/* Parameters whose offsets cancel can put a probe far out of range. */
static int choose_probes(struct erg_matrix *matrix, struct erg_offsets *offsets)
{
    const struct distinct *rows = &matrix->offsets;
    if (!is_quadratic(rows, offsets->effects))
        return 0;
    int error = erg__probes_init(&matrix->probes, rows->rows, rows->count, rows->width);
    for (size_t k = 0; k < matrix->probes.count; k++)
        if (erg__offsets_check(offsets, matrix->probes.points + k * rows->width))
            erg__probes_fini(&matrix->probes);
    return error;
}

static bool uses_probes(const struct erg_matrix *matrix, bool exact)
{
    return matrix->probes.count && !exact;
}

static size_t offset_points(const struct erg_matrix *matrix, bool exact)
{
    return uses_probes(matrix, exact) ? matrix->probes.count : matrix->offsets.count;
}

static erg_words *find_words(const struct erg_matrix *matrix, struct erg_offsets *offsets, size_t point, bool exact,
                             erg_words *words)
{
    const double *points = uses_probes(matrix, exact) ? matrix->probes.points : matrix->offsets.rows;
    erg__offsets_apply(offsets, points + point * matrix->offsets.width);
    erg__offsets_words(offsets, words);
    return words;
}

static int plan_passes(struct erg_matrix *matrix, struct erg_values *values)
{
    size_t entries = values->offsets.entries;
    matrix->states_a_pass = values->at.a_state ? values->at.states : 0;
    matrix->state_passes = values->at.a_state ? ERG_CEIL_DIV(matrix->uniforms.count, matrix->states_a_pass) : 1;
    matrix->least_spread = SPREAD_BY_ROOT_ATOMS * sqrt((double)values->model->atoms);
    matrix->kept_width = 1 + matrix->uniforms.count + matrix->offsets.count;
    matrix->group = ERG_MAX(GROUP_NUMBERS / matrix->kept_width, 1);
    matrix->kept = calloc(matrix->group * matrix->kept_width, sizeof *matrix->kept);
    matrix->ready_count = ERG_MIN(offset_points(matrix, false), READY_WORDS / (ERG_ATOM_WORDS * entries + 1));
    matrix->ready = calloc(matrix->ready_count * entries + 1, sizeof *matrix->ready);
    if (!matrix->kept || !matrix->ready)
        return ERG_NO_MEMORY();
    for (size_t point = 0; point < matrix->ready_count; point++)
        find_words(matrix, &values->offsets, point, false, matrix->ready + point * entries);
    return 0;
}

static int prepare(struct erg_matrix *matrix, struct erg_values *values, const double *parameters)
{
    size_t width = values->model->parameter_count;
    matrix->parameters = calloc(matrix->count * width + 1, sizeof *parameters);
    matrix->states = calloc(matrix->count, sizeof *matrix->states);
    if (!matrix->parameters || !matrix->states || !make_distinct(&matrix->offsets, matrix->count, width) ||
        !make_distinct(&matrix->uniforms, matrix->count, values->at.a_state))
        return ERG_NO_MEMORY();
    if (width)
        memcpy(matrix->parameters, parameters, matrix->count * width * sizeof *parameters);
    int error;
    if ((error = read_states(matrix, values)) || (error = choose_probes(matrix, &values->offsets)))
        return error;
    return plan_passes(matrix, values);
}

void erg__matrix_free(struct erg_matrix **list)
{
    for (struct erg_matrix *matrix; (matrix = *list);) {
        *list = matrix->older;
        erg__probes_fini(&matrix->probes);
        void *const owned[] = {
            matrix->parameters,   matrix->states, matrix->uniforms.rows, matrix->uniforms.buckets,
            matrix->offsets.rows, matrix->ready,  matrix->kept,          matrix->offsets.buckets,
        };
        for (size_t k = 0; k < ERG_COUNT(owned); k++)
            free(owned[k]);
        free(matrix);
    }
}

static bool has_states(const struct erg_matrix *matrix, size_t states, const double *parameters)
{
    size_t bytes = matrix->count * matrix->offsets.width * sizeof *parameters;
    return matrix->count == states && (!bytes || memcmp(matrix->parameters, parameters, bytes) == 0);
}

static int add_matrix(struct erg_matrix **list, struct erg_values *values, size_t states, const double *parameters)
{
    size_t most = ERG_MAX_STATE_NUMBERS / (1 + values->model->parameter_count + values->at.a_state);
    if (states > most)
        return ERG_FAIL(ERG_E_LIMIT, "%zu states are past the limit of %zu for this model", states, most);
    struct erg_matrix *made = calloc(1, sizeof *made);
    if (!made)
        return ERG_NO_MEMORY();
    made->count = states;
    int error = prepare(made, values, parameters);
    if (error) {
        erg__matrix_free(&made);
        return error;
    }
    made->older = *list;
    *list = made;
    return 0;
}

int erg__matrix_get(struct erg_matrix **list, struct erg_values *values, size_t states, const double *parameters,
                    size_t request, size_t oldest)
{
    int error = *list && has_states(*list, states, parameters) ? 0 : add_matrix(list, values, states, parameters);
    if (error)
        return error;
    (*list)->last_request = request;
    while (*list && (*list)->last_request >= oldest)
        list = &(*list)->older;
    erg__matrix_free(list);
    return 0;
}

size_t erg__matrix_group(const struct erg_matrix *matrix)
{
    return matrix->group;
}

/* The passes for uniforms come first. Offsets that no state changes join the first, and need none of their own. */
size_t erg__matrix_passes(const struct erg_matrix *matrix, bool exact)
{
    return matrix->state_passes + (matrix->offsets.count > 1 ? offset_points(matrix, exact) : 0);
}

static size_t states_in(const struct erg_matrix *matrix, size_t pass)
{
    size_t left = pass < matrix->state_passes ? matrix->uniforms.count - pass * matrix->states_a_pass : 0;
    return ERG_MIN(left, matrix->states_a_pass);
}

struct erg_wish erg__matrix_wish(const struct erg_matrix *matrix, struct erg_values *values, size_t pass, bool exact)
{
    size_t states = states_in(matrix, pass), point = pass < matrix->state_passes ? 0 : pass - matrix->state_passes;
    bool with_offsets = matrix->offsets.count > 1 ? pass >= matrix->state_passes : pass == 0;
    return (struct erg_wish){
        .parts = (pass ? 0 : ERG_FIXED_PART) | (with_offsets ? ERG_OFFSET_PART : 0) | (states ? ERG_STATES_PART : 0),
        .extras = states,
        .states = states,
        .uniforms = states ? row_of(&matrix->uniforms, pass * matrix->states_a_pass) : NULL,
        .words = point < matrix->ready_count && !exact
                     ? matrix->ready + point * values->offsets.entries
                     : find_words(matrix, &values->offsets, point, exact, values->other_words),
    };
}

void erg__matrix_keep(struct erg_matrix *matrix, size_t frame, size_t pass, double energy, const double *extras)
{
    double *fixed = matrix->kept + frame * matrix->kept_width, *of_uniforms = fixed + 1;
    if (pass >= matrix->state_passes)
        of_uniforms[matrix->uniforms.count + pass - matrix->state_passes] = energy;
    else
        *fixed = pass ? *fixed + energy : energy;
    for (size_t k = 0; k < states_in(matrix, pass); k++)
        of_uniforms[pass * matrix->states_a_pass + k] = extras[k];
}

/* Adds the offsets' part to a state's energy, or gives NaN if the probes' rounding could spoil it. */
static double add_from_probes(const struct erg_matrix *matrix, size_t row, const double *probed, double energy)
{
    const double *weights = matrix->probes.weights + row * matrix->probes.count;
    double part = 0, spread = 0;
    for (size_t k = 0; k < matrix->probes.count; k++)
        part += weights[k] * probed[k];
    for (size_t k = 0; k < matrix->probes.count; k++)
        spread += fabs(weights[k] * (probed[k] - part));
    energy += part;
    bool sound = fabs(part) < ERG_CLASH_ENERGY && spread <= SPREAD_IN_ENERGIES * fabs(energy) + matrix->least_spread;
    return sound ? energy : NAN;
}

bool erg__matrix_add_up(const struct erg_matrix *matrix, size_t frame, bool exact, double inverse_volume,
                        double *energies)
{
    const double *fixed = matrix->kept + frame * matrix->kept_width, *of_uniforms = fixed + 1;
    const double *of_offsets = of_uniforms + matrix->uniforms.count;
    for (size_t k = 0; k < matrix->count; k++) {
        const struct state *state = &matrix->states[k];
        double energy = *fixed + of_uniforms[state->uniforms] + erg__constant_energy(state->constants, inverse_volume);
        if (!uses_probes(matrix, exact))
            energy += of_offsets[state->offsets];
        else if (isfinite(energy) && isnan(energy = add_from_probes(matrix, state->offsets, of_offsets, energy)))
            return false;
        energies[k] = isfinite(energy) ? energy : INFINITY;
    }
    return true;
}

double erg__matrix_varying_part(const struct erg_matrix *matrix, size_t frame, size_t state, double inverse_volume)
{
    const double *of_uniforms = matrix->kept + frame * matrix->kept_width + 1;
    return of_uniforms[matrix->states[state].uniforms] + matrix->states[state].varying_by_volume * inverse_volume;
}
