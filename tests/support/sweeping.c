#include "tests/support/sweeping.h"

#include <math.h>
#include <string.h>

#define MOST_ORACLE_ATOMS 400

struct erg_chains chains_of(const struct test_case *input, size_t count)
{
    struct erg_chains chains = {
        .count = count,
        .positions = allocate(count * input->atoms, sizeof(double[3])),
        .boxes = input->boxes ? allocate(count, sizeof(double[9])) : NULL,
        .chains = allocate(count, sizeof(struct erg_chain)),
    };
    for (size_t k = 0; k < count; k++) {
        memcpy(chains.positions + 3 * input->atoms * k, case_positions(input, k % input->frames),
               input->atoms * sizeof(double[3]));
        if (chains.boxes)
            memcpy(chains.boxes + 9 * k, case_box(input, k % input->frames), sizeof(double[9]));
    }
    return chains;
}

struct test_case chains_as_case(const struct erg_chains *chains, const struct test_case *input)
{
    return (struct test_case){ .model = input->model,
                               .atoms = input->atoms,
                               .frames = chains->count,
                               .positions = chains->positions,
                               .boxes = chains->boxes };
}

void sweep_alone(const struct test_case *input, const struct erg_sweep_request *sweep, const struct erg_chains *chains,
                 enum erg_precision precision)
{
    erg_handle *handle = daemon_open(shared_daemon(), input->model, precision);
    assert_ok(erg_sweep_chains(handle, sweep, chains));
    erg_close(handle);
}

void assert_same_chains(const struct erg_chains *got, const struct erg_chains *want, size_t atoms)
{
    const size_t count = ERG_MIN(got->count, want->count);
    for (size_t k = 0; k < count; k++) {
        assert_int_equal(got->chains[k].moves, want->chains[k].moves);
        assert_int_equal(got->chains[k].accepted, want->chains[k].accepted);
        assert_int_equal(got->chains[k].volumes_accepted, want->chains[k].volumes_accepted);
        assert_same_bits(&got->chains[k].energy, &want->chains[k].energy, 1);
    }
    assert_same_bits(got->positions, want->positions, 3 * atoms * count);
    if (want->boxes)
        assert_same_bits(got->boxes, want->boxes, 9 * count);
}

void assert_running_energies(const struct erg_chains *chains, const struct test_case *input,
                             enum erg_precision precision)
{
    const struct test_case frames = chains_as_case(chains, input);
    const bool few = input->atoms <= MOST_ORACLE_ATOMS && !input->model->custom_count;
    const struct answers fresh = few ? (struct answers){ 0 } : answers_alone(&frames, ERG_DOUBLE);
    for (size_t k = 0; k < chains->count; k++) {
        struct result want = few ? oracle(&frames, k) : answers_result(&fresh, input->model, k);
        assert_near(chains->chains[k].energy, want.energy,
                    energy_tolerance(precision, size_of_terms(&want), input->atoms));
    }
}

double volume_of(const double box[9])
{
    double volume = 0;
    for (size_t k = 0; k < 3; k++)
        volume += box[k] * (box[3 + (k + 1) % 3] * box[6 + (k + 2) % 3] - box[3 + (k + 2) % 3] * box[6 + (k + 1) % 3]);
    return fabs(volume);
}
