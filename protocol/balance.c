#include "protocol/balance.h"

#include "protocol/accuracy.h"
#include "protocol/tail.h"
#include "protocol/wells.h"

#include <stdlib.h>

#define STRETCH 8e-8 /* the most that all lengths are off by together */
#define SIZE_FOR_VIRIAL (STRETCH / ERG_SHARE_OF_ENERGY)

/* An atom's part of the virial, squeezed until the energy is 0: in a Lennard-Jones crystal, for each kJ/mol of epsilon;
 * and in rock salt and in rigid water, for each e^2. */
#define VIRIAL_IN_DEPTHS 207
#define VIRIAL_OF_AN_ION 4700
#define VIRIAL_OF_A_SITE 600
#define VIRIAL_IN_LJ 13        /* for each kJ/mol of that term above 0, with the charges that balance it */
#define STEEPNESS_IN_DEPTHS 24 /* of a Lennard-Jones wall */
#define ROUNDINGS_IN_CODE 2    /* An expression's constants and columns each add to the stretch. */
#define CLOSE_PACKED 1.5       /* atoms in sigma^3, in that crystal */
#define LOOSEST_MINIMUM 0.8    /* as a share of that, for a glass whose energy is near 0 */

/* Charges cancel at any density. An Ewald sum takes off a self energy that floats added, to this share of it. And each
 * ion's strong field is rounded, by up to this many kJ/mol for each e^2, independently of the others'. Ions in no order
 * also build up a large potential, which multiplies the mesh's rounding. */
#define SELF_BIAS 1.5e-7
#define SELF_BIAS_OF_IONS 1e-6
#define NOISE_OF_IONS 1e-3

static void mark(uint8_t *ties, const struct erg_model *model, enum erg_table table, enum erg_ties tie)
{
    const struct erg_rows *rows = &model->tables[table];
    for (size_t k = 0; k < erg__tables[table].atoms * rows->count; k++)
        ties[rows->atoms[k]] = tie;
}

/* Over all atoms. */
struct sums {
    double depths, cubes, rigid_cubes;
    double squares, ions_squares, lone_squares, lone_fourths; /* of charges */
};

static void add_atom(struct sums *sums, enum erg_ties ties, double charge, struct erg_well well)
{
    const double square = charge * charge, cube = well.depth ? well.cube : 0;
    sums->depths += well.depth;
    sums->cubes += cube;
    sums->rigid_cubes += ties == ERG_BONDED ? 0 : cube;
    sums->squares += square;
    sums->ions_squares += ties == ERG_LONE && well.depth ? square : 0;
    sums->lone_squares += ties == ERG_LONE ? square : 0;
    sums->lone_fourths += ties == ERG_LONE ? square * square : 0;
}

/* An offset counts as one more atom, at its parameter's default or at 1. */
static void add_offsets(struct sums *sums, const struct erg_model *model, const uint8_t *ties)
{
    const struct erg_rows *offsets = &model->tables[ERG_ATOM_OFFSETS];
    for (size_t k = 0; k < offsets->count; k++) {
        const size_t atom = (size_t)offsets->atoms[k];
        const double *offset = offsets->values + 4 * k, given = model->parameters[(size_t)offset[0]].value;
        const double times = fmax(fabs(given), 1),
                     sigma = model->tables[ERG_NONBONDED].values[3 * atom + 1] + times * fabs(offset[2]);
        add_atom(sums, ties[atom], times * offset[1],
                 (struct erg_well){ times * fabs(offset[3]), sigma * sigma * sigma });
    }
}

