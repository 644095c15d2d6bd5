#include "protocol/balance_pairs.h"

#include "protocol/compiled.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MOST_KINDS 16           /* The first so many that are met stand for all. */
#define SCRAMBLING 2654435761U  /* a prime. In this order of atoms, the common kinds are met first. */
#define MOST_WORK (1 << 16)     /* the square of the kinds, times the instructions: long code gets fewer kinds */
#define REACH_WITH_NO_CUTOFF 30 /* nm */
#define STEPS 64
#define STEP_INWARDS 0.9
#define HALVINGS 8
#define SLOPE_STEP 1e-3

/* Unlike charges attract, but the like ones around them take most of that back: more in a neutral molecule than in a
 * salt. These shares give the virials of rock salt and rigid water that balance.c has. */
static const double SCREENED[] = { [ERG_LONE] = 0.8, [ERG_CONSTRAINED] = 0.97, [ERG_BONDED] = 0.97 };

enum sides { FIRST_SETS = 1, SECOND_SETS = 2, BOTH_SIDES = 3 };

struct kind {
    const double *values;
    uint8_t ties, sides;
    double atoms, columns[ERG_SLOT_COUNT / 2];
};

struct wall {
    double steepness, distance;
};

struct survey {
    const struct erg_custom_force *force;
    double *uniforms;
    struct kind kinds[MOST_KINDS];
    size_t kind_count;
    double atoms, atoms_in_kinds;
};

static void count_atom(struct survey *survey, size_t atom, uint8_t ties, uint8_t sides, size_t most_kinds)
{
    const struct erg_custom *given = &survey->force->given;
    const double *values = given->columns ? given->values + atom * given->columns : NULL;
    const size_t bytes = given->columns * sizeof(double);
    struct kind *kind = survey->kinds, *end = kind + survey->kind_count;
    while (kind < end &&
           (kind->ties != ties || kind->sides != sides || (values && memcmp(kind->values, values, bytes) != 0)))
        kind++;
    survey->atoms++;
    if (kind == survey->kinds + most_kinds)
        return;
    if (kind == end) {
        survey->kinds[survey->kind_count++] = (struct kind){ .values = values, .ties = ties, .sides = sides };
        erg__compiled_columns(survey->force->compiled, values, kind->columns);
    }
    kind->atoms++;
    survey->atoms_in_kinds++;
}

static int find_kinds(struct survey *survey, const uint8_t *ties)
{
    const struct erg_custom *given = &survey->force->given;
    const struct erg_code code = survey->force->compiled->energy;
    const size_t most_kinds = ERG_MIN((size_t)sqrt(MOST_WORK / (code.end - code.first + 1.0)) + 1, MOST_KINDS);
    uint8_t *sides = calloc(given->rows, sizeof *sides);
    if (!sides)
        return ERG_NO_MEMORY();
    for (size_t set = 0; set < given->set_count; set++)
        for (size_t k = 0; k < given->sets[set].count; k++)
            sides[given->sets[set].atoms[k]] |= set % 2 ? SECOND_SETS : FIRST_SETS;
    for (size_t k = 0; k < given->rows; k++) {
        const size_t atom = k * SCRAMBLING % given->rows;
        if (sides[atom] || !given->set_count)
            count_atom(survey, atom, ties[atom], given->set_count ? sides[atom] : BOTH_SIDES, most_kinds);
    }
    free(sides);
    return 0;
}

static double energy_at(const struct survey *survey, const struct kind *a, const struct kind *b, double r)
{
    const struct erg_compiled *compiled = survey->force->compiled;
    if ((a->sides | b->sides) != BOTH_SIDES)
        return 0;
    double slots[ERG_SLOT_COUNT] = { r, 1 / r }, *columns = slots + compiled->input_count;
    memcpy(columns, a->columns, compiled->columns * sizeof *columns);
    memcpy(columns + compiled->columns, b->columns, compiled->columns * sizeof *columns);
    return erg__compiled_run(compiled, compiled->energy, survey->uniforms, slots);
}

