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
int erg__check_setting(enum erg_setting setting, double value);
int erg__check_box_values(const double box[9]);

/* Parts of erg__model_validate(), for a model whose rows and settings are each in range. */
int erg__check_lookups(const struct erg_model *model);
int erg__check_sites(const struct erg_model *model);
int erg__check_meshes(const struct erg_model *model);

/* The first table with a row that is ERG_PERIODIC, or NULL. */
const struct erg_table_shape *erg__model_periodic_table(const struct erg_model *model);

/* The length of a, the height of b above a, and that of c above both. All 0 for a box with no volume, or none. */
void erg__box_heights(const double box[9], double heights[3]);

#endif
