/* Forces against finite differences. */
#include "tests/support/physics.h"

#define PROBED_ATOMS 8
#define PROBE_NM 1e-5

static double energy_with(erg_handle *handle, const struct test_case *input, size_t coordinate, double shift)
{
    double energy, kept = input->positions[coordinate];
    input->positions[coordinate] += shift;
    assert_int_equal(erg_energy(handle, input->positions, input->boxes, &energy, NULL), ERG_OK);
    input->positions[coordinate] = kept;
    return energy;
}

/* Only energies in double precision are smooth enough to difference, and then only to mixed precision's tolerance. */
void assert_forces_are_slopes(const struct test_case *input, enum erg_precision precision)
{
    const double *forces = answers_alone(input, precision).request.forces;
    erg_handle *handle = daemon_open(shared_daemon(), input->model, ERG_DOUBLE);
    double got[3 * PROBED_ATOMS], slopes[3 * PROBED_ATOMS];
    for (size_t k = 0; k < ERG_COUNT(got); k++) {
        size_t coordinate = k / 3 * (input->atoms - 1) / (PROBED_ATOMS - 1) * 3 + k % 3;
        double fall =
            energy_with(handle, input, coordinate, -PROBE_NM) - energy_with(handle, input, coordinate, PROBE_NM);
        got[k] = forces[coordinate];
        slopes[k] = fall / (2 * PROBE_NM);
    }
    assert_forces(got, slopes, PROBED_ATOMS, ERG_MIXED);
    erg_close(handle);
}
