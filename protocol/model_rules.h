/* The checks on a model's single parts. The builder applies them as parts arrive, and validation to the whole. */
#ifndef ERG_MODEL_RULES_H
#define ERG_MODEL_RULES_H

#include "protocol/model.h"

int erg__check_atom_count(size_t atoms);
/* Whether the table may grow by `rows`. */
int erg__check_room(const struct erg_model *model, enum erg_table table, size_t rows);
/* Messages number the rows from `first`. */
int erg__check_rows(const struct erg_model *model, enum erg_table table, size_t first, size_t rows,
                    const int32_t *atoms, const double *values);
int erg__check_row_atoms(const int32_t *atoms, int count, size_t model_atoms);
int erg__check_setting(enum erg_setting setting, double value);
int erg__check_box_values(const double box[9]);
int erg__check_custom_value(double value);
/* All of a custom force that does not need its expressions to be read. */
int erg__check_custom(const struct erg_model *model, const struct erg_custom *custom);
/* `what` names the pairs, which are [count][2]: "exceptions". */
int erg__check_distinct_pairs(const int32_t *pairs, size_t count, const char *what);

/* Parts of erg__model_validate(), for a model whose rows and settings are each in range. */
int erg__check_customs(const struct erg_model *model);
int erg__check_rows_an_atom(const struct erg_model *model);
int erg__check_exceptions(const struct erg_model *model);
int erg__check_offsets(const struct erg_model *model);
int erg__check_lookups(const struct erg_model *model);
int erg__check_sites(const struct erg_model *model);
int erg__check_meshes(const struct erg_model *model);

/* The first table with a row that is ERG_PERIODIC, or NULL. */
const struct erg_table_shape *erg__model_periodic_table(const struct erg_model *model);
bool erg__custom_is_periodic(const struct erg_custom_force *force);
/* Atoms in a row of this kind, or 0 if the kind does not fix it. */
size_t erg__custom_width(enum erg_custom_kind kind);
size_t erg__function_points(const struct erg_function *function);

/* Gives a force's name a number if a built-in term has it, or one of the model's first `earlier` custom forces. */
void erg__name_term(const struct erg_model *model, size_t earlier, const char *name, char term[ERG_TERM_BYTES]);
/* Copies up to ERG_MAX_NAME_BYTES, with '?' for each byte that is not of a printable character in UTF-8. */
void erg__copy_name(char copy[ERG_MAX_NAME_BYTES + 1], const char *name);

/* The length of a, the height of b above a, and that of c above both. All 0 for a box with no volume, or none. */
void erg__box_heights(const double box[9], double heights[3]);

#endif
