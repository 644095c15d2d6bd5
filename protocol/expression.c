/* Takes a custom force through the passes of expression.h. */
#include "protocol/expression_algebra.h"
#include "protocol/expression_emit.h"

#include <stdlib.h>

#define MOST_INPUTS ((ERG_SLOT_COUNT - 2) / 2)
#define ROOMY_SCRATCH 16 /* slots */

struct job {
    struct erg_dag dag;
    struct erg_compiled *compiled;
    struct erg_node *inputs[MOST_INPUTS];
    struct erg_node **roots; /* the energy, its slopes, and its derivatives by parameters */
    uint32_t slope_count, root_count;
    struct erg_node **columns, **uniforms;
    struct erg_restraint_nodes restraint;
    struct erg_node **restraint_uniforms;
    uint32_t restraint_uniform_count;
};

static void add_input(struct job *job, struct erg_node *input)
{
    struct erg_compiled *compiled = job->compiled;
    if (input->place)
        return;
    if (compiled->input_count == MOST_INPUTS) {
        erg__dag_fail(&job->dag, ERG_E_LIMIT, "it reads more than %d distances, angles and coordinates", MOST_INPUTS);
        return;
    }
    job->inputs[compiled->input_count++] = input;
    input->place = compiled->input_count;
    compiled->reads_coordinates |= is_input(input, ERG_IN_COORDINATE);
    compiled->reads_box |= is_input(input, ERG_IN_BOX);
}

static bool is_coordinate(const struct erg_node *node, int point, int axis)
{
    return is_input(node, ERG_IN_COORDINATE) && erg__input_of(node).of[0] == point && erg__input_of(node).of[1] == axis;
}

/* Whether a call takes coordinates other than as whole points of which it finds the nearest images. */
static bool takes_absolute_coordinates(const struct erg_node *call)
{
    struct erg_node *arguments[ERG_MOST_ARGUMENTS];
    size_t count = erg__arguments(call, arguments);
    bool periodic = call->index < ERG_CALL_TABLES && count > 3 * erg__points_of(call->index);
    for (size_t k = 0; k < count; k++) {
        if (!is_input(arguments[k], ERG_IN_COORDINATE))
            continue;
        for (int axis = 0; axis < 3; axis++)
            if (!periodic || !is_coordinate(arguments[k - k % 3 + axis], erg__input_of(arguments[k]).of[0], axis))
                return true;
    }
    return false;
}

static bool uses_absolute_coordinates(const struct erg_node *node)
{
    if (node->op == ERG_NODE_CALL)
        return takes_absolute_coordinates(node);
    return node->op != ERG_NODE_ARGUMENT &&
           ((node->a && is_input(node->a, ERG_IN_COORDINATE)) || (node->b && is_input(node->b, ERG_IN_COORDINATE)));
}

static int by_parameter(const void *a, const void *b)
{
    return (int)((const struct erg_derivative *)a)->parameter - (int)((const struct erg_derivative *)b)->parameter;
}

static void survey(struct job *job, struct erg_node *energy)
{
    struct erg_dag *dag = &job->dag;
    struct erg_compiled *compiled = job->compiled;
    struct erg_node *own = erg__own_input(dag);
    bool pair = !dag->custom->width;
    if (own)
        add_input(job, own);
    if (pair)
        add_input(job, pair_input(dag, ERG_IN_INVERSE));
    struct erg_list list = erg__list(&energy, 1, NULL);
    uint32_t named = 0;
    compiled->absolute = is_input(energy, ERG_IN_COORDINATE);
    EACH_NODE (node, list) {
        if (node->op == ERG_NODE_INPUT)
            add_input(job, node);
        compiled->absolute |= uses_absolute_coordinates(node);
        named += node->op == ERG_NODE_GLOBAL;
    }
    job->slope_count = compiled->input_count - pair;
    compiled->inputs = erg__dag_allocate(dag, compiled->input_count, sizeof *compiled->inputs);
    compiled->derivatives = erg__dag_allocate(dag, named, sizeof *compiled->derivatives);
    if (!compiled->inputs || !compiled->derivatives)
        return;
    for (uint32_t k = 0; k < compiled->input_count; k++)
        compiled->inputs[k] = erg__input_of(job->inputs[k]);
    EACH_NODE (node, list)
        if (node->op == ERG_NODE_GLOBAL)
            compiled->derivatives[compiled->derivative_count++].parameter = node->index;
    qsort(compiled->derivatives, named, sizeof *compiled->derivatives, by_parameter);
}

