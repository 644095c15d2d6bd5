/* Molecular dynamics of a 27-atom argon cluster, with the forces from ergd. The model is built from this program's own
 * arrays. Velocity Verlet conserves the total energy, and a seed gives the same run every time.
 *
 *     cc argon.c -lerg -lm -o argon && ./argon [SEED]
 */
#include <erg.h>

#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 3, ATOMS = SIDE * SIDE * SIDE, COORDINATES = 3 * ATOMS, STEPS = 2000, REPORT_EVERY = 200 };

#define MASS 39.948     /* Da */
#define SIGMA 0.3405    /* nm */
#define EPSILON 0.996   /* kJ/mol */
#define SPACING 0.38    /* nm */
#define TOP_SPEED 0.1   /* nm/ps along an axis: about 16 K */
#define TIME_STEP 0.005 /* ps */

struct state {
    double positions[COORDINATES], velocities[COORDINATES], forces[COORDINATES];
    double potential;
};

/* A handle outlives the model and the connection that it was opened with. */
static int open_argon(erg_handle **handle)
{
    double rows[ATOMS][3];
    for (int atom = 0; atom < ATOMS; atom++) {
        rows[atom][0] = 0; /* charge */
        rows[atom][1] = SIGMA;
        rows[atom][2] = EPSILON;
    }
    erg_model *model = NULL;
    erg_client *client = NULL;
    int err = erg_model_create(&model, ATOMS);
    if (!err)
        err = erg_model_add(model, ERG_NONBONDED, ATOMS, NULL, &rows[0][0], 0);
    if (!err)
        err = erg_connect(&client, NULL, NULL);
    if (!err) {
        err = erg_open(handle, client, model, ERG_MIXED);
        erg_disconnect(client);
    }
    erg_model_free(model);
    return err;
}

static void start_on_a_lattice(struct state *state, long seed)
{
    srand48(seed);
    for (int atom = 0; atom < ATOMS; atom++) {
        int cell[3] = { atom % SIDE, atom / SIDE % SIDE, atom / (SIDE * SIDE) };
        for (int axis = 0; axis < 3; axis++) {
            state->positions[3 * atom + axis] = SPACING * cell[axis];
            state->velocities[3 * atom + axis] = TOP_SPEED * (2 * drand48() - 1);
        }
    }
}

static void half_kick(struct state *state)
{
    for (int i = 0; i < COORDINATES; i++)
        state->velocities[i] += TIME_STEP / 2 * state->forces[i] / MASS;
}

/* Returns the new frame's status, or an error. */
static int advance(struct state *state, erg_handle *handle)
{
    half_kick(state);
    for (int i = 0; i < COORDINATES; i++)
        state->positions[i] += TIME_STEP * state->velocities[i];
    int status = erg_energy(handle, state->positions, NULL, &state->potential, state->forces);
    half_kick(state);
    return status;
}

static void report(const struct state *state, int step)
{
    double kinetic = 0;
    for (int i = 0; i < COORDINATES; i++)
        kinetic += MASS / 2 * state->velocities[i] * state->velocities[i];
    printf("%8.2f %12.4f %12.4f %12.4f\n", step * TIME_STEP, state->potential, kinetic, state->potential + kinetic);
}

static int simulate(erg_handle *handle, long seed)
{
    struct state state;
    start_on_a_lattice(&state, seed);
    printf("%8s %12s %12s %12s  (kJ/mol)\n", "ps", "potential", "kinetic", "total");
    int status = erg_energy(handle, state.positions, NULL, &state.potential, state.forces);
    for (int step = 0; step <= STEPS && status == ERG_OK; step++) {
        if (step % REPORT_EVERY == 0)
            report(&state, step);
        status = advance(&state, handle);
    }
    return status;
}

int main(int argc, char **argv)
{
    erg_handle *handle = NULL;
    int status = open_argon(&handle);
    if (status == 0) {
        status = simulate(handle, argc > 1 ? strtol(argv[1], NULL, 10) : 1);
        erg_close(handle);
    }
    if (status != ERG_OK)
        fprintf(stderr, "argon: %s\n", status < 0 ? erg_message() : erg_status_name(status));
    return status == ERG_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
