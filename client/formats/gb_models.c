#include "client/formats/gb_models.h"

#include <math.h>
#include <string.h>

#define ENGINE_COULOMB 138.93545764438198
#define EXPRESSION_COULOMB 138.935485
#define EXPRESSION_SURFACE 28.3919551 /* 4 pi times the surface tension */
#define ROOM_TEMPERATURE 298.15
#define DEBYE_FACTOR 503.3355 /* kappa, in 1 / nm, over the root of molarity / (dielectric temperature) */
#define ION_EXCLUSION 0.73    /* Amber's allowance for the layer that ions cannot enter */

const struct erg_gb_model erg__gb_models[ERG_GB_MODEL_COUNT] = {
    [ERG_HCT] = { "hct", "mbondi", 0.009, 0, { 0 } },
    [ERG_OBC1] = { "obc1", "mbondi2", 0.009, 0, { 0.8, 0, 2.909125 } },
    [ERG_OBC2] = { "obc2", "mbondi2", 0.009, 0, { 1, 0.8, 4.85 } },
    [ERG_GBN] = { "gbn", "bondi", 0.009, 0.361825, { 1.09511284, 1.907992938, 2.50798245 } },
    [ERG_GBN2] = { "gbn2", "mbondi3", 0.0195141, 0.826836, { 0 } },
};

void erg__gb_choose(struct erg_model *model, enum erg_gb_name name)
{
    model->settings[ERG_GB_FORM] = name == ERG_HCT ? ERG_GB_HCT : ERG_GB_TANH;
    model->settings[ERG_GB_OFFSET] = erg__gb_models[name].offset;
    model->settings[ERG_GB_NECK_SCALE] = erg__gb_models[name].neck_scale;
    model->settings[ERG_SURFACE_TENSION] = EXPRESSION_SURFACE / (4 * M_PI);
}

int erg__gb_add_atom(struct erg_model *model, enum erg_gb_name name, const struct erg_gb_atom *atom)
{
    /* The expressions have a Coulomb constant of their own, which the charges absorb. GBSAOBCForce has not. */
    double form = model->settings[ERG_GB_FORM];
    double charge = atom->charge * (form == ERG_GB_OBC2 ? 1 : sqrt(EXPRESSION_COULOMB / ENGINE_COULOMB));
    int err = erg__model_add(model, ERG_GB, 1, NULL, (const double[]){ charge, atom->radius, atom->scale }, 0);
    if (err || form != ERG_GB_TANH)
        return err;
    double row[4] = { [3] = atom->neck_class };
    memcpy(row, name == ERG_GBN2 ? atom->rescaling : erg__gb_models[name].rescaling, sizeof atom->rescaling);
    return erg__model_add(model, ERG_GB_RESCALING, 1, NULL, row, 0);
}

static bool is_rescaled_by(const struct erg_rows *rows, const double rescaling[3])
{
    for (size_t row = 0; row < rows->count; row++)
        if (memcmp(&rows->values[4 * row], rescaling, 3 * sizeof *rescaling) != 0)
            return false;
    return true;
}

const char *erg__gb_name(const struct erg_model *model)
{
    if (model->settings[ERG_GB_FORM] != ERG_GB_TANH)
        return erg__gb_models[model->settings[ERG_GB_FORM] == ERG_GB_HCT ? ERG_HCT : ERG_OBC2].name;
    for (int name = ERG_OBC1; name < ERG_GB_MODEL_COUNT; name++)
        if (model->settings[ERG_GB_NECK_SCALE] == erg__gb_models[name].neck_scale &&
            (name == ERG_GBN2 || is_rescaled_by(&model->tables[ERG_GB_RESCALING], erg__gb_models[name].rescaling)))
            return erg__gb_models[name].name;
    return "custom";
}

double erg__gb_molar_kappa(const struct erg_model *model)
{
    return ION_EXCLUSION * DEBYE_FACTOR / sqrt(model->settings[ERG_SOLVENT_DIELECTRIC] * ROOM_TEMPERATURE);
}
