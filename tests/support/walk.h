/* A Monte Carlo walk that keeps its own copy of a handle's state, and knows each move's energy by other means. */
#ifndef ERG_TESTS_WALK_H
#define ERG_TESTS_WALK_H

#include "tests/support/physics.h"

struct scene {
    double (*positions)[3];
    double box[9];
    uint8_t *present;
};

struct walk {
    struct test_case input;
    enum erg_precision precision;
    erg_handle *handle, *exact; /* The second evaluates whole frames in double precision. */
    size_t molecules;
    int32_t *molecule_of;
    struct scene now;
    uint64_t seed;
};

enum step_kind {
    ONE_ATOM,
    ONE_MOLECULE,
    TO_ANOTHER_IMAGE,
    SCATTERED_ATOMS,
    MANY_ATOMS,
    EVERY_ATOM,
    BOX_WITH_MOLECULES,
    BOX_WITH_ATOMS,
    DELETION,
    INSERTION,
};

struct step {
    struct erg_move move;
    struct scene after;
};

struct known_energy {
    double energy, tolerance; /* the stated accuracy of a total, in the walk's precision */
};

/* Sets the case's first frame as the state of a new handle. The walk takes the case. */
struct walk walk_start(const struct daemon *daemon, struct test_case input, enum erg_precision precision);
void walk_end(struct walk *walk);
/* Gives the handle the walk's own state. Returns its status. */
int walk_set(struct walk *walk, double *energy);

/* A small random step, with no moved pair on the edge of the cutoff. An insertion is near where its molecule was. */
struct step walk_draw(struct walk *walk, enum step_kind kind);
/* By a whole evaluation; or with molecules absent, on a model that lacks them, by the oracle unless it has custom
 * forces. */
struct known_energy walk_energy(const struct walk *walk, const struct scene *scene);
/* To the stated accuracy of a change. */
void assert_change(const struct walk *walk, double got, struct known_energy before, struct known_energy after);
/* The handle's state and running energy, against the walk's own. */
void assert_state(const struct walk *walk);
/* Tries a step of each of those kinds in turn, checks it, and commits it or not at random. */
void walk_check_steps(struct walk *walk, const enum step_kind *kinds, size_t count, size_t rounds);

/* The first frame of a model with only the atoms that are kept. Its mesh is chosen from the same box. */
struct test_case case_keep(const struct test_case *input, const bool *kept);

#endif
