/* Custom forces: each one's code and constants, and the units of those that have rows. */
#include "kernels/plan/custom.h"

#include "kernels/plan/draft.h"
#include "protocol/ligand.h"

#include <stdlib.h>
#include <string.h>

#define INSTRUCTION_WORK 25
#define INPUT_WORK 150
#define RESTRAINT_WORK 100 /* for each of its points */
#define MEMBER_WORK 60     /* for ERG_BLOCK members of a centroid */
#define CENTROID_WORK 2000 /* A unit finds its centroids one after another, so it ends once they come to this. */

uint32_t erg__work_of_code(const struct erg_compiled *compiled)
{
    return INSTRUCTION_WORK * (compiled->energy.end - compiled->energy.first);
}

uint32_t erg__choose_sharers(const struct erg_draft *draft, const struct erg_custom_plan *force, size_t units)
{
    size_t sharers = ERG_MIN(draft->grain.warps / (2 * units + 1), draft->plan.variables.states);
    return force->varies ? (uint32_t)ERG_MAX(1, ERG_MIN(sharers, ERG_MOST_SHARERS)) : 1;
}

static void draft_code(struct erg_draft *draft, struct erg_custom_plan *force, const struct erg_compiled *compiled)
{
    force->instructions =
        erg__draft_words(draft, compiled->instructions, compiled->instruction_count * sizeof *compiled->instructions);
    force->inputs = erg__draft_words(draft, compiled->inputs, compiled->input_count * sizeof *compiled->inputs);
    force->derivatives =
        erg__draft_words(draft, compiled->derivatives, compiled->derivative_count * sizeof *compiled->derivatives);
    double *constants = erg__draft_reals(draft, compiled->constant_count, &force->constants);
    if (constants && compiled->constant_count)
        memcpy(constants, compiled->constants, compiled->constant_count * sizeof *constants);
}

static void draft_uniforms(struct erg_draft *draft, struct erg_custom_plan *force, const struct erg_compiled *compiled)
{
    double parameters[ERG_MAX_PARAMETERS];
    for (size_t k = 0; k < draft->model->parameter_count; k++)
        parameters[k] = draft->model->parameters[k].value;
    double *uniforms = erg__draft_reals(draft, compiled->uniforms, &force->uniforms);
    if (uniforms)
        erg__compiled_uniforms(compiled, parameters, uniforms);
}

static int32_t site_of(const struct erg_draft *draft, int32_t atom, bool whole)
{
    return whole ? draft->topology.copy_site[atom] : atom;
}

/* The members end in a block of sound ones, since they are read a block at a time. */
static void draft_centroids(struct erg_draft *draft, struct erg_custom_plan *force, const struct erg_custom *given)
{
    size_t total = 0;
    for (size_t set = 0; set < given->set_count; set++)
        total += given->sets[set].count;
    force->centroids = (uint32_t)draft->sites.count;
    force->members = force->centroids + (uint32_t)given->set_count + 1;
    int32_t *starts = erg__draft_append(draft, &draft->sites, given->set_count + 1 + total + ERG_BLOCK, sizeof *starts);
    double *weights = erg__draft_reals(draft, total + ERG_BLOCK, &force->weights);
    for (size_t set = 0, done = 0; starts && weights && set < given->set_count; set++) {
        for (size_t k = 0; k < given->sets[set].count; k++, done++) {
            starts[given->set_count + 1 + done] = site_of(draft, given->sets[set].atoms[k], draft->plan.periodic);
            weights[done] = given->sets[set].weights[k];
        }
        starts[set + 1] = (int32_t)done;
    }
}

struct block {
    size_t rows[ERG_BLOCK], count;
    uint32_t centroid_work;
};

static bool takes_row(const struct erg_draft *draft, const struct erg_custom *given, size_t row)
{
    const int32_t *points = given->atoms + row * given->width;
    if (given->kind != ERG_CUSTOM_CENTROID_BOND)
        return erg__draft_takes(draft, points, given->width);
    size_t of_ligand = 0, atoms = 0;
    for (size_t k = 0; draft->plan.use == ERG_FOR_POSES && k < given->width; k++) {
        const struct erg_atom_set *set = &given->sets[points[k]];
        of_ligand += erg__count_in_ligand(draft->model, set->atoms, set->count);
        atoms += set->count;
    }
    return erg__draft_has_turn(draft, of_ligand, atoms);
}

/* Takes the next rows that are long, or the next that are not. */
static struct block next_block(const struct erg_draft *draft, size_t index, bool whole, size_t *row)
{
    const struct erg_custom *given = &draft->model->customs[index].given;
    struct block block = { .count = 0 };
    for (; *row < given->rows && block.count < ERG_BLOCK && block.centroid_work < CENTROID_WORK; ++*row) {
        if (erg__custom_row_is_long(&draft->topology, index, *row) != whole || !takes_row(draft, given, *row))
            continue;
        block.rows[block.count++] = *row;
        for (size_t k = 0; given->kind == ERG_CUSTOM_CENTROID_BOND && k < given->width; k++)
            block.centroid_work +=
                MEMBER_WORK * (1 + ERG_CEIL_DIV(given->sets[given->atoms[*row * given->width + k]].count, ERG_BLOCK));
    }
    return block;
}

