#include "protocol/balance.h"

#include "protocol/accuracy.h"
#include "protocol/tail.h"

#include <stdlib.h>

#define STRETCH 8e-8 /* the most that all lengths are off by together */

/* An atom's part of the virial, squeezed until the energy is 0: in a Lennard-Jones crystal, for each kJ/mol of epsilon;
 * and in rock salt and in rigid water, for each e^2. */
#define VIRIAL_IN_DEPTHS 207
#define VIRIAL_OF_AN_ION 4700
#define VIRIAL_OF_A_SITE 600
#define CLOSE_PACKED 1.5    /* atoms in sigma^3, in that crystal */
#define LOOSEST_MINIMUM 0.8 /* as a share of that, for a glass whose energy is near 0 */

enum ties { LONE, CONSTRAINED, BONDED };

static void mark(uint8_t *ties, const struct erg_rows *pairs, enum ties tie)
{
    for (size_t k = 0; k < 2 * pairs->count; k++)
        ties[pairs->atoms[k]] = tie;
}

static void add_atom(struct erg_balance *balance, const struct erg_model *model, size_t atom, enum ties ties)
{
    const struct erg_rows *tables = model->tables;
    const double *row = tables[ERG_NONBONDED].count ? tables[ERG_NONBONDED].values + 3 * atom : (const double[3]){ 0 };
    double core = row[1] * row[1] * row[1], depth = row[2];
    if (tables[ERG_LJ_TYPES].count) {
        const size_t own = (size_t)tables[ERG_LJ_TYPES].values[atom] * (erg__side_of(&tables[ERG_LJ_PAIRS]) + 1);
        const double a = tables[ERG_LJ_PAIRS].values[3 * own], b = tables[ERG_LJ_PAIRS].values[3 * own + 1];
        depth = a > 0 && b > 0 ? b * b / (4 * a) : 0;
        core = depth ? sqrt(a / b) : 0;
    }
    const double of_charge = ties == LONE && depth ? VIRIAL_OF_AN_ION : VIRIAL_OF_A_SITE;
    balance->dense += STRETCH / ERG_SHARE_OF_ENERGY * (VIRIAL_IN_DEPTHS * depth + of_charge * row[0] * row[0]);
    balance->cores += depth ? core / CLOSE_PACKED : 0;
}

/* Their term may be what cancels the others, as a soft core's does, and nothing tells their virial. */
static bool has_custom_pairs(const struct erg_model *model)
{
    for (size_t k = 0; k < model->custom_count; k++)
        if (model->customs[k].given.kind == ERG_CUSTOM_NONBONDED)
            return true;
    return false;
}

/* Flexible molecules are left out. The accuracy goes by the size of each term, and their bonded terms pay for them. */
int erg__balance_init(struct erg_balance *balance, const struct erg_model *model)
{
    *balance = (struct erg_balance){ .covered = ERG_FOR_ROOT_ATOMS / ERG_SHARE_OF_ENERGY * sqrt((double)model->atoms) };
    if (has_custom_pairs(model))
        return 0;
    uint8_t *ties = calloc(model->atoms, sizeof *ties);
    if (!ties)
        return ERG_NO_MEMORY();
    const struct erg_rows *constraints = &model->tables[ERG_CONSTRAINTS];
    mark(ties, constraints, CONSTRAINED);
    mark(ties, &model->tables[ERG_BONDS], BONDED);
    for (size_t k = 0; k < 2 * constraints->count; k++)
        if (ties[constraints->atoms[k ^ 1]] == BONDED)
            ties[constraints->atoms[k]] = BONDED;
    for (size_t atom = 0; atom < model->atoms; atom++)
        if (ties[atom] != BONDED)
            add_atom(balance, model, atom, ties[atom]);
    free(ties);
    return 0;
}

bool erg__minimum_may_balance(const struct erg_balance *balance, double inverse_volume)
{
    return balance->cores * inverse_volume > LOOSEST_MINIMUM && erg__is_balanced(balance, 0, inverse_volume);
}
