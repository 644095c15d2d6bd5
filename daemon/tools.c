#include "daemon/tools.h"

#include "protocol/compiled.h"

static int create_driver(struct erg_tools *tools, const struct erg_model *model, enum erg_precision precision)
{
    int error = 0;
    if (model->use == ERG_FOR_GROUPS && !(error = erg__grouper_create(&tools->grouper, model, precision)))
        tools->driver = erg__grouper_driver(tools->grouper);
    if (model->use == ERG_FOR_TRIALS && !(error = erg__trials_create(&tools->trials, model, precision)))
        tools->driver = erg__trials_driver(tools->trials);
    if (model->use == ERG_FOR_SWEEPS && !(error = erg__sweeper_create(&tools->sweeper, model, precision)))
        tools->driver = erg__sweeper_driver(tools->sweeper);
    if (model->use == ERG_FOR_MINIMA && !(error = erg__minimizer_create(&tools->minimizer, model, precision)))
        tools->driver = erg__minimizer_driver(tools->minimizer);
    if (model->use == ERG_FOR_CONTACTS && !(error = erg__contacts_create(&tools->contacts, model, precision)))
        tools->driver = erg__contacts_driver(tools->contacts);
    if (model->use == ERG_FOR_POSES && !(error = erg__scorer_create(&tools->scorer, model, precision)))
        tools->driver = erg__scorer_driver(tools->scorer);
    return tools->trials || tools->sweeper ? erg__molecules_init(&tools->molecules, model) : error;
}

int erg__tools_init(struct erg_tools *tools, const struct erg_model *model, enum erg_precision precision)
{
    *tools = (struct erg_tools){
        .atoms = model->atoms,
        .terms = erg__model_term_count(model),
        .parameters = model->parameter_count,
    };
    for (const struct erg_custom_force *force = model->customs; force < model->customs + model->custom_count; force++) {
        tools->uniforms += force->compiled->uniforms;
        tools->integrates |= force->given.long_range_correction && force->compiled->uniforms;
    }
    erg__parameter_names_init(&tools->names, model);
    int error = erg__caller_create(&tools->caller, model, precision);
    return error ? error : create_driver(tools, model, precision);
}

void erg__tools_fini(struct erg_tools *tools)
{
    erg__grouper_free(tools->grouper);
    erg__trials_free(tools->trials);
    erg__sweeper_free(tools->sweeper);
    erg__minimizer_free(tools->minimizer);
    erg__contacts_free(tools->contacts);
    erg__scorer_free(tools->scorer);
    erg__molecules_fini(&tools->molecules);
    erg__caller_free(tools->caller);
}
