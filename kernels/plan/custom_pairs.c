/* A custom nonbonded force's pairs. A large interaction group takes them from the search, if the plan has one. Any
 * other is listed: each unit has up to ERG_CLUSTER atoms, and a run of those that they meet. */
#include "kernels/plan/custom.h"
#include "kernels/plan/draft.h"

#include <math.h>
#include <stdlib.h>

#define LARGEST_LISTED_SET 256 /* Each of its atoms costs a pass over the other set. */
#define LONGEST_RUN 8192
/* As in erg_planned.work: to test ERG_BLOCK pairs, and to run them but for their code. */
#define TEST_WORK 40
#define PAIR_WORK 100
#define PAIRS_FOR_ONE 3 /* that are tested, roughly, for each within a cutoff */

/* A force with no interaction groups has one, of all atoms with all. */
static size_t group_count(const struct erg_custom *given)
{
    return ERG_MAX(given->set_count / 2, 1);
}

static bool is_large(const struct erg_custom *given, size_t group)
{
    return given->method != ERG_NO_CUTOFF &&
           (!given->set_count ||
            ERG_MIN(given->sets[2 * group].count, given->sets[2 * group + 1].count) > LARGEST_LISTED_SET);
}

bool erg__all_pairs_are_cut(const struct erg_model *model)
{
    bool cut = !erg__model_has_pairs(model) || model->settings[ERG_METHOD] != ERG_NO_CUTOFF;
    for (size_t k = 0; k < model->custom_count; k++)
        cut &= model->customs[k].given.width || model->customs[k].given.method != ERG_NO_CUTOFF;
    return cut;
}

double erg__reach_of_custom_search(const struct erg_model *model)
{
    double reach = 0;
    for (size_t k = 0; k < model->custom_count; k++)
        for (size_t group = 0; group < group_count(&model->customs[k].given); group++)
            if (is_large(&model->customs[k].given, group))
                reach = fmax(reach, model->customs[k].given.cutoff);
    return reach;
}

/* A change finds all its pairs by the search. */
double erg__reach_of_search(const struct erg_model *model)
{
    const bool built_in = erg__model_has_pairs(model);
    if (built_in && model->settings[ERG_METHOD] == ERG_NO_CUTOFF)
        return 0;
    if (erg__keeps_a_chain(model->use))
        return erg__model_reach(model);
    return fmax(built_in ? model->settings[ERG_CUTOFF] : 0, erg__reach_of_custom_search(model));
}

static uint32_t work_of_a_pair(const struct erg_custom_force *custom)
{
    const uint32_t run = PAIR_WORK + erg__work_of_code(custom->compiled) / 2;
    return TEST_WORK + run / (custom->given.method == ERG_NO_CUTOFF ? 1 : PAIRS_FOR_ONE);
}

/* Returns where they start, or 0 if the force has no groups. */
static uint32_t draft_sides(struct erg_draft *draft, const struct erg_custom *given, size_t group)
{
    if (!given->set_count)
        return 0;
    const uint32_t start = (uint32_t)draft->sites.count;
    int32_t *sides = erg__draft_append(draft, &draft->sites, draft->plan.atoms, sizeof *sides);
    for (size_t side = 0; sides && side < 2; side++) {
        const struct erg_atom_set *set = &given->sets[2 * group + side];
        for (size_t k = 0; k < set->count; k++)
            sides[set->atoms[k]] |= ERG_FIRST_SET << side;
    }
    return start;
}

static void append_group(struct erg_draft *draft, struct erg_list *list, struct erg_searched_group group)
{
    struct erg_searched_group *added = erg__draft_append(draft, list, 1, sizeof *added);
    if (added)
        *added = group;
}

/* Atoms in rising order, among the sites. Sound ones follow them. */
struct atoms {
    uint32_t first, count;
};