static double screened_at(const struct survey *survey, const struct kind *a, const struct kind *b, double r)
{
    const double like = a == b ? 0 : fmax(energy_at(survey, a, a, r), 0) * fmax(energy_at(survey, b, b, r), 0);
    return energy_at(survey, a, b, r) + SCREENED[ERG_MAX(a->ties, b->ties)] * sqrt(like);
}

/* The slope is taken outside the crossing, where a step has none. */
static struct wall wall_between(const struct survey *survey, const struct kind *a, const struct kind *b, double inside,
                                double outside)
{
    for (int k = 0; k < HALVINGS; k++) {
        const double middle = (inside + outside) / 2;
        *(screened_at(survey, a, b, middle) > 0 ? &inside : &outside) = middle;
    }
    const double fall = screened_at(survey, a, b, outside) - screened_at(survey, a, b, outside * (1 + SLOPE_STEP));
    return (struct wall){ fall / SLOPE_STEP, outside };
}

static struct wall steepest_wall(const struct survey *survey, const struct kind *a, const struct kind *b)
{
    const struct erg_custom *given = &survey->force->given;
    struct wall steepest = { 0 };
    double r = given->method == ERG_NO_CUTOFF ? REACH_WITH_NO_CUTOFF : given->cutoff, outer = 0;
    for (int k = 0; k < STEPS; k++) {
        const double energy = screened_at(survey, a, b, r);
        const struct wall wall = outer < 0 && energy > 0 ? wall_between(survey, a, b, r, r / STEP_INWARDS) : steepest;
        steepest = wall.steepness > steepest.steepness ? wall : steepest;
        outer = energy;
        r *= STEP_INWARDS;
    }
    return steepest;
}

static void add_wall(struct erg_walls *walls, struct wall wall, double share)
{
    walls->steepness += share * wall.steepness;
    walls->cubes += share * wall.steepness * wall.distance * wall.distance * wall.distance;
}

/* An atom has the mean wall of its pairs with all others, and the size of those that count most. */
static struct erg_walls all_walls(const struct survey *survey)
{
    const struct kind *kinds = survey->kinds;
    struct erg_walls of_kind[MOST_KINDS] = { 0 }, all = { 0 };
    for (size_t a = 0; a < survey->kind_count; a++)
        for (size_t b = 0; b <= a; b++) {
            const struct wall wall = steepest_wall(survey, &kinds[a], &kinds[b]);
            add_wall(&of_kind[a], wall, kinds[b].atoms / survey->atoms_in_kinds);
            add_wall(&of_kind[b], wall, a == b ? 0 : kinds[a].atoms / survey->atoms_in_kinds);
        }
    for (size_t a = 0; a < survey->kind_count; a++) {
        const double atoms = kinds[a].atoms * survey->atoms / survey->atoms_in_kinds;
        const double cubes = of_kind[a].steepness ? atoms * of_kind[a].cubes / of_kind[a].steepness : 0;
        all.steepness += atoms * of_kind[a].steepness;
        all.cubes += cubes;
        all.rigid_cubes += kinds[a].ties == ERG_BONDED ? 0 : cubes;
    }
    return all;
}

/* A frame's width may not depend on what the handle did before, so the parameters have their defaults. Then those that
 * are 0, which may switch the force off, are tried at 1. */
int erg__find_walls(struct erg_walls *walls, const struct erg_model *model, const struct erg_custom_force *force,
                    const uint8_t *ties)
{
    struct survey survey = { .force = force, .uniforms = calloc(force->compiled->uniforms + 1, sizeof(double)) };
    const int error = survey.uniforms ? find_kinds(&survey, ties) : ERG_NO_MEMORY();
    *walls = (struct erg_walls){ 0 };
    for (int for_zero = 0; !error && for_zero <= !!force->compiled->uniforms; for_zero++) {
        double parameters[ERG_MAX_PARAMETERS];
        for (size_t k = 0; k < model->parameter_count; k++)
            parameters[k] = model->parameters[k].value ? model->parameters[k].value : for_zero;
        erg__compiled_uniforms(force->compiled, parameters, survey.uniforms);
        const struct erg_walls found = all_walls(&survey);
        *walls = found.steepness > walls->steepness ? found : *walls;
    }
    free(survey.uniforms);
    return error;
}
