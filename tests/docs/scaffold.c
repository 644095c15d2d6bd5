/* What the manual's fragments of C take for granted: a host and its guest, an open handle and some arrays.
 * The runner puts a fragment in place of the mark below, and passes each call that can fail through checked(). */
#include <erg.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CASE "tests/data/hostguest-vacuum/"
#define ATOMS 156
#define GUEST 126 /* its first atom */
#define FRAMES 2

erg_model *model;
erg_handle *handle;
double positions[FRAMES * ATOMS * 3], box[9], energy, energies[FRAMES * 3], scores[1], kt = 2.5;
double *complex_positions = positions, *xyz = &positions[(size_t)GUEST * 3];
int32_t group_of[ATOMS], statuses[1];
size_t frames = FRAMES, n = 1;
long steps = 10;
struct erg_request request = { .frames = FRAMES, .positions = positions, .energies = energies };

static int checked(int result)
{
    if (result >= 0)
        return result;
    fprintf(stderr, "%s\n", erg_message());
    exit(EXIT_FAILURE);
}

void propose(int32_t atoms[3], double places[3][3])
{
    for (size_t i = 0; i < 3; i++) {
        atoms[i] = GUEST + (int32_t)i;
        for (size_t axis = 0; axis < 3; axis++)
            places[i][axis] = xyz[3 * i + axis] + 0.002 * drand48();
    }
}

static int example(void)
{
    /* FRAGMENT */
    return 0;
}

int main(void)
{
    erg_client *client = NULL;
    erg_reader *reader = NULL;
    checked(erg_model_read(&model, CASE "system.prmtop.gz"));
    checked(erg_model_add_parameter(model, "first", 1));
    checked(erg_model_add_parameter(model, "second", 1));
    checked(erg_reader_open_for(&reader, CASE "frames.xyz.gz", model, 0));
    for (size_t frame = 0; frame < FRAMES; frame++)
        checked(erg_reader_next(reader, &positions[frame * ATOMS * 3], box));
    checked(erg_connect(&client, NULL, NULL));
    checked(erg_open(&handle, client, model, ERG_MIXED));
    checked(example());
    /* Some rules of a model that the fragment has changed are checked only here. */
    return checked(erg_open(&handle, client, model, ERG_MIXED));
}
