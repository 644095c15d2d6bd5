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

enum outputs { ENERGIES_ONLY = 0, WITH_TERMS = 1, WITH_FORCES = 2, WITH_VIRIALS = 4, WITH_ALL = 7 };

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
/* The frame has that status, and every output holds what goes with it. */
void assert_status(const struct answers *answers, size_t frame, enum erg_status status);
/* Compares the outputs that both have. */
void assert_same_frame(const struct answers *got, size_t got_frame, const struct answers *want, size_t want_frame);
void assert_same_answers(const struct answers *got, const struct answers *want);

/* One frame's answer, from the product or the oracle. */
struct result {
    double energy, terms[ERG_TERM_COUNT];
    double *forces, *virial; /* an expected virial may be NULL */
};

/* The frame must be ERG_OK and have every output. Custom forces add up to one term. */
struct result answers_result(const struct answers *answers, const erg_model *model, size_t frame);
/* To the stated accuracy: the energy, each term, the forces and the virial. */
void assert_result(const struct result *got, const struct result *want, size_t atoms, enum erg_precision precision);
/* To the stated accuracy, for a frame whose terms have sizes that add up to `size`. It must also be symmetric. */
void assert_virial(const double got[9], const double want[9], double size, size_t atoms, enum erg_precision precision);
double size_of_terms(const struct result *result);
/* The same, with the terms of each of OpenMM's force classes added up first. */
double size_of_classes(const struct result *result);
enum erg_term term_called(const char *name);
/* Whether that class of OpenMM's is one of enum erg_custom_kind. */
bool is_custom_class(const char *class);
/* Against an object of energies by force class, as in expected.json. Custom classes count as one with NonbondedForce,
 * since their common forms turn into its terms. */
void assert_classes(const struct result *got, const cJSON *classes, double tolerance);
/* Against a case's expected.json, by force class, and its forces if the frame is the first. */
void assert_expected(const struct result *got, const struct test_case *input, size_t frame,
                     enum erg_precision precision);
/* The shared daemon's answer for the first frame. */
struct result result_alone(const struct test_case *input, enum erg_precision precision);
void assert_first_frame(const struct test_case *input, const struct result *want, enum erg_precision precision);
/* The shared daemon's answers for every frame, against the oracle's. */
void assert_matches_oracle(const struct test_case *input, enum erg_precision precision);

/* Some of the first frame's forces, against differences of the shared daemon's energies (slopes.c). */
void assert_forces_are_slopes(const struct test_case *input, enum erg_precision precision);

/* The command's answers (command.c). */

struct printed {
    const char *status;
    size_t atoms;
    struct result result; /* if the status is "ok" */
};

/* `erg eval --json --forces` on the shared daemon. `options` is an object, such as {"cutoff": 1}, or NULL. */
struct output run_eval(const char *system, const char *coordinates, const cJSON *options, enum erg_precision precision);
/* The command must have succeeded. */
struct printed printed_frame(const struct output *output, size_t frame);
/* To the stated accuracy, and `slack` kJ/mol more. */
void assert_printed_total(const struct printed *got, double total, double slack, enum erg_precision precision);

/* A plain sum over all pairs in double precision, with OpenMM's conventions (oracle*.c). Molecules must be whole,
 * and the only custom forces that it knows are a recipe's. */

struct result oracle(const struct test_case *input, size_t frame);

/* Random models and frames (recipe*.c): chains of eight atoms, each folded into a cube, on a lattice that fills the
 * box. Every frame has a box of its own, and no pair at the very edge of the cutoff. The charges never add up to 0. */

enum site_kinds { PAIR_SITES = 1, AVERAGE_SITES = 2, OUT_OF_PLANE_SITES = 4, LOCAL_SITES = 8, ALL_SITES = 15 };

/* Every one is proportional to the model's only global parameter. */
enum custom_kinds {
    CUSTOM_ROWS = 1,      /* bonds, angles, torsions and compound bonds along each chain */
    CUSTOM_CENTROIDS = 2, /* within molecules and between them */
    CUSTOM_ANCHORS = 4,   /* an external force, which in a box takes the nearest image */
    CUSTOM_PAIRS = 8,     /* a soft core, with the recipe's switch, exclusions and dispersion correction */
    SMALL_GROUPS = 16,    /* the same with no correction, between a few atoms and all */
    LARGE_GROUPS = 32,    /* and among sets that overlap, each of half the atoms or more */
    ALL_CUSTOMS = 63,
    UNANCHORED = ALL_CUSTOMS - CUSTOM_ANCHORS, /* for turned boxes, in which no force may read coordinates */
};

struct recipe {
    const char *name;
    size_t atoms; /* not counting virtual sites */
    enum erg_method method;

    bool no_bonded, no_nonbonded;
    bool urey_bradleys, impropers, cmaps;
    bool flagged_periodic; /* every bonded row is ERG_PERIODIC */
    unsigned sites;        /* one more atom for each whole molecule, of these kinds in turn */

    double cutoff; /* if not 0 */
    bool switched, no_dispersion;
    bool far_exclusions;                 /* between atoms of different molecules, anywhere in the list */
    bool charged;                        /* every charge is positive */
    size_t lj_types;                     /* if not 0, Lennard-Jones comes from a table that follows no mixing rule */
    bool r4;                             /* and has terms in r^-4 */
    int32_t mesh[3], dispersion_mesh[3]; /* where 0, the model's box decides */

    bool gb, gb_own_charges, gb_buried; /* buried: some spheres lie wholly inside others */
    enum erg_gb_form gb_form;
    bool salt, necks, negative_scale;

    unsigned customs;     /* of these kinds; not with `shuffled` */
    double custom_cutoff; /* if not 0 */

    bool shuffled;    /* the atoms are listed in a random order */
    size_t points[3]; /* if not 0, the lattice's shape; even numbers, unless there are no bonds */
    double spacing;   /* if not 0, so many times the usual. Below 1 the atoms shrink too */
    bool exact;       /* the atoms lie on the lattice's very points, in a box that does not vary */
    bool triclinic, skewed, rotated, left_handed; /* the box; skewed is as triclinic as reduced form allows */
    double box_scale;                             /* if not 0, the box is so many times wider than the lattice */
    double model_box_scale; /* if not 0, the model's own box is so many times wider than the first frame's */
    double offset;          /* nm from the origin, along each axis */
    double gap;             /* nm between clumps, which take the molecules in turn */
    size_t clumps;          /* up to 8; 2 if 0 */
};

/* Within half of this many nm of the cutoff, a pair may count either way. No pair of a recipe's lies within it. */
#define CUTOFF_EDGE 2e-6

struct test_case case_make(const struct recipe *recipe, size_t frames, uint64_t seed);
/* From its name, so that a new row in a table of recipes leaves the others' models as they were. */
uint64_t seed_of(const struct recipe *recipe);
/* An empty model and frames of zeros with no box, for the test to fill. */
struct test_case case_blank(size_t atoms, size_t frames);
/* Lists the atoms in a random order (rearrange.c). */
void case_shuffle(const struct test_case *input, uint64_t seed);
/* The first frame, `times` over along each box vector. Atom i of copy n becomes atom i + n atoms. */
struct test_case case_tile(const struct test_case *cell, size_t times);

#define ATOMS(...) ((const int32_t[]){ __VA_ARGS__ })
#define VALUES(...) ((const double[]){ __VA_ARGS__ })
/* add_row(model, ERG_BONDS, ATOMS(0, 1), VALUES(0.1, 2e5)) */
#define add_row(model, table, atoms, values) assert_ok(erg_model_add(model, table, 1, atoms, values, 0))

#endif
