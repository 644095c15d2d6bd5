/* erg_model_describe: what a model holds and which settings apply to it, as JSON. docs/files.md lists the keys. */
#include "client/formats/gb_models.h"
#include "client/formats/system.h"
#include "protocol/compiled.h"
#include "protocol/message.h"
#include "protocol/model_rules.h"

#include <math.h>

#define DECIMALS 1e6

/* Hides the rounding of a sum, or of a square root. */
static double tidy(double value)
{
    return round(value * DECIMALS) / DECIMALS + 0.0; /* the sum turns -0 into 0 */
}

static void describe_mesh(struct erg_draft *draft, const struct erg_model *model, bool dispersion)
{
    struct erg_mesh_choice mesh = erg__model_mesh(model, dispersion);
    erg__draft_number(draft, draft->head, dispersion ? "dispersion_alpha" : "alpha", mesh.alpha);
    erg__draft_array(draft, draft->head, dispersion ? "dispersion_grid" : "grid", ERG_INT32, mesh.size, 3);
}

static void describe_method(struct erg_draft *draft, const struct erg_model *model)
{
    const double *settings = model->settings;
    enum erg_method method = erg__model_has_pairs(model) ? (enum erg_method)settings[ERG_METHOD] : ERG_NO_CUTOFF;
    erg__draft_text(draft, draft->head, "method", erg__method_names[method]);
    if (method != ERG_NO_CUTOFF)
        erg__draft_number(draft, draft->head, "cutoff", settings[ERG_CUTOFF]);
    if (method != ERG_NO_CUTOFF && method != ERG_LJPME && settings[ERG_SWITCH] >= 0)
        erg__draft_number(draft, draft->head, "switch", settings[ERG_SWITCH]);
    if (method >= ERG_EWALD)
        describe_mesh(draft, model, false);
    if (method == ERG_LJPME)
        describe_mesh(draft, model, true);
    if (model->tables[ERG_GB].count) {
        erg__draft_text(draft, draft->head, "implicit", erg__gb_name(model));
        erg__draft_number(draft, draft->head, "salt",
                          tidy(pow(settings[ERG_GB_KAPPA] / erg__gb_molar_kappa(model), 2)));
    }
}

static void describe_terms(struct erg_draft *draft, const struct erg_model *model)
{
    cJSON *terms = erg__draft_list(draft, draft->head, "terms");
    for (size_t term = 0, count = erg_model_terms(model); term < count; term++)
        erg__draft_text(draft, terms, NULL, erg_model_term_name(model, term));
}

static void describe_custom(struct erg_draft *draft, cJSON *object, const struct erg_custom_force *force)
{
    const struct erg_custom *custom = &force->given;
    erg__draft_text(draft, object, "term", force->term);
    erg__draft_text(draft, object, "kind", erg__custom_kind_names[custom->kind]);
    erg__draft_number(draft, object, "rows", (double)custom->rows);
    erg__draft_bool(draft, object, "periodic", erg__custom_is_periodic(force));
    erg__draft_text(draft, object, "runs", force->compiled->restraint.points ? "native" : "compiled");
    if (custom->method != ERG_NO_CUTOFF)
        erg__draft_number(draft, object, "cutoff", custom->cutoff);
    if (custom->switched)
        erg__draft_number(draft, object, "switch", custom->switch_distance);
    if (custom->kind != ERG_CUSTOM_NONBONDED)
        return;
    size_t groups = custom->set_count / 2;
    erg__draft_number(draft, object, "interaction_groups", (double)groups);
    erg__draft_bool(draft, object, "long_range_correction", custom->long_range_correction);
}

static void describe_customs(struct erg_draft *draft, const struct erg_model *model)
{
    cJSON *parameters = model->parameter_count ? erg__draft_object(draft, draft->head, "parameters") : NULL;
    for (size_t k = 0; k < model->parameter_count; k++)
        erg__draft_number(draft, parameters, model->parameters[k].name, model->parameters[k].value);
    cJSON *customs = model->custom_count ? erg__draft_list(draft, draft->head, "customs") : NULL;
    for (size_t k = 0; k < model->custom_count; k++)
        describe_custom(draft, erg__draft_object(draft, customs, NULL), &model->customs[k]);
}

static void describe_rows(struct erg_draft *draft, const struct erg_model *model)
{
    cJSON *rows = erg__draft_object(draft, draft->head, "rows");
    size_t sites = 0;
    for (int table = 0; table < ERG_TABLE_COUNT; table++) {
        size_t count = model->tables[table].count;
        if (count)
            erg__draft_number(draft, rows, erg__tables[table].name, (double)count);
        if (table >= ERG_PAIR_SITES && table <= ERG_LOCAL_SITES)
            sites += count;
    }
    erg__draft_number(draft, draft->head, "virtual_sites", (double)sites);
}

int erg_model_describe(const erg_model *model, char **json)
{
    if (!model || !json)
        return ERG_NULL_ARGUMENT();
    struct erg_draft draft = { .head = cJSON_CreateObject(), .arrays_inline = true };
    double heights[3];
    erg__box_heights(model->box, heights);
    erg__draft_number(&draft, draft.head, "atoms", (double)model->atoms);
    erg__draft_number(&draft, draft.head, "net_charge", tidy(erg__model_net_charge(model)));
    describe_terms(&draft, model);
    erg__draft_bool(&draft, draft.head, "periodic", erg__model_is_periodic(model));
    if (erg__model_is_periodic(model) && heights[0] > 0)
        erg__draft_array(&draft, draft.head, "box", ERG_FLOAT64, model->box, ERG_COUNT(model->box));
    describe_method(&draft, model);
    describe_rows(&draft, model);
    describe_customs(&draft, model);
    erg__draft_texts(&draft, draft.head, "notes", (const char *const *)model->notes, model->note_count);
    size_t size = 0;
    return erg__draft_finish(&draft, json, &size);
}