void erg__balance_follow_rows(struct erg_balance *balance, const struct erg_model *model)
{
    const struct erg_rows *rows = &model->tables[ERG_NONBONDED];
    struct erg_wells wells;
    erg__wells_init(&wells, model);
    struct sums sums = { 0 };
    for (size_t atom = 0; atom < model->atoms; atom++)
        add_atom(&sums, balance->ties[atom], rows->count ? rows->values[3 * atom] : 0, erg__well_of(&wells, atom));
    add_offsets(&sums, model, balance->ties);

    const struct erg_walls *customs = &balance->customs;
    const double depths = sums.depths + ROUNDINGS_IN_CODE * customs->steepness / STEEPNESS_IN_DEPTHS;
    const double alpha = model->settings[ERG_METHOD] >= ERG_EWALD ? erg__model_mesh(model, false).alpha : 0;
    const double self = ERG_COULOMB * M_2_SQRTPI / 2 * alpha; /* for each e^2 */
    balance->uncharged = SIZE_FOR_VIRIAL * VIRIAL_IN_DEPTHS * depths;
    balance->dense = balance->uncharged + SIZE_FOR_VIRIAL * (VIRIAL_OF_AN_ION * sums.ions_squares +
                                                             VIRIAL_OF_A_SITE * (sums.squares - sums.ions_squares));
    const double bias = self * (SELF_BIAS * sums.squares + SELF_BIAS_OF_IONS * sums.lone_squares);
    balance->charged = (bias + NOISE_OF_IONS * sqrt(sums.lone_fourths)) / ERG_SHARE_OF_ENERGY;
    balance->cores = fmax(sums.cubes, customs->cubes) / CLOSE_PACKED;
    balance->rigid_cores = fmax(sums.rigid_cubes, customs->rigid_cubes) / CLOSE_PACKED;
}

static int add_custom_pairs(struct erg_balance *balance, const struct erg_model *model,
                            const struct erg_custom_force *force)
{
    struct erg_walls walls;
    const int error = erg__find_walls(&walls, model, force, balance->ties);
    balance->customs.steepness += walls.steepness;
    balance->customs.cubes = fmax(balance->customs.cubes, walls.cubes);
    balance->customs.rigid_cubes = fmax(balance->customs.rigid_cubes, walls.rigid_cubes);
    return error;
}

int erg__balance_init(struct erg_balance *balance, const struct erg_model *model)
{
    uint8_t *ties = calloc(model->atoms, sizeof *ties);
    *balance = (struct erg_balance){ .covered = ERG_FOR_ROOT_ATOMS / ERG_SHARE_OF_ENERGY * sqrt((double)model->atoms),
                                     .ties = ties };
    if (!ties)
        return ERG_NO_MEMORY();
    const struct erg_rows *constraints = &model->tables[ERG_CONSTRAINTS];
    for (enum erg_table sites = ERG_PAIR_SITES; sites <= ERG_LOCAL_SITES; sites++)
        mark(ties, model, sites, ERG_CONSTRAINED);
    mark(ties, model, ERG_EXCEPTIONS, ERG_CONSTRAINED); /* A rigid molecule for Monte Carlo may have nothing else. */
    mark(ties, model, ERG_CONSTRAINTS, ERG_CONSTRAINED);
    mark(ties, model, ERG_BONDS, ERG_BONDED);
    for (size_t k = 0; k < 2 * constraints->count; k++)
        if (ties[constraints->atoms[k ^ 1]] == ERG_BONDED)
            ties[constraints->atoms[k]] = ERG_BONDED;
    int error = 0;
    for (size_t k = 0; k < model->custom_count && !error; k++)
        if (model->customs[k].given.kind == ERG_CUSTOM_NONBONDED)
            error = add_custom_pairs(balance, model, &model->customs[k]);
    erg__balance_follow_rows(balance, model);
    return error;
}

void erg__balance_fini(struct erg_balance *balance)
{
    free(balance->ties);
}

struct erg_known_parts erg__known_parts(const double *terms)
{
    if (!terms)
        return (struct erg_known_parts){ .lj = INFINITY };
    struct erg_known_parts parts = { true, 0, terms[ERG_TERM_CUSTOM], terms[ERG_TERM_LJ] };
    for (int term = 0; term < ERG_TERM_LJ; term++)
        parts.bonded += terms[term];
    return parts;
}

bool erg__may_balance_with(const struct erg_balance *balance, double energy, double inverse_volume,
                           struct erg_known_parts parts)
{
    const double rest = energy - parts.bonded - parts.custom;
    const double size = copysign(fabs(rest) + fabs(parts.bonded) + fabs(parts.custom), energy);
    const double by_lj = erg__packing(balance, inverse_volume) * balance->uncharged + balance->charged +
                         SIZE_FOR_VIRIAL * VIRIAL_IN_LJ * fmax(parts.lj, 0);
    return erg__may_balance(balance, size, inverse_volume) && erg__room_for(balance, size) < by_lj;
}

bool erg__minimum_may_balance(const struct erg_balance *balance, double inverse_volume)
{
    return balance->rigid_cores * inverse_volume > LOOSEST_MINIMUM && erg__may_balance(balance, 0, inverse_volume);
}