/* Those of draft->piece that are in just these sets of the group. */
static struct atoms list_atoms(struct erg_draft *draft, const struct erg_custom *given, size_t group, unsigned sides)
{
    struct atoms list = { (uint32_t)draft->sites.count, 0 };
    const size_t own = sides == ERG_SECOND_SET;
    const size_t most = given->set_count         ? given->sets[2 * group + own].count
                        : sides == ERG_BOTH_SETS ? draft->plan.atoms
                                                 : 0;
    int32_t *to = erg__draft_append(draft, &draft->sites, most + ERG_BLOCK, sizeof *to);
    for (size_t k = 0, j = 0; to && k < most; k++) {
        const int32_t atom = given->set_count ? given->sets[2 * group + own].atoms[k] : (int32_t)k;
        const struct erg_atom_set *other = given->set_count ? &given->sets[2 * group + !own] : NULL;
        while (other && j < other->count && other->atoms[j] < atom)
            j++;
        if ((!other || (j < other->count && other->atoms[j] == atom)) == (sides == ERG_BOTH_SETS) &&
            erg__draft_takes(draft, &atom, 1))
            to[list.count++] = atom;
    }
    return list;
}

/* Every pair of an atom from each list, or of two from one list. */
struct product {
    struct atoms members, others;
    enum erg_pair_order order;
};

/* The first list gives each pair's first atom. */
static struct product product_of(struct atoms first, struct atoms second)
{
    return first.count <= second.count ? (struct product){ first, second, ERG_MEMBERS_FIRST }
                                       : (struct product){ second, first, ERG_OTHERS_FIRST };
}

/* The most members and others in a unit. */
struct cut {
    uint32_t members, run;
};

/* Units are small enough to give every warp one. The smallest fill just one batch, however many of their pairs count.
 */
static struct cut choose_cut(double pairs, uint32_t warps)
{
    const double even = warps ? pairs / warps / ERG_CLUSTER : LONGEST_RUN / 8.;
    return (struct cut){ even < ERG_BLOCK / 4. ? ERG_CLUSTER / 2 : ERG_CLUSTER,
                         ERG_ROUND_UP((uint32_t)fmin(even + 1, LONGEST_RUN), ERG_BLOCK) };
}

static void draft_product(struct erg_draft *draft, const struct erg_custom_plan *force, struct product product,
                          struct cut cut)
{
    const uint32_t work = cut.members * work_of_a_pair(&draft->model->customs[force->index]);
    const bool one_list = product.members.first == product.others.first;
    for (uint32_t member = 0; member < product.members.count; member += cut.members)
        for (uint32_t other = one_list ? member + 1 : 0; other < product.others.count; other += cut.run) {
            struct erg_pair_unit unit = {
                .kind = ERG_UNIT_CUSTOM_PAIRS,
                .force = (uint16_t)force->index,
                .count = (uint8_t)ERG_MIN(cut.members, product.members.count - member),
                .order = (uint8_t)(one_list && other == member + 1 ? ERG_FOLLOWING : product.order),
                .length = (uint16_t)ERG_MIN(cut.run, product.others.count - other),
                .members = product.members.first + member,
                .others = product.others.first + other,
            };
            for (; unit.sharer < force->sharers; unit.sharer++)
                erg__draft_unit(draft, (union erg_unit){ .pairs = unit },
                                unit.sharer ? 0 : work * ERG_CEIL_DIV(unit.length, ERG_BLOCK));
        }
}

/* One piece's atoms, by the sets that they are in. */
struct sided {
    struct atoms first, second, both;
};

/* The pairs that `from` gives the first atom of, but for those of two atoms that are in both sets. */
static void draft_sided(struct erg_draft *draft, const struct erg_custom_plan *force, struct sided from,
                        struct sided to, struct cut cut)
{
    draft_product(draft, force, product_of(from.first, to.second), cut);
    draft_product(draft, force, product_of(from.first, to.both), cut);
    draft_product(draft, force, product_of(from.both, to.second), cut);
}

