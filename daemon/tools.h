/* What a handle's tasks work with. Each use has only its own. */
#ifndef ERG_TOOLS_H
#define ERG_TOOLS_H

#include "protocol/contacts.h"
#include "protocol/group_record.h"
#include "protocol/grouper.h"
#include "protocol/minimizer.h"
#include "protocol/parameters_json.h"
#include "protocol/scorer.h"
#include "protocol/sweeper.h"
#include "protocol/trials.h"

struct erg_tools {
    size_t atoms, terms, parameters;
    size_t uniforms; /* for each state */
    bool integrates; /* A long-range correction depends on the parameters. */
    struct erg_parameter_names names;
    struct erg_caller *caller;
    struct erg_driver *driver;      /* NULL for energies */
    struct erg_molecules molecules; /* for trials and sweeps */
    struct erg_grouper *grouper;
    struct erg_trials *trials;
    struct erg_sweeper *sweeper;
    struct erg_minimizer *minimizer;
    struct erg_contact_finder *contacts;
    struct erg_scorer *scorer;
};

/* For any thread; it can take long. The model must outlive the tools. erg__tools_fini() follows, whatever happens. */
int erg__tools_init(struct erg_tools *tools, const struct erg_model *model, enum erg_precision precision);
void erg__tools_fini(struct erg_tools *tools);

#endif
