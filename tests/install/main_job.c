/* main_job SYSTEM COORDS: prints each frame's energy, for a system with no box. It is both C99 and C++11. */
#include <erg.h>

#include <stdio.h>
#include <stdlib.h>

static int print_energies(erg_handle *handle, erg_reader *reader, double *positions)
{
    double box[9], energy;
    int state;
    while ((state = erg_reader_next(reader, positions, box)) == 1 &&
           (state = erg_energy(handle, positions, NULL, &energy, NULL)) == ERG_OK)
        printf("%.17g\n", energy);
    return state;
}

int main(int argc, char **argv)
{
    erg_model *model = NULL;
    erg_reader *reader = NULL;
    erg_client *client = NULL;
    erg_handle *handle = NULL;
    double *positions = NULL;
    int failed = argc != 3 || erg_model_read(&model, argv[1]) || erg_reader_open_for(&reader, argv[2], model, 0) ||
                 erg_connect(&client, NULL, NULL) || erg_open(&handle, client, model, ERG_MIXED) ||
                 !(positions = (double *)calloc(erg_model_atoms(model), sizeof(double[3]))) ||
                 print_energies(handle, reader, positions);
    if (failed)
        fprintf(stderr, "%s\n", erg_message());
    free(positions);
    erg_close(handle);
    erg_disconnect(client);
    erg_reader_close(reader);
    erg_model_free(model);
    return failed;
}
