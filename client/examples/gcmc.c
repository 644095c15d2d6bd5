/* Grand-canonical Monte Carlo of argon. The model holds every atom that may ever be there, and a move switches one on
 * or off, or shifts it. Only that atom travels to ergd.
 *
 *     cc gcmc.c -lerg -lm -o gcmc && ./gcmc [ACTIVITY_PER_NM3 [MOVES [SEED]]]
 */
#include <erg.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROOM = 256, REPORTS = 10 };

#define SIDE 5.0                /* nm */
#define STRIDE 0.3              /* nm, at most along each axis */
#define KT (0.0083144626 * 150) /* kJ/mol */

struct gas {
    erg_handle *handle;
    double positions[ROOM][3];
    int32_t order[ROOM]; /* The first `count` are present. Each atom is a molecule, with the same number. */
    int count;
};

static int open_empty_box(struct gas *gas)
{
    const double argon[3] = { 0, 0.3405, 0.996 }; /* charge, sigma and epsilon */
    const double box[9] = { SIDE, 0, 0, 0, SIDE, 0, 0, 0, SIDE };
    const uint8_t none[ROOM] = { 0 };
    erg_model *model = NULL;
    erg_client *client = NULL;
    int err = erg_model_create(&model, ROOM);
    for (int atom = 0; atom < ROOM && !err; atom++) {
        gas->order[atom] = atom;
        err = erg_model_add(model, ERG_NONBONDED, 1, NULL, argon, 0);
    }
    if (!err)
        err = erg_model_set(model, ERG_METHOD, ERG_CUTOFF_PERIODIC);
    if (!err)
        err = erg_connect(&client, NULL, NULL);
    if (!err) {
        err = erg_open(&gas->handle, client, model, ERG_MIXED);
        erg_disconnect(client);
    }
    erg_model_free(model);
    return err ? err : erg_set_state(gas->handle, gas->positions[0], box, none, NULL);
}

/* `ideal` is the mean number of atoms that an ideal gas would have. */
static int try_a_move(struct gas *gas, double ideal)
{
    enum erg_move_kind kind = (enum erg_move_kind[]){ ERG_MOVE_ATOMS, ERG_MOVE_INSERT, ERG_MOVE_DELETE }[lrand48() % 3];
    int gain = (kind == ERG_MOVE_INSERT) - (kind == ERG_MOVE_DELETE);
    if (gas->count == (gain > 0 ? ROOM : 0))
        return 0;
    int pick = gain > 0 ? gas->count : (int)(lrand48() % gas->count);
    int32_t atom = gas->order[pick];
    double place[3], change;
    for (int axis = 0; axis < 3; axis++)
        place[axis] = gain ? SIDE * drand48() : gas->positions[atom][axis] + STRIDE * (2 * drand48() - 1);

    struct erg_move move = { .kind = kind, .count = 1, .atoms = &atom, .molecule = (size_t)atom, .positions = place };
    int err = erg_trial(gas->handle, &move, 1, &change);
    double bias = gain > 0 ? ideal / (gas->count + 1) : gain < 0 ? gas->count / ideal : 1;
    if (err || !(drand48() < bias * exp(-change / KT)))
        return err;

    for (int axis = 0; axis < 3; axis++)
        gas->positions[atom][axis] = place[axis];
    gas->count += gain;
    if (gain < 0) {
        gas->order[pick] = gas->order[gas->count];
        gas->order[gas->count] = atom;
    }
    return erg_commit(gas->handle, 0);
}

int main(int argc, char **argv)
{
    double activity = argc > 1 ? strtod(argv[1], NULL) : 0.4;
    long block = (argc > 2 ? strtol(argv[2], NULL, 10) : 200000) / REPORTS;
    srand48(argc > 3 ? strtol(argv[3], NULL, 10) : 1);
    static struct gas gas;
    int err = open_empty_box(&gas);
    if (!err)
        printf("%10s %12s %16s\n", "moves", "mean atoms", "energy (kJ/mol)");
    for (long report = 1; report <= REPORTS && !err; report++) {
        double mean = 0, energy;
        for (long move = 0; move < block && !err; move++) {
            err = try_a_move(&gas, activity * SIDE * SIDE * SIDE);
            mean += gas.count / (double)block;
        }
        if (!err && !(err = erg_get_state(gas.handle, NULL, NULL, NULL, &energy)))
            printf("%10ld %12.3f %16.4f\n", report * block, mean, energy);
    }
    if (err)
        fprintf(stderr, "gcmc: %s\n", err < 0 ? erg_message() : erg_status_name(err));
    erg_close(gas.handle);
    return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
