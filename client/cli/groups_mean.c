#include "client/cli/grouping.h"

#include <stdlib.h>

static bool is_before(const struct erg_group_pair *one, const struct erg_group_pair *other)
{
    return one->a != other->a ? one->a < other->a : one->b < other->b;
}

static void add_pair(struct erg_group_pair *sum, const struct erg_group_pair *pair)
{
    sum->energy += pair->energy;
    for (int part = 0; part < ERG_GROUP_PARTS; part++)
        sum->parts[part] += pair->parts[part];
}

static size_t merge(struct erg_group_pair *to, const struct split *sum, const struct split *frame)
{
    size_t count = 0, kept = 0;
    for (size_t added = 0; added < frame->count; added++, count++) {
        const struct erg_group_pair *pair = &frame->pairs[added];
        while (kept < sum->count && is_before(&sum->pairs[kept], pair))
            to[count++] = sum->pairs[kept++];
        to[count] = *pair;
        if (kept < sum->count && !is_before(pair, &sum->pairs[kept]))
            add_pair(&to[count], &sum->pairs[kept++]);
    }
    while (kept < sum->count)
        to[count++] = sum->pairs[kept++];
    return count;
}

int split_add(struct split *sum, const struct split *frame, size_t atoms)
{
    if (frame->atom_energies && !sum->atom_energies && !(sum->atom_energies = calloc(atoms, sizeof(double))))
        return fail("out of memory");
    struct erg_group_pair *pairs = reallocarray(NULL, sum->count + frame->count + 1, sizeof *pairs);
    if (!pairs)
        return fail("out of memory");
    sum->count = merge(pairs, sum, frame);
    free(sum->pairs);
    sum->pairs = pairs;
    sum->frame++;
    sum->total += frame->total;
    sum->remainder += frame->remainder;
    for (size_t atom = 0; frame->atom_energies && atom < atoms; atom++)
        sum->atom_energies[atom] += frame->atom_energies[atom];
    return 0;
}

void split_divide(struct split *sum, size_t atoms)
{
    const double frames = (double)sum->frame;
    sum->total /= frames;
    sum->remainder /= frames;
    for (size_t k = 0; k < sum->count; k++) {
        sum->pairs[k].energy /= frames;
        for (int part = 0; part < ERG_GROUP_PARTS; part++)
            sum->pairs[k].parts[part] /= frames;
    }
    for (size_t atom = 0; sum->atom_energies && atom < atoms; atom++)
        sum->atom_energies[atom] /= frames;
}

void split_free(struct split *sum)
{
    free(sum->pairs);
    free(sum->atom_energies);
}
