#include "protocol/group_tail.h"

#include "protocol/long_range.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    enum erg_term term;
    enum erg_group_part part;
    bool counts_atoms; /* It is a sum over pairs, times a factor that follows the number of atoms. */
} TERMS[] = {
    { ERG_TERM_LJ, ERG_GROUP_LJ, false },
    { ERG_TERM_COULOMB, ERG_GROUP_COULOMB, false },
    { ERG_TERM_DISPERSION, ERG_GROUP_LJ, true },
    { ERG_TERM_CUSTOM, ERG_GROUP_OTHER, true },
};

struct constants {
    struct erg_tail_parts of[ERG_GROUP_PARTS];
};

static void add_scaled(struct erg_tail_parts *to, struct erg_tail_parts parts, double scale)
{
    to->fixed += scale * parts.fixed;
    to->by_volume += scale * parts.by_volume;
}

/* Those of the `present` atoms, in a system of `counted` where the rest are switched off. */
static struct constants constants_of(const struct erg_tail *tail, size_t present, size_t counted)
{
    struct constants constants = { 0 };
    for (size_t k = 0; present && k < ERG_COUNT(TERMS); k++)
        add_scaled(&constants.of[TERMS[k].part], erg__tail_term(tail, TERMS[k].term),
                   TERMS[k].counts_atoms ? erg__correction((double)counted, 1) / erg__correction((double)present, 1)
                                         : 1);
    return constants;
}

static void add_all(struct erg_tail_parts *to, struct constants constants, double scale)
{
    for (int part = 0; part < ERG_GROUP_PARTS; part++)
        add_scaled(to, constants.of[part], scale);
}

static void switch_atom(struct erg_tail *tail, int32_t atom)
{
    erg__tail_switch(tail, &(struct erg_molecules){ .count = 1, .first = (int32_t[]){ 0, 1 }, .members = &atom }, 0);
}

/* An atom has all of its own, and half of what it has with others: the mean of what it has alone and adds last. */
static void split_by_atom(struct erg_group_tail *shares)
{
    struct erg_tail *tail = shares->tail;
    const size_t atoms = shares->atoms;
    for (size_t atom = 0; atom < atoms; atom++) {
        add_all(&shares->by_atom[atom], constants_of(tail, atoms, atoms), 0.5);
        switch_atom(tail, (int32_t)atom);
        add_all(&shares->by_atom[atom], constants_of(tail, atoms - 1, atoms), -0.5);
        switch_atom(tail, (int32_t)atom);
    }
    for (size_t atom = 0; atom < atoms; atom++)
        switch_atom(tail, (int32_t)atom);
    for (size_t atom = 0; atom < atoms; atom++) {
        switch_atom(tail, (int32_t)atom);
        add_all(&shares->by_atom[atom], constants_of(tail, 1, atoms), 0.5);
        switch_atom(tail, (int32_t)atom);
    }
}

int erg__group_tail_init(struct erg_group_tail *shares, const struct erg_model *model)
{
    shares->atoms = model->atoms;
    shares->members = calloc(model->atoms, sizeof *shares->members);
    shares->by_atom = calloc(model->atoms, sizeof *shares->by_atom);
    int error = shares->members && shares->by_atom ? erg__tail_create(&shares->tail, model) : ERG_NO_MEMORY();
    if (!error && erg__model_is_periodic(model))
        split_by_atom(shares);
    return error;
}

void erg__group_tail_fini(struct erg_group_tail *shares)
{
    erg__tail_free(shares->tail);
    free(shares->members);
    free(shares->by_atom);
}

/* The groups as molecules, with one more for the atoms that are in none. */
static void list_members(const struct erg_molecules *sets, const int32_t *group_of, size_t atoms)
{
    int32_t listed = 0;
    for (size_t set = 0; set < sets->count; set++) {
        const int32_t group = set + 1 < sets->count ? (int32_t)set : ERG_NO_GROUP;
        for (size_t atom = 0; atom < atoms; atom++)
            if (group_of[atom] == group)
                sets->members[listed++] = (int32_t)atom;
        sets->first[set + 1] = listed;
    }
}

void erg__group_tail_split(struct erg_group_tail *shares, size_t groups, const int32_t *group_of)
{
    struct erg_tail *tail = shares->tail;
    int32_t first[ERG_MAX_MESH_GROUPS + 2] = { 0 };
    const struct erg_molecules sets = { .count = groups + 1, .first = first, .members = shares->members };
    list_members(&sets, group_of, shares->atoms);
    erg__tail_set(tail, &sets, (const uint8_t[ERG_MAX_MESH_GROUPS + 1]){ 0 });
    struct constants each[ERG_MAX_MESH_GROUPS];
    for (size_t b = 0; b < groups; b++) {
        const size_t size = (size_t)(first[b + 1] - first[b]);
        erg__tail_switch(tail, &sets, b);
        memcpy(shares->by_pair[b][b], constants_of(tail, size, size).of, sizeof shares->by_pair[b][b]);
        each[b] = constants_of(tail, size, shares->atoms);
        for (size_t a = 0; a < b; a++) {
            erg__tail_switch(tail, &sets, a);
            struct constants both = constants_of(tail, size + (size_t)(first[a + 1] - first[a]), shares->atoms);
            erg__tail_switch(tail, &sets, a);
            for (int part = 0; part < ERG_GROUP_PARTS; part++) {
                add_scaled(&both.of[part], each[a].of[part], -1);
                add_scaled(&both.of[part], each[b].of[part], -1);
            }
            memcpy(shares->by_pair[a][b], both.of, sizeof both.of);
        }
        erg__tail_switch(tail, &sets, b);
    }
}
