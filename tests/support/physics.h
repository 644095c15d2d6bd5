/* What the tests of energies and forces share: tables of tests, answers, random models and an oracle. */
#ifndef ERG_TESTS_PHYSICS_H
#define ERG_TESTS_PHYSICS_H

#include "protocol/model.h"
#include "tests/support/support.h"

#define COULOMB_CONSTANT 138.93545764438198 /* OpenMM's */

/* Tests made from rows of data (table.c). A test finds its struct trial at *state. */

struct trial {
    const void *row;
    enum erg_precision precision;
};

void add_test(const char *name, CMUnitTestFunction test, const void *row);
void add_test_in_each_precision(const char *name, CMUnitTestFunction test, const void *row);
/* Returns the program's exit status. */
int run_added_tests(void);

/* The product's answers (answers.c). */

enum outputs { ENERGIES_ONLY = 0, WITH_TERMS = 1, WITH_FORCES = 2, WITH_ALL = 3 };

struct answers {
    size_t atoms, term_count;
    struct erg_request request; /* its arrays hold the answers */
};

/* A request for `count` frames from `first` on, with room for those outputs. Nothing is evaluated yet. */
struct answers answers_prepare(const struct test_case *input, size_t first, size_t count, enum outputs outputs);
/* Evaluates the request, having first spoilt whatever answers it held. */
void answers_fill(const struct answers *answers, erg_handle *handle);
/* All the frames, as one batch. */
struct answers answers_of(erg_handle *handle, const struct test_case *input, enum outputs outputs);
/* The same with every output, from a handle of its own on the shared daemon. */
struct answers answers_alone(const struct test_case *input, enum erg_precision precision);
/* Compares the outputs that both have. */
void assert_same_frame(const struct answers *got, size_t got_frame, const struct answers *want, size_t want_frame);
void assert_same_answers(const struct answers *got, const struct answers *want);

/* One frame's answer, from the product or the oracle. */
struct result {
    double energy, terms[ERG_TERM_COUNT];
    double *forces;
};

/* The frame must be ERG_OK and have every output. */
struct result answers_result(const struct answers *answers, const erg_model *model, size_t frame);
/* To the stated accuracy: the energy, each term and the forces. */
void assert_result(const struct result *got, const struct result *want, size_t atoms, enum erg_precision precision);
/* The same against a case's expected.json, by force class, and its forces if the frame is the first. */
void assert_expected(const struct result *got, const struct test_case *input, size_t frame,
                     enum erg_precision precision);
/* The shared daemon's answers for every frame, against the oracle's. */
void assert_matches_oracle(const struct test_case *input, enum erg_precision precision);

/* A plain sum over all pairs in double precision, with OpenMM's conventions (oracle*.c). Molecules must be whole. */

struct result oracle(const struct test_case *input, size_t frame);
/* The shortest image of b - a, if any is shorter than `reach`; else one of the others. `box` may be NULL. */
void nearest_image(const double *box, const double *a, const double *b, double reach, double separation[3]);

/* Random models and frames (recipe.c): chains of eight atoms, each folded into a cube, on a lattice that fills the box.
 * Every frame has a box of its own, and no pair at the very edge of the cutoff. */

struct recipe {
    const char *name;
    size_t atoms;
    enum erg_method method;
    bool no_bonded, no_nonbonded;
    bool switched, no_dispersion;
    bool far_exclusions;                  /* between atoms of different molecules, anywhere in the list */
    bool flagged_periodic;                /* every bonded row is ERG_PERIODIC */
    bool gb, gb_own_charges, gb_buried;   /* buried: some spheres lie wholly inside others */
    bool triclinic, rotated, left_handed; /* the box */
    double box_scale;                     /* if not 0, the box is so many times wider than the lattice */
    double offset;                        /* nm from the origin, along each axis */
    double gap;                           /* nm between odd and even molecules */
};

struct test_case case_make(const struct recipe *recipe, size_t frames, uint64_t seed);
/* An empty model and frames of zeros with no box, for the test to fill. */
struct test_case case_blank(size_t atoms, size_t frames);

#define ATOMS(...) ((const int32_t[]){ __VA_ARGS__ })
#define VALUES(...) ((const double[]){ __VA_ARGS__ })
/* add_row(model, ERG_BONDS, ATOMS(0, 1), VALUES(0.1, 2e5)) */
#define add_row(model, table, atoms, values) assert_ok(erg_model_add(model, table, 1, atoms, values, 0))

#endif
