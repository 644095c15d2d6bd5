#include "protocol/long_range_classes.h"

#include "protocol/compiled.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#define BOTH_SETS 3
#define BUCKETS 8192

_Static_assert(BUCKETS / 2 * (BUCKETS / 2 + 1) / 2 > ERG_MAX_CLASS_PAIRS, "the buckets stay half empty");

/* What is needed only while the classes are found. */
struct sorting {
    const struct erg_custom_force *force;
    struct erg_allowance *left;
    uint32_t links, shares;
    uint16_t buckets[BUCKETS];                       /* a class, plus 1 */
    uint32_t last_share[BUCKETS / 2][BOTH_SETS + 1]; /* plus 1 */
    uint16_t class_of[];                             /* by atom; at first, whether it has any pair */
};

int erg__spend_steps(struct erg_allowance *left, int64_t steps)
{
    if ((left->steps -= steps) >= 0)
        return 0;
    return ERG_FAIL(ERG_E_LIMIT,
                    "the long-range corrections are past the limit of %lld steps; let more atoms share their "
                    "parameters, or turn the correction off",
                    ERG_MAX_CORRECTION_STEPS);
}

static int find_class(struct erg_classes *classes, struct sorting *sorting, size_t atom)
{
    const struct erg_custom_force *force = sorting->force;
    size_t width = force->compiled->columns, bytes = width * sizeof(double);
    double *columns = classes->columns + classes->count * width;
    erg__compiled_columns(force->compiled, width ? force->given.values + atom * force->given.columns : NULL, columns);
    size_t at = crc32_z(0, (const Bytef *)columns, bytes) % BUCKETS;
    while (sorting->buckets[at] && memcmp(classes->columns + (sorting->buckets[at] - 1) * width, columns, bytes) != 0)
        at = (at + 1) % BUCKETS;
    if (!sorting->buckets[at]) {
        sorting->buckets[at] = (uint16_t)++classes->count;
        if ((sorting->left->class_pairs -= (int64_t)classes->count) < 0)
            return ERG_FAIL(ERG_E_LIMIT,
                            "the long-range corrections are past the limit of %d pairs of classes of atoms; let more "
                            "atoms share their parameters, or turn the correction off",
                            ERG_MAX_CLASS_PAIRS);
    }
    sorting->class_of[atom] = sorting->buckets[at] - 1;
    return 0;
}

static int find_classes(struct erg_classes *classes, struct sorting *sorting)
{
    const struct erg_custom *custom = &sorting->force->given;
    for (size_t k = 0; k < custom->set_count; k++)
        for (size_t i = 0; i < custom->sets[k].count; i++)
            sorting->class_of[custom->sets[k].atoms[i]] = true;
    int error = 0;
    for (size_t atom = 0; atom < custom->rows && !error; atom++)
        if (sorting->class_of[atom] || !custom->set_count)
            error = find_class(classes, sorting, atom);
    return error;
}

static void add_member(struct erg_classes *classes, struct sorting *sorting, uint32_t group, int32_t atom,
                       uint16_t sets)
{
    uint32_t *share = &sorting->last_share[sorting->class_of[atom]][sets];
    if (*share <= classes->first_share[group]) {
        classes->shares[sorting->shares] = (struct erg_class_share){ group, sorting->class_of[atom], sets, 0 };
        *share = ++sorting->shares;
    }
    classes->shares[*share - 1].present++;
    classes->links[++sorting->links] = (struct erg_class_link){ *share - 1, classes->first_link[atom] };
    classes->first_link[atom] = sorting->links;
}

/* The two sets rise, and are merged. */
static void add_group(struct erg_classes *classes, struct sorting *sorting, uint32_t group,
                      const struct erg_atom_set sets[2])
{
    for (size_t i = 0, j = 0; i < sets[0].count || j < sets[1].count;) {
        int32_t a = i < sets[0].count ? sets[0].atoms[i] : INT32_MAX;
        int32_t b = j < sets[1].count ? sets[1].atoms[j] : INT32_MAX;
        add_member(classes, sorting, group, ERG_MIN(a, b), (a <= b) | (b <= a) << 1);
        i += a <= b;
        j += b <= a;
    }
}

static bool interact(const struct erg_class_share *a, const struct erg_class_share *b)
{
    return (a->sets | b->sets) == BOTH_SETS;
}

