/* A model: flat tables and settings. Readers, the builder API and the wire all produce this one structure. */
#ifndef ERG_MODEL_H
#define ERG_MODEL_H

#include "protocol/base.h"
#include "protocol/bounds.h"

#define ERG_TABLE_COUNT (ERG_LIGAND + 1)
#define ERG_SETTING_COUNT (ERG_LJPME_NZ + 1)
#define ERG_CUSTOM_KIND_COUNT (ERG_CUSTOM_CENTROID_BOND + 1)
#define ERG_TERM_BYTES (ERG_MAX_NAME_BYTES + 9) /* with room for a number */

/* The parts of an energy. A model has some of them, and reports those in this order. */
enum erg_term {
    ERG_TERM_BOND,
    ERG_TERM_ANGLE,
    ERG_TERM_TORSION,
    ERG_TERM_RB_TORSION,
    ERG_TERM_UREY_BRADLEY,
    ERG_TERM_IMPROPER,
    ERG_TERM_CMAP,
    ERG_TERM_LJ,
    ERG_TERM_COULOMB,
    ERG_TERM_LJ14,
    ERG_TERM_COULOMB14,
    ERG_TERM_DISPERSION,
    ERG_TERM_GB,
    ERG_TERM_SURFACE,
    ERG_TERM_CUSTOM, /* all custom forces together. Users see each by its own name. */
    ERG_TERM_COUNT
};

struct erg_table_shape {
    const char *name; /* on the wire and in messages: "bonds" */
    int atoms;        /* indices a row; with 0 it has one row an atom, unless it is a lookup */
    int values;       /* doubles a row */
    bool bonded;      /* its rows can be ERG_PERIODIC */
    bool lookup;      /* its rows belong to maps, types or classes */
};

extern const struct erg_table_shape erg__tables[ERG_TABLE_COUNT];
extern const char *const erg__setting_names[ERG_SETTING_COUNT];         /* "cutoff" */
extern const char *const erg__term_names[ERG_TERM_COUNT];               /* "lj14" */
extern const char *const erg__custom_kind_names[ERG_CUSTOM_KIND_COUNT]; /* "compound_bond" */

struct erg_rows {
    size_t count, capacity;
    int32_t *atoms;    /* [count][shape.atoms] */
    double *values;    /* [count][shape.values] */
    uint8_t *periodic; /* [count], 0 or 1, for a bonded table */
};

/* What a lane is for. A model is planned anew for each. */
enum erg_use {
    ERG_FOR_ENERGIES,
    ERG_FOR_TRIALS,
    ERG_FOR_SWEEPS,
    ERG_FOR_MINIMA,
    ERG_FOR_CONTACTS,
    ERG_FOR_GROUPS,
    ERG_FOR_POSES,
    ERG_USE_COUNT
};

extern const char *const erg__use_names[ERG_USE_COUNT];

struct erg_parameter {
    char *name;
    double value; /* its default */
};

struct erg_custom_force {
    struct erg_custom given; /* The model owns all that it points to. */
    struct erg_compiled *compiled;
    char term[ERG_TERM_BYTES]; /* its name, made unlike any other term's */
    /* All that was given, with no pointers: equal forces have equal bytes. `given` points into this and `pointers`. */
    char *image;
    size_t image_bytes;
    void *pointers;
};

struct erg_model {
    size_t atoms;
    double settings[ERG_SETTING_COUNT];
    double box[9]; /* all zeros: none */
    struct erg_rows tables[ERG_TABLE_COUNT];
    struct erg_parameter *parameters;
    struct erg_custom_force *customs;
    size_t parameter_count, custom_count;
    enum erg_use use;
    bool editable; /* Each frame brings every atom's row of ERG_NONBONDED (variables.h). */

    /* What a reader has learnt besides. It is neither copied, compared nor sent. */
    uint8_t *elements;           /* [atoms], or NULL */
    struct erg_atom_name *names; /* [atoms], or NULL */
    char **notes;
    size_t note_count;
};

