#include "tests/support/free_forces.h"

#include "tests/support/geometry.h"

#include <math.h>
#include <string.h>

#define LENGTH_TOLERANCE 1e-6 /* relatively */

bool *find_movers(const struct test_case *input, const uint8_t *frozen)
{
    const struct erg_rows *tables = input->model->tables;
    bool *moves = allocate(input->atoms, sizeof *moves);
    for (size_t atom = 0; atom < input->atoms; atom++)
        moves[atom] = !(frozen && frozen[atom]) && (!tables[ERG_MASSES].count || tables[ERG_MASSES].values[atom] != 0);
    for (int table = ERG_PAIR_SITES; table <= ERG_LOCAL_SITES; table++)
        for (size_t row = 0; row < tables[table].count; row++)
            moves[tables[table].atoms[row * (size_t)erg__tables[table].atoms]] = false;
    return moves;
}

static double product_of(const double *a, const double *b, size_t count)
{
    double sum = 0;
    for (size_t k = 0; k < count; k++)
        sum += a[k] * b[k];
    return sum;
}

/* Sets `to` to the sum over the constraints of each one's gradient, times that gradient's product with `from`. */
static void through_constraints(const struct erg_rows *rows, const double *positions, const bool *moves,
                                const double *from, double *to, size_t atoms)
{
    memset(to, 0, 3 * atoms * sizeof *to);
    for (size_t row = 0; row < rows->count; row++) {
        const size_t a = (size_t)rows->atoms[2 * row], b = (size_t)rows->atoms[2 * row + 1];
        double bond[3], along = 0;
        nearest_image(NULL, positions + 3 * a, positions + 3 * b, INFINITY, bond);
        for (size_t k = 0; k < 3; k++)
            along += bond[k] * (moves[b] * from[3 * b + k] - moves[a] * from[3 * a + k]) / DOT(bond, bond);
        for (size_t k = 0; k < 3; k++) {
            to[3 * a + k] -= moves[a] * along * bond[k];
            to[3 * b + k] += moves[b] * along * bond[k];
        }
    }
}

/* What no constraint's force can cancel is the least residual of that map, which conjugate residuals find. */
double free_rms_force(const struct test_case *input, const double *positions, const bool *moves, double *forces)
{
    const size_t count = 3 * input->atoms;
    double *mapped = allocate(count, sizeof(double)), *direction = allocate(count, sizeof(double));
    double components = 0, last = INFINITY;
    for (size_t k = 0; k < count; k++) {
        forces[k] = moves[k / 3] ? forces[k] : 0;
        components = moves[k / 3] ? components + 1 : components;
    }
    for (size_t turn = 0; turn < 10 * count; turn++) {
        through_constraints(&input->model->tables[ERG_CONSTRAINTS], positions, moves, forces, mapped, input->atoms);
        const double left = product_of(forces, mapped, count);
        if (left < 1e-10)
            break;
        for (size_t k = 0; k < count; k++)
            direction[k] = mapped[k] + left / last * direction[k];
        const double length = left / product_of(direction, direction, count);
        for (size_t k = 0; k < count; k++)
            forces[k] -= length * direction[k];
        last = left;
    }
    return sqrt(product_of(forces, forces, count) / components);
}

void assert_constraints_met(const erg_model *model, const double *positions, const bool *moves)
{
    const struct erg_rows *rows = &model->tables[ERG_CONSTRAINTS];
    for (size_t row = 0; row < rows->count; row++) {
        const size_t a = (size_t)rows->atoms[2 * row], b = (size_t)rows->atoms[2 * row + 1];
        double bond[3];
        nearest_image(NULL, positions + 3 * a, positions + 3 * b, INFINITY, bond);
        if (moves[a] || moves[b])
            assert_near(sqrt(DOT(bond, bond)), rows->values[row], LENGTH_TOLERANCE * rows->values[row]);
    }
}
