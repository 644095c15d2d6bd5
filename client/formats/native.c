#include "client/formats/native.h"

#include "client/formats/system.h"
#include "protocol/model_rules.h"

#include <stdlib.h>

#define MOST_STEPS (1 << 26) /* nodes multiplied out. Forces after that stay compiled, which is just as right. */

/* Pairs come first, since their exclusions may become the exceptions that bonds then join. */
static const struct form {
    enum erg_custom_kind kind;
    enum erg_term term;
    int (*adopt)(const struct erg_candidate *candidate);
} FORMS[] = {
    { ERG_CUSTOM_NONBONDED, ERG_TERM_LJ, erg__adopt_pairs },
    { ERG_CUSTOM_BOND, ERG_TERM_LJ14, erg__adopt_exceptions },
    { ERG_CUSTOM_TORSION, ERG_TERM_IMPROPER, erg__adopt_impropers },
};

int erg__adopt_rows(struct erg_model *model, enum erg_table table, size_t rows, const int32_t *atoms,
                    const double *values, unsigned flags)
{
    int err = erg__model_add(model, table, rows, atoms, values, flags);
    if (!err && (err = erg__check_rows_an_atom(model)))
        model->tables[table].count -= rows;
    return err == ERG_E_MEMORY ? err : !err;
}

static int try_form(const struct form *form, struct erg_candidate candidate)
{
    struct erg_dag dag;
    if (!erg__dag_init(&dag, candidate.custom)) {
        struct erg_node *energy = erg__parse(&dag, candidate.model);
        erg__lower(&energy, 1);
        candidate.energy = erg__list(&energy, 1, NULL);
        if (energy->depends & ERG_ON_GEOMETRY)
            candidate.values = erg__dag_allocate(&dag, candidate.energy.count, sizeof *candidate.values);
    }
    int result = candidate.values ? form->adopt(&candidate) : dag.error == ERG_E_MEMORY ? dag.error : 0;
    free(candidate.values);
    erg__dag_free(&dag);
    return result;
}

/* It goes backwards, so that a note has the name that the force would have had. */
static int replace_all(const struct form *form, struct erg_candidate candidate)
{
    struct erg_model *model = candidate.model;
    for (size_t k = model->custom_count; k--;) {
        const struct erg_custom_force *force = &model->customs[k];
        if (force->given.kind != form->kind || !force->given.rows || force->compiled->derivative_count)
            continue;
        candidate.custom = &force->given;
        candidate.compiled = force->compiled;
        int result = try_form(form, candidate);
        if (!result)
            continue;
        if (result < 0 || (result = erg__model_note(model, "the custom force \"%s\" runs natively, in the term %s",
                                                    force->term, erg__term_names[form->term])))
            return result;
        erg__model_remove_custom(model, k);
    }
    return 0;
}

int erg__use_native_forms(struct erg_model *model)
{
    if (!model->custom_count || erg__model_validate(model))
        return 0;
    int err = 0;
    size_t steps_left = MOST_STEPS;
    struct erg_candidate candidate = { .model = model, .steps_left = &steps_left };
    for (size_t k = 0; k < ERG_COUNT(FORMS) && !err; k++)
        err = replace_all(&FORMS[k], candidate);
    return err;
}