/* erg.h describes these three. They refuse a value or an index that is wrong in itself. */
int erg__model_create(struct erg_model **model, size_t atoms);
int erg__model_add(struct erg_model *model, enum erg_table table, size_t rows, const int32_t *atoms,
                   const double *values, unsigned flags);
int erg__model_set(struct erg_model *model, enum erg_setting setting, double value);
int erg__model_set_box(struct erg_model *model, const double box[9]);

/* erg.h describes these too. In the model's copy of a force, only a nonbonded one has a width of 0 or a method; its
 * sets rise with no repeats, and its switch and correction are on only if its method uses them. Every centroid has
 * weights, which add up to 1. A force may have no rows. */
int erg__model_add_parameter(struct erg_model *model, const char *name, double value);
int erg__model_find_parameter(const struct erg_model *model, const char *name);
int erg__model_add_custom(struct erg_model *model, const struct erg_custom *custom);
/* Later forces move down by one. */
void erg__model_remove_custom(struct erg_model *model, size_t force);
/* Whether a global parameter may have this value. */
int erg__check_parameter(const char *name, double value);
/* For a valid model: makes `values` the defaults unless it is NULL, folds the offsets into their rows, and clears
 * `editable`. The dispersion correction stays as it was. A model for any use but ERG_FOR_ENERGIES must go through this.
 * A failure leaves it as it was. */
int erg__model_fix_parameters(struct erg_model *model, const double *values);
/* Fills rows[atoms][3] with those of ERG_NONBONDED as the dispersion correction counts them. As in OpenMM, that is with
 * their offsets at the parameters' defaults. It refuses rows that are then out of range. */
int erg__model_dispersion_rows(const struct erg_model *model, double *rows);

/* A row of ERG_ATOM_OFFSETS or ERG_EXCEPTION_OFFSETS. */
struct erg_offset {
    size_t row, parameter; /* the first, of ERG_NONBONDED or ERG_EXCEPTIONS */
    const double *rates;
};
struct erg_offset erg__offset_at(const struct erg_model *model, enum erg_table table, size_t index);

/* The rules that span rows, tables and settings. Nothing evaluates a model that has not passed. */
int erg__model_validate(const struct erg_model *model);

int erg__model_copy(struct erg_model **copy, const struct erg_model *model);
bool erg__model_equal(const struct erg_model *a, const struct erg_model *b);
void erg__model_free(struct erg_model *model);

/* Whether the model has a built-in force between all pairs of atoms, and so whether its method applies. */
bool erg__model_has_pairs(const struct erg_model *model);
/* The longest cutoff of any force, or 0. */
double erg__model_reach(const struct erg_model *model);
/* Whether the energy depends on a box: periodic pairs, a row that is ERG_PERIODIC, or periodicdistance(). */
bool erg__model_is_periodic(const struct erg_model *model);
/* The reciprocal sum of an Ewald method, chosen as OpenMM would where the settings leave it open. */
struct erg_mesh_choice {
    double alpha;
    int32_t size[3]; /* points along a, b and c; for ERG_EWALD, one more than the largest wave number */
};
/* For a valid model. `dispersion` asks for ERG_LJPME's second mesh. */
struct erg_mesh_choice erg__model_mesh(const struct erg_model *model, bool dispersion);

/* Fills `terms` with the built-in ones that the model has, in order, and returns how many. Users see a term for each
 * custom force after those. */
size_t erg__model_terms(const struct erg_model *model, enum erg_term terms[ERG_TERM_COUNT]);
bool erg__model_has_dispersion_correction(const struct erg_model *model);
/* The terms that users see. A name is printable UTF-8, or NULL past the last. */
size_t erg__model_term_count(const struct erg_model *model);
const char *erg__model_term_name(const struct erg_model *model, size_t term);

#endif
