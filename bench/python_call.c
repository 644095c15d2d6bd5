/* The loops of python_call.py, in C. They get the package's own liberg as pointers, so both run the same code. */
#include "erg.h"

/* Each makes `count` calls, on positions that lie `stride` numbers apart. Returns 0 or an error. */

ERG_API int loop_energies(erg_handle *handle, __typeof__(erg_energy) *energy_of, size_t count, const double *positions,
                          size_t stride, double *forces)
{
    double energy;
    int result = 0;
    for (size_t k = 0; k < count && result >= 0; k++)
        result = energy_of(handle, positions + k * stride, NULL, &energy, forces);
    return result < 0 ? result : 0;
}

ERG_API int loop_trials(erg_handle *handle, __typeof__(erg_trial) *trial, size_t count, const double *positions,
                        size_t stride, const int32_t *atoms)
{
    struct erg_move move = { .kind = ERG_MOVE_ATOMS, .count = stride / 3, .atoms = atoms };
    double change;
    int result = 0;
    for (size_t k = 0; k < count && result >= 0; k++) {
        move.positions = positions + k * stride;
        result = trial(handle, &move, 1, &change);
    }
    return result < 0 ? result : 0;
}
