#include "protocol/molecules.h"

#include "protocol/topology.h"

#include <stdlib.h>

/* Breadth first from `root`. An atom counts as seen once its `of_atom` is `mark`. Returns how many there are. */
static int32_t walk_from(const struct erg_molecules *molecules, const struct erg_graph *bonds, int32_t *walk,
                         int32_t root, int32_t mark)
{
    int32_t count = 1;
    walk[0] = root;
    molecules->parent[root] = -1;
    molecules->of_atom[root] = mark;
    for (int32_t step = 0; step < count; step++)
        for (uint32_t k = bonds->first[walk[step]]; k < bonds->first[walk[step] + 1]; k++) {
            int32_t partner = bonds->partners[k];
            if (molecules->of_atom[partner] == mark)
                continue;
            molecules->of_atom[partner] = mark;
            molecules->parent[partner] = walk[step];
            walk[count++] = partner;
        }
    return count;
}

/* Half of the way back from an atom to the root. */
static int32_t halfway_back(const int32_t *parent, int32_t atom)
{
    for (int32_t ahead = atom; parent[ahead] >= 0; atom = parent[atom])
        ahead = parent[parent[ahead]] >= 0 ? parent[parent[ahead]] : parent[ahead];
    return atom;
}

static int rising(const void *a, const void *b)
{
    return *(const int32_t *)a - *(const int32_t *)b;
}

/* The last atom of a walk is an end of the molecule, and the last of a walk from there is the other. */
static void add_molecule(struct erg_molecules *molecules, const struct erg_graph *bonds, int32_t atom)
{
    int32_t first = molecules->first[molecules->count], *walk = molecules->walk + first;
    int32_t count = walk_from(molecules, bonds, walk, atom, -2);
    walk_from(molecules, bonds, walk, walk[count - 1], -3);
    walk_from(molecules, bonds, walk, halfway_back(molecules->parent, walk[count - 1]), (int32_t)molecules->count);
    for (int32_t k = 0; k < count; k++)
        molecules->members[first + k] = walk[k];
    qsort(molecules->members + first, (size_t)count, sizeof(int32_t), rising);
    molecules->first[++molecules->count] = first + count;
}

int erg__molecules_init(struct erg_molecules *molecules, const struct erg_model *model)
{
    const size_t atoms = model->atoms;
    struct erg_graph bonds;
    int error = erg__chemical_bonds(&bonds, model);
    if (error)
        return error;
    int32_t *words = calloc(5 * atoms + 1, sizeof *words);
    if (words) {
        *molecules =
            (struct erg_molecules){ 0, words + 4 * atoms, words, words + atoms, words + 2 * atoms, words + 3 * atoms };
        for (size_t atom = 0; atom < atoms; atom++)
            molecules->of_atom[atom] = -1;
        for (size_t atom = 0; atom < atoms; atom++)
            if (molecules->of_atom[atom] == -1)
                add_molecule(molecules, &bonds, (int32_t)atom);
    }
    erg__graph_fini(&bonds);
    return words ? 0 : ERG_NO_MEMORY();
}

void erg__molecules_fini(struct erg_molecules *molecules)
{
    free(molecules->members);
    *molecules = (struct erg_molecules){ 0 };
}