/* Padding repeats the last row, and is masked. */
static void draft_block(struct erg_draft *draft, const struct erg_custom_plan *force, const struct block *block,
                        bool whole)
{
    const struct erg_custom *given = &draft->model->customs[force->index].given;
    const struct erg_compiled *compiled = draft->model->customs[force->index].compiled;
    const struct erg_restraint *restraint = &compiled->restraint;
    struct erg_row_unit unit = {
        .kind = ERG_UNIT_CUSTOM_ROWS,
        .count = (uint8_t)block->count,
        .width = (uint8_t)given->width,
        .whole = whole,
        .native = !restraint->points ? ERG_NOT_NATIVE
                  : force->centroids ? ERG_RESTRAINED_CENTROIDS
                                     : ERG_RESTRAINED_SITES,
        .force = (uint16_t)force->index,
        .sites = (uint32_t)draft->sites.count,
        .values = (uint32_t)draft->values.count,
    };
    int32_t *sites =
        erg__draft_append(draft, &draft->sites, (given->width + restraint->points) * ERG_BLOCK, sizeof *sites);
    double *values = erg__draft_append(draft, &draft->values, (size_t)force->columns * ERG_BLOCK, sizeof *values);
    for (size_t lane = 0; sites && values && lane < ERG_BLOCK; lane++) {
        const size_t row = block->rows[ERG_MIN(lane, block->count - 1)];
        double columns[ERG_SLOT_COUNT];
        erg__compiled_columns(compiled, given->columns ? given->values + row * given->columns : NULL, columns);
        for (size_t k = 0; k < given->width; k++)
            sites[k * ERG_BLOCK + lane] =
                site_of(draft, given->atoms[row * given->width + k], whole && !force->centroids);
        for (size_t k = 0; k < restraint->points; k++)
            sites[(given->width + k) * ERG_BLOCK + lane] = sites[(size_t)restraint->of[k] * ERG_BLOCK + lane];
        for (size_t k = 0; k < force->columns; k++)
            values[k * ERG_BLOCK + lane] = columns[k];
    }
    const uint32_t work =
        block->centroid_work + (unit.native ? RESTRAINT_WORK * restraint->points
                                            : INPUT_WORK * (force->input_count + 1) + erg__work_of_code(compiled));
    for (; unit.sharer < force->sharers; unit.sharer++)
        erg__draft_unit(draft, (union erg_unit){ .rows = unit }, unit.sharer ? 0 : work);
}

static void draft_rows(struct erg_draft *draft, struct erg_custom_plan *force, const struct erg_custom *given)
{
    if (given->kind == ERG_CUSTOM_CENTROID_BOND)
        draft_centroids(draft, force, given);
    force->sharers = erg__choose_sharers(draft, force, ERG_CEIL_DIV(given->rows, force->centroids ? 1 : ERG_BLOCK));
    (void)erg__draft_words(draft, NULL, 0);
    erg__draft_append(draft, &draft->sites, ERG_BLOCK - 1, sizeof(int32_t)); /* Rows start on a cache line. */
    do
        for (int whole = 0; whole <= 1; whole++)
            for (size_t row = 0; row < given->rows;) {
                const struct block block = next_block(draft, force->index, whole, &row);
                if (block.count)
                    draft_block(draft, force, &block, whole);
            }
    while (erg__draft_next_piece(draft));
}

static struct erg_custom_plan describe(const struct erg_custom_force *custom, uint32_t index, uint32_t uniforms)
{
    const struct erg_compiled *compiled = custom->compiled;
    return (struct erg_custom_plan){
        .uniforms = uniforms,
        .input_count = compiled->input_count,
        .derivative_count = compiled->derivative_count,
        .columns = compiled->columns,
        .result_slot = erg__result_slot(custom),
        .energy = compiled->energy,
        .forces = compiled->forces,
        .index = index,
        .varies = compiled->uniforms > 0,
        .width = (uint32_t)custom->given.width,
        .periodic = custom->given.flags & ERG_PERIODIC,
        .reads_box = compiled->reads_box,
        .restraint = compiled->restraint,
    };
}

void erg__draft_customs(struct erg_draft *draft)
{
    const struct erg_model *model = draft->model;
    if (!model->custom_count)
        return;
    struct erg_custom_plan *forces = calloc(model->custom_count, sizeof *forces);
    draft->out_of_memory |= !forces;
    for (uint32_t k = 0, uniforms = 0; forces && k < model->custom_count; k++) {
        const struct erg_custom_force *custom = &model->customs[k];
        forces[k] = describe(custom, k, uniforms);
        uniforms += custom->compiled->uniforms;
        draft_code(draft, &forces[k], custom->compiled);
        if (!draft->plan.variables.head)
            draft_uniforms(draft, &forces[k], custom->compiled);
        if (!custom->given.width)
            erg__draft_custom_pairs(draft, &forces[k]);
        else if (model->use != ERG_FOR_CONTACTS)
            draft_rows(draft, &forces[k], &custom->given);
    }
    draft->plan.customs = erg__draft_words(draft, forces, forces ? model->custom_count * sizeof *forces : 0);
    const size_t group_bytes = sizeof(struct erg_searched_group);
    draft->plan.searched = erg__draft_words(draft, draft->searched.items, draft->searched.count * group_bytes);
    draft->plan.searched_count = (uint32_t)draft->searched.count;
    draft->plan.changed = erg__draft_words(draft, draft->changed.items, draft->changed.count * group_bytes);
    draft->plan.changed_count = (uint32_t)draft->changed.count;
    free(forces);
}