static struct erg_node *parameter_of(struct job *job, uint32_t derivative)
{
    return erg__node(&job->dag, ERG_NODE_GLOBAL, NULL, NULL, job->compiled->derivatives[derivative].parameter, 0);
}

static void derive(struct job *job, struct erg_node *energy)
{
    struct erg_dag *dag = &job->dag;
    const struct erg_compiled *compiled = job->compiled;
    job->roots = erg__dag_allocate(dag, 1 + job->slope_count + compiled->derivative_count, sizeof(struct erg_node *));
    if (!job->roots)
        return;
    job->roots[job->root_count++] = energy;
    for (uint32_t k = 0; k < job->slope_count; k++)
        job->roots[job->root_count++] = erg__differentiate(energy, job->inputs[k]);
    erg__regroup(job->roots + 1, job->slope_count, false);
    for (uint32_t k = 0; k < compiled->derivative_count; k++) {
        job->roots[job->root_count] = erg__differentiate(energy, parameter_of(job, k));
        erg__regroup(&job->roots[job->root_count++], 1, false);
    }
    erg__lower(job->roots, job->root_count);
}

static void find_native_form(struct job *job, struct erg_node *written)
{
    struct erg_compiled *compiled = job->compiled;
    if (!erg__find_restraint(&job->restraint, written))
        return;
    const uint32_t count = ERG_RESTRAINT_UNIFORMS * (1 + compiled->derivative_count);
    struct erg_node **uniforms = erg__dag_allocate(&job->dag, count, sizeof(struct erg_node *));
    if (!uniforms)
        return;
    for (uint32_t k = 0; k < count; k++) {
        uniforms[k] = job->restraint.uniforms[k % ERG_RESTRAINT_UNIFORMS];
        if (k >= ERG_RESTRAINT_UNIFORMS)
            uniforms[k] = erg__differentiate(uniforms[k], parameter_of(job, k / ERG_RESTRAINT_UNIFORMS - 1));
    }
    compiled->restraint = job->restraint.form;
    job->restraint_uniforms = uniforms;
    job->restraint_uniform_count = written->depends & ERG_ON_GLOBALS ? count : 0;
    erg__lower(uniforms, count);
    erg__lower(job->restraint.columns, erg__restraint_columns(compiled->restraint.points));
}

/* The code shares those that it reads too. */
static uint32_t put_first(struct erg_node **hoisted, struct erg_node *const *nodes, uint32_t count)
{
    for (uint32_t k = 0; k < count; k++) {
        hoisted[k] = nodes[k];
        if (nodes[k]->depends)
            nodes[k]->place = k + 1;
    }
    return count;
}

static bool is_uniform(const struct erg_node *node)
{
    return node->depends <= ERG_ON_GLOBALS;
}

/* Numbers the columns and uniforms that the code will read, and returns the first slot that they leave free. */
static uint32_t hoist(struct job *job, erg_node_test *is_leaf)
{
    struct erg_compiled *compiled = job->compiled;
    while (compiled->columns)
        job->columns[--compiled->columns]->place = 0;
    while (compiled->uniforms)
        job->uniforms[--compiled->uniforms]->place = 0;
    compiled->columns =
        put_first(job->columns, job->restraint.columns, erg__restraint_columns(compiled->restraint.points));
    compiled->uniforms = put_first(job->uniforms, job->restraint_uniforms, job->restraint_uniform_count);
    EACH_NODE (node, erg__list(job->roots, job->root_count, is_leaf)) {
        struct erg_node *hoisted = node->twin ? node->twin : node;
        if (hoisted->place || !node->depends || (node->a && !is_leaf(node)))
            continue;
        uint32_t *count = is_uniform(node) ? &compiled->uniforms : &compiled->columns;
        (is_uniform(node) ? job->uniforms : job->columns)[*count] = hoisted;
        hoisted->place = ++*count;
    }
    return 2 * compiled->input_count + compiled->columns * (job->dag.custom->width ? 1 : 2) + 1;
}