static int count_pairs(struct erg_classes *classes, size_t group, struct erg_allowance *left)
{
    const struct erg_class_share *first = classes->shares + classes->first_share[group];
    const struct erg_class_share *end = classes->shares + classes->first_share[group + 1];
    int error = erg__spend_steps(left, (end - first) * (end - first));
    for (const struct erg_class_share *a = first; a < end && !error; a++)
        for (const struct erg_class_share *b = first; b <= a; b++) {
            double partners = a == b ? (a->present + (classes->self_pairs ? 1 : -1)) / 2 : b->present;
            double *pairs = &classes->pairs[erg__class_pair(a->class, b->class)];
            if (!interact(a, b) || partners == 0)
                continue;
            classes->live += *pairs == 0;
            *pairs += a->present * partners;
        }
    return error;
}

static int sort_atoms(struct erg_classes *classes, struct sorting *sorting)
{
    const struct erg_custom *custom = &sorting->force->given;
    int error = find_classes(classes, sorting);
    if (error)
        return error;
    classes->pairs = calloc(erg__class_pairs(classes->count) + 1, sizeof *classes->pairs);
    if (!classes->pairs)
        return ERG_NO_MEMORY();
    for (size_t atom = 0; atom < custom->rows && !custom->set_count; atom++)
        add_member(classes, sorting, 0, (int32_t)atom, BOTH_SETS);
    for (uint32_t group = 0; group < classes->group_count && !error; group++) {
        if (custom->set_count)
            add_group(classes, sorting, group, custom->sets + 2 * group);
        classes->first_share[group + 1] = sorting->shares;
        error = count_pairs(classes, group, sorting->left);
    }
    return error;
}

int erg__classes_init(struct erg_classes *classes, const struct erg_custom_force *force, struct erg_allowance *left)
{
    const struct erg_custom *custom = &force->given;
    size_t members = custom->set_count ? 0 : custom->rows, most_classes = ERG_MIN(custom->rows, BUCKETS / 2);
    for (size_t k = 0; k < custom->set_count; k++)
        members += custom->sets[k].count;
    *classes =
        (struct erg_classes){ .group_count = ERG_MAX(custom->set_count / 2, 1), .self_pairs = !custom->set_count };
    classes->columns = calloc((most_classes + 1) * force->compiled->columns + 1, sizeof *classes->columns);
    classes->shares = calloc((custom->set_count ? members : most_classes) + 1, sizeof *classes->shares);
    classes->first_share = calloc(classes->group_count + 1, sizeof *classes->first_share);
    classes->first_link = calloc(custom->rows + 1, sizeof *classes->first_link);
    classes->links = calloc(members + 1, sizeof *classes->links);
    struct sorting *sorting = calloc(1, sizeof *sorting + custom->rows * sizeof *sorting->class_of);
    int error = 0;
    if (classes->columns && classes->shares && classes->first_share && classes->first_link && classes->links &&
        sorting) {
        sorting->force = force;
        sorting->left = left;
        error = sort_atoms(classes, sorting);
    } else {
        error = ERG_NO_MEMORY();
    }
    free(sorting);
    return error;
}

void erg__classes_fini(struct erg_classes *classes)
{
    free(classes->columns);
    free(classes->pairs);
    free(classes->shares);
    free(classes->first_share);
    free(classes->first_link);
    free(classes->links);
}

void erg__classes_count(struct erg_classes *classes, size_t atom, double change)
{
    for (uint32_t link = classes->first_link[atom]; link; link = classes->links[link].next)
        classes->shares[classes->links[link].share].present += change;
}

double erg__classes_gain(const struct erg_classes *classes, size_t atom, const double *by_pair)
{
    double gain = 0;
    for (uint32_t link = classes->first_link[atom]; link; link = classes->links[link].next) {
        const struct erg_class_share *own = &classes->shares[classes->links[link].share];
        for (uint32_t k = classes->first_share[own->group]; k < classes->first_share[own->group + 1]; k++) {
            const struct erg_class_share *other = &classes->shares[k];
            if (interact(own, other))
                gain += (other->present + (other == own && classes->self_pairs)) *
                        by_pair[erg__class_pair(own->class, other->class)];
        }
    }
    return gain;
}
