/* Elements from masses. They serve to refuse coordinates, so any doubt gives 0. */
#include "client/formats/system.h"

#include <math.h>
#include <stdlib.h>

/* Wide enough for a weight rounded to two decimals; narrow enough to tell N from a united CH2, and O from NH2. */
#define MASS_TOLERANCE 0.005
#define HYDROGEN_MASS 1.008

static uint8_t element_of_mass(double mass)
{
    /* Helium is left out: it weighs what a repartitioned hydrogen may. */
    static const struct {
        uint8_t number;
        double weight;
    } elements[] = {
        { 1, HYDROGEN_MASS }, { 8, 15.999 },   { 6, 12.011 },   { 7, 14.007 },  { 3, 6.941 },   { 5, 10.811 },
        { 9, 18.998 },        { 10, 20.180 },  { 11, 22.990 },  { 12, 24.305 }, { 14, 28.086 }, { 15, 30.974 },
        { 16, 32.063 },       { 17, 35.452 },  { 18, 39.948 },  { 19, 39.098 }, { 20, 40.078 }, { 25, 54.938 },
        { 26, 55.847 },       { 29, 63.546 },  { 30, 65.38 },   { 35, 79.904 }, { 36, 83.798 }, { 37, 85.468 },
        { 53, 126.904 },      { 54, 131.293 }, { 55, 132.905 },
    };
    for (size_t i = 0; i < ERG_COUNT(elements); i++)
        if (fabs(mass - elements[i].weight) <= MASS_TOLERANCE)
            return elements[i].number;
    return 0;
}

/* A nitrogen that has given mass to its hydrogen can weigh just what carbon does. */
static void doubt_mass_donors(struct erg_model *model, enum erg_table pairs)
{
    const struct erg_rows *rows = &model->tables[pairs];
    for (size_t end = 0; end < 2 * rows->count; end++) {
        double mass = model->tables[ERG_MASSES].values[rows->atoms[end]];
        if (mass > HYDROGEN_MASS + MASS_TOLERANCE && mass < ERG_HEAVIEST_HYDROGEN)
            model->elements[rows->atoms[end ^ 1]] = 0;
    }
}

void erg__model_mark_sites(const struct erg_model *model, uint8_t *by_atom, uint8_t mark)
{
    for (int table = ERG_PAIR_SITES; table <= ERG_LOCAL_SITES; table++)
        for (size_t row = 0; row < model->tables[table].count; row++)
            by_atom[model->tables[table].atoms[row * erg__tables[table].atoms]] = mark;
}

int erg__model_find_elements(struct erg_model *model)
{
    if (!model->elements) {
        model->elements = malloc(model->atoms);
        if (!model->elements)
            return ERG_NO_MEMORY();
        for (size_t atom = 0; atom < model->atoms; atom++)
            model->elements[atom] = element_of_mass(model->tables[ERG_MASSES].values[atom]);
        doubt_mass_donors(model, ERG_BONDS);
        doubt_mass_donors(model, ERG_CONSTRAINTS);
    }
    erg__model_mark_sites(model, model->elements, 0);
    return 0;
}
