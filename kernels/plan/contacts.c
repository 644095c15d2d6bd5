/* What a search for contacts needs: the pairs that it leaves out, the exceptions by atom, and room for a list. */
#include "kernels/plan/contacts.h"

#include "kernels/plan/draft.h"
#include "protocol/graph.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* For each atom, as in erg_planned.work. */
#define SORT_WORK 5
#define SEARCH_WORK 800
#define SEND_WORK 100

/* Keeps those of the pairs that the force excludes, and returns how many. */
static size_t keep_excluded(struct erg_draft *draft, int32_t (*pairs)[2], size_t count, const struct erg_custom *force)
{
    struct erg_graph graph;
    if (erg__graph_init(&graph, draft->plan.atoms, force->exclusions, force->exclusion_count)) {
        draft->out_of_memory = true;
        return 0;
    }
    size_t kept = 0;
    for (size_t k = 0; k < count; k++)
        if (erg__graph_joins(&graph, pairs[k][0], pairs[k][1]))
            memmove(pairs[kept++], pairs[k], sizeof *pairs);
    erg__graph_fini(&graph);
    return kept;
}

/* The exceptions. Where custom forces stand in for the built-in pairs, also what all of those exclude. */
static uint32_t draft_exclusions(struct erg_draft *draft)
{
    const struct erg_model *model = draft->model;
    const struct erg_rows *exceptions = &model->tables[ERG_EXCEPTIONS];
    const struct erg_custom_force *force = NULL;
    for (size_t k = model->custom_count; k--;)
        force = model->customs[k].given.width ? force : &model->customs[k];
    if (!force || !force->given.exclusion_count || model->tables[ERG_NONBONDED].count)
        return erg__draft_atom_exclusions(draft, exceptions->atoms, exceptions->count);
    size_t count = force->given.exclusion_count;
    int32_t(*pairs)[2] = calloc(count + exceptions->count, sizeof *pairs);
    if (!pairs) {
        draft->out_of_memory = true;
        return 0;
    }
    memcpy(pairs, force->given.exclusions, count * sizeof *pairs);
    while (++force != model->customs + model->custom_count)
        count = force->given.width ? count : keep_excluded(draft, pairs, count, &force->given);
    if (exceptions->count)
        memcpy(pairs + count, exceptions->atoms, exceptions->count * sizeof *pairs);
    const uint32_t start = erg__draft_atom_exclusions(draft, *pairs, count + exceptions->count);
    free(pairs);
    return start;
}

/* A block of sound rows follows, since they are read a block at a time. */
static void draft_exceptions(struct erg_draft *draft, struct erg_contact_plan *plan)
{
    const struct erg_rows *rows = &draft->model->tables[ERG_EXCEPTIONS];
    const size_t atoms = draft->plan.atoms, stride = rows->count + ERG_BLOCK;
    plan->exception_stride = (uint32_t)stride;
    plan->exception_starts = (uint32_t)draft->sites.count;
    plan->exception_partners = plan->exception_starts + (uint32_t)atoms + 1;
    int32_t *starts = erg__draft_append(draft, &draft->sites, atoms + 1 + stride, sizeof *starts);
    double *columns = erg__draft_reals(draft, ERG_EXCEPTION_WORDS * stride, &plan->exception_words);
    if (!starts || !columns)
        return;
    const int32_t(*pairs)[2] = (const int32_t(*)[2])rows->atoms;
    for (size_t row = 0; row < rows->count; row++)
        starts[ERG_MIN(pairs[row][0], pairs[row][1])]++;
    for (size_t atom = 0; atom < atoms; atom++)
        starts[atom + 1] += starts[atom];
    for (size_t row = 0; row < rows->count; row++) {
        const size_t place = (size_t)--starts[ERG_MIN(pairs[row][0], pairs[row][1])];
        double words[ERG_EXCEPTION_WORDS];
        erg__exception_words(rows->values + 3 * row, words);
        starts[atoms + 1 + place] = ERG_MAX(pairs[row][0], pairs[row][1]);
        for (size_t k = 0; k < ERG_EXCEPTION_WORDS; k++)
            columns[k * stride + place] = words[k];
    }
}

static void lay_out_lists(struct erg_draft *draft, struct erg_contact_plan *plan)
{
    /* A stretch of the list is made of whole atoms' pairs, so it can overhang at both ends. */
    const size_t atoms = draft->plan.atoms, listed = plan->room + 2 * atoms + ERG_BLOCK;
    const size_t blocks = atoms / ERG_CONTACT_BLOCK + 1;
    plan->state_at = erg__draft_scratch(draft, sizeof(struct erg_contact_state));
    plan->sides_at = erg__draft_scratch(draft, atoms);
    plan->own_starts_at = erg__draft_scratch(draft, blocks * ERG_CONTACT_BLOCK * sizeof(uint32_t));
    plan->block_starts_at = erg__draft_scratch(draft, blocks * sizeof(uint64_t));
    plan->firsts_at = erg__draft_scratch(draft, listed * sizeof(int32_t));
    plan->seconds_at = erg__draft_scratch(draft, listed * sizeof(int32_t));
    plan->energies_at = erg__draft_scratch(draft, listed * sizeof(double));
}

static void draft_stages(struct erg_draft *draft)
{
    const uint32_t atoms = draft->plan.atoms, *cells = draft->plan.cells.size;
    const uint32_t spans = ERG_CEIL_DIV(atoms, ERG_BLOCK), turns = ERG_CEIL_DIV(atoms, ERG_CONTACT_TURN);
    const double each = atoms;
    erg__draft_stage(draft, ERG_CONTACTS_TAKE, 1, 0);
    erg__draft_stage(draft, ERG_CONTACTS_READ,
                     ERG_CEIL_DIV(atoms * (uint32_t)sizeof(float[3]), draft->grain.item_bytes), 0);
    erg__draft_stage(draft, ERG_CONTACTS_BIN, spans, SORT_WORK * each);
    erg__draft_stage(draft, ERG_CONTACTS_SCAN, cells[0] * cells[1], SORT_WORK * each);
    erg__draft_stage(draft, ERG_CONTACTS_PLACE, spans, SORT_WORK * each);
    erg__draft_stage(draft, ERG_CONTACTS_COUNT, turns, SEARCH_WORK * each);
    erg__draft_stage(draft, ERG_CONTACTS_ADD_UP, atoms / ERG_CONTACT_BLOCK + 1, each);
    erg__draft_stage(draft, ERG_CONTACTS_CHOOSE, 1, 0);
    erg__draft_stage(draft, ERG_CONTACTS_LIST, turns, (SEARCH_WORK + SEND_WORK) * each);
    draft->plan.phase_count[0] = draft->plan.phase_count[1];
}

void erg__draft_contacts(struct erg_draft *draft)
{
    const struct erg_model *model = draft->model;
    struct erg_contact_plan plan = {
        .reach = erg__all_pairs_are_cut(model) ? erg__model_reach(model) : INFINITY,
        .room = (uint32_t)erg__contact_room(model->atoms),
        .exclusions = draft_exclusions(draft),
    };
    draft_exceptions(draft, &plan);
    erg__draft_customs(draft);
    lay_out_lists(draft, &plan);
    draft->plan.operation = erg__draft_words(draft, &plan, sizeof plan);
    draft_stages(draft);
}