/* If the columns would fill the slots and the rows' own values would take fewer, the code works from those. */
static void lay_out(struct job *job, struct erg_program *program)
{
    program->is_leaf = erg__is_hoistable;
    program->scratch = hoist(job, program->is_leaf);
    if (program->scratch > ERG_SLOT_COUNT - ROOMY_SCRATCH) {
        if (hoist(job, is_uniform) < program->scratch)
            program->is_leaf = is_uniform;
        program->scratch = hoist(job, program->is_leaf);
    }
    program->inputs = job->compiled->input_count;
    program->columns = job->compiled->columns;
    program->results = program->scratch - program->inputs - 1;
    if (program->scratch > ERG_SLOT_COUNT)
        erg__dag_fail(&job->dag, ERG_E_LIMIT, "its geometry and parameters need more than %d values at once",
                      ERG_SLOT_COUNT);
}

static void emit_all(struct job *job)
{
    struct erg_dag *dag = &job->dag;
    struct erg_compiled *compiled = job->compiled;
    job->columns = erg__dag_allocate(dag, dag->nodes + ERG_RESTRAINT_COLUMNS, sizeof(struct erg_node *));
    job->uniforms = erg__dag_allocate(dag, dag->nodes + job->restraint_uniform_count, sizeof(struct erg_node *));
    compiled->host = erg__dag_allocate(dag, 1, sizeof *compiled->host);
    if (!job->columns || !job->uniforms || !compiled->host)
        return;
    struct erg_program engine = { .dag = dag }, host = { .dag = dag };
    lay_out(job, &engine);
    compiled->energy = erg__emit(&engine, job->roots, 1, true);
    compiled->forces = erg__emit(&engine, job->roots, 1 + job->slope_count, false);
    for (uint32_t k = 0; k < compiled->derivative_count; k++)
        compiled->derivatives[k].code = erg__emit(&engine, job->roots + 1 + job->slope_count + k, 1, false);
    compiled->instructions = engine.instructions;
    compiled->instruction_count = engine.count;
    compiled->host->columns = erg__emit(&host, job->columns, compiled->columns, false);
    compiled->host->uniforms = erg__emit(&host, job->uniforms, compiled->uniforms, false);
    compiled->host->instructions = host.instructions;
    compiled->host->result_slot = engine.results;
    compiled->constants = dag->constants;
    compiled->constant_count = dag->constant_count;
    dag->constants = NULL;
}

int erg__compile(struct erg_compiled **compiled, const struct erg_custom *custom, const struct erg_model *model)
{
    struct job job = { 0 };
    erg__dag_init(&job.dag, custom);
    job.compiled = erg__dag_allocate(&job.dag, 1, sizeof *job.compiled);
    if (job.compiled) {
        struct erg_node *written = erg__parse(&job.dag, model), *energy = written;
        erg__regroup(&energy, 1, true);
        survey(&job, energy);
        derive(&job, energy);
        find_native_form(&job, written);
        emit_all(&job);
    }
    free(job.roots);
    free(job.columns);
    free(job.uniforms);
    free(job.restraint_uniforms);
    erg__dag_free(&job.dag);
    if (job.dag.error)
        erg__compiled_free(job.compiled);
    else
        *compiled = job.compiled;
    return job.dag.error;
}

void erg__compiled_free(struct erg_compiled *compiled)
{
    if (!compiled)
        return;
    if (compiled->host)
        free(compiled->host->instructions);
    free(compiled->host);
    free(compiled->instructions);
    free(compiled->constants);
    free(compiled->inputs);
    free(compiled->derivatives);
    free(compiled);
}