static void draft_group(struct erg_draft *draft, const struct erg_custom_plan *force, size_t group, struct cut cut)
{
    const struct erg_custom *given = &draft->model->customs[force->index].given;
    struct sided lists[ERG_BETWEEN] = { 0 };
    do {
        const bool between = draft->piece == ERG_BETWEEN;
        struct sided *own = &lists[between ? ERG_LIGAND_ALONE : draft->piece], *other = between ? lists : own;
        if (!between) {
            own->first = list_atoms(draft, given, group, ERG_FIRST_SET);
            own->second = list_atoms(draft, given, group, ERG_SECOND_SET);
            own->both = list_atoms(draft, given, group, ERG_BOTH_SETS);
        }
        draft_sided(draft, force, *own, *other, cut);
        if (between)
            draft_sided(draft, force, *other, *own, cut);
        draft_product(draft, force, (struct product){ own->both, other->both, ERG_RISING }, cut);
    } while (erg__draft_next_piece(draft));
}

static bool is_searched(const struct erg_draft *draft, const struct erg_custom *given, size_t group)
{
    return draft->plan.cells.clusters && is_large(given, group);
}

/* Roughly. */
static double listed_pairs(const struct erg_draft *draft, const struct erg_custom *given)
{
    double pairs = 0, atoms = draft->plan.atoms;
    for (size_t group = 0; group < group_count(given); group++)
        if (!is_searched(draft, given, group))
            pairs += given->set_count ? (double)given->sets[2 * group].count * (double)given->sets[2 * group + 1].count
                                      : atoms * atoms / 2;
    return pairs;
}

static void draft_atoms(struct erg_draft *draft, struct erg_custom_plan *force, const struct erg_custom_force *custom)
{
    const struct erg_custom *given = &custom->given;
    const size_t atoms = draft->plan.atoms;
    double *values = erg__draft_reals(draft, force->columns * atoms, &force->values);
    for (size_t atom = 0; values && atom < atoms; atom++) {
        double columns[ERG_SLOT_COUNT];
        erg__compiled_columns(custom->compiled, given->columns ? given->values + atom * given->columns : NULL, columns);
        for (size_t k = 0; k < force->columns; k++)
            values[k * atoms + atom] = columns[k];
    }
    force->exclusions = erg__draft_atom_exclusions(draft, given->exclusions, given->exclusion_count);
    const bool switched = given->method != ERG_NO_CUTOFF && given->switched;
    double *limits = erg__draft_reals(draft, ERG_PAIR_LIMITS, &force->limits);
    if (!limits)
        return;
    limits[ERG_PAIR_CUTOFF_SQUARED] = given->method == ERG_NO_CUTOFF ? INFINITY : given->cutoff * given->cutoff;
    limits[ERG_PAIR_SWITCH_START] = switched ? (float)given->switch_distance : 0;
    limits[ERG_PAIR_SWITCH_RATE] = switched ? 1 / (given->cutoff - given->switch_distance) : 0;
    limits[ERG_PAIR_SWITCH_LEAD] =
        switched ? (limits[ERG_PAIR_SWITCH_START] - given->switch_distance) * limits[ERG_PAIR_SWITCH_RATE] : 0;
}

void erg__draft_custom_pairs(struct erg_draft *draft, struct erg_custom_plan *force)
{
    const struct erg_custom_force *custom = &draft->model->customs[force->index];
    draft_atoms(draft, force, custom);
    const double pairs = listed_pairs(draft, &custom->given);
    const struct cut cut = choose_cut(pairs, draft->grain.warps);
    force->sharers =
        erg__choose_sharers(draft, force, (size_t)(pairs / cut.members / cut.run) + group_count(&custom->given));
    for (size_t group = 0; group < group_count(&custom->given); group++) {
        if (draft->model->use == ERG_FOR_CONTACTS) {
            append_group(draft, &draft->changed,
                         (struct erg_searched_group){ force->index, draft_sides(draft, &custom->given, group) });
            continue;
        }
        const bool searched = is_searched(draft, &custom->given, group);
        const bool changed = erg__keeps_a_chain(draft->model->use) && !draft->plan.moves_are_whole;
        const struct erg_searched_group about = { force->index,
                                                  searched || changed ? draft_sides(draft, &custom->given, group) : 0 };
        if (changed)
            append_group(draft, &draft->changed, about);
        if (searched)
            append_group(draft, &draft->searched, about);
        else
            draft_group(draft, force, group, cut);
        draft->searched_pair_work += searched ? work_of_a_pair(custom) : 0;
    }
}
