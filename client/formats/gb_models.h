/* Amber's five Generalised Born models, with the constants that OpenMM's CustomGBForce expressions give them. */
#ifndef ERG_GB_MODELS_H
#define ERG_GB_MODELS_H

#include "protocol/model.h"

enum erg_gb_name { ERG_HCT, ERG_OBC1, ERG_OBC2, ERG_GBN, ERG_GBN2, ERG_GB_MODEL_COUNT };

struct erg_gb_model {
    const char *name;  /* as struct erg_read_options spells it */
    const char *radii; /* the set that it was fitted with */
    double offset, neck_scale;
    double rescaling[3]; /* alpha, beta and gamma; HCT has none, and GBn2 has its own for each atom */
};

extern const struct erg_gb_model erg__gb_models[ERG_GB_MODEL_COUNT];

struct erg_gb_atom {
    double charge, radius, scale;
    double rescaling[3]; /* used by GBn2 only */
    double neck_class;
};

/* Sets the form, the offset, the neck scale and the surface tension. */
void erg__gb_choose(struct erg_model *model, enum erg_gb_name name);
int erg__gb_add_atom(struct erg_model *model, enum erg_gb_name name, const struct erg_gb_atom *atom);
/* Which of the five a model with GB rows has, or "custom". */
const char *erg__gb_name(const struct erg_model *model);
/* The Debye constant, in 1 / nm, of 1 mol/l of salt in the model's solvent. It goes with the root of the molarity. */
double erg__gb_molar_kappa(const struct erg_model *model);

/* The neck tables cover these radii, in nm. */
#define ERG_MIN_NECK_RADIUS 0.1
#define ERG_MAX_NECK_RADIUS 0.2
/* A row of ERG_GB_NECKS, for an atom of one radius screened by one of another. */
void erg__gb_neck(double radius, double screening_radius, double row[2]);

#endif
