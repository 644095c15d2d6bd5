#include "protocol/topology.h"

#include "protocol/compiled.h"

#include <stdlib.h>
#include <string.h>

/* Force fields do not say which bonds are chemical. Those that are exclude their pair, even in coarse-grained
 * models, or else are as short and stiff as a covalent bond. */
#define EXCLUDED_BOND_MAX_NM 0.5
#define COVALENT_MIN_NM 0.05
#define COVALENT_MAX_NM 0.25
#define COVALENT_MIN_K 5e4
#define MAX_VALENCE 32 /* bounds the search for a shared neighbour; a row that it misses is merely long */

static bool is_chemical(const int32_t *atoms, double length, double k, const struct erg_graph *exceptions)
{
    if (length >= COVALENT_MIN_NM && length <= COVALENT_MAX_NM && k >= COVALENT_MIN_K)
        return true;
    return length <= EXCLUDED_BOND_MAX_NM && erg__graph_joins(exceptions, atoms[0], atoms[1]);
}

/* The exceptions, and the exclusions of every custom force. */
static int find_exclusions(struct erg_graph *excluded, const struct erg_model *model)
{
    const struct erg_rows *exceptions = &model->tables[ERG_EXCEPTIONS];
    size_t most = exceptions->count + 1, count = exceptions->count;
    for (size_t k = 0; k < model->custom_count; k++)
        most += model->customs[k].given.exclusion_count;
    int32_t(*pairs)[2] = calloc(most, sizeof *pairs);
    if (!pairs)
        return ERG_NO_MEMORY();
    if (count)
        memcpy(pairs, exceptions->atoms, count * sizeof *pairs);
    for (size_t k = 0; k < model->custom_count; k++) {
        const struct erg_custom *given = &model->customs[k].given;
        if (given->exclusion_count)
            memcpy(pairs + count, given->exclusions, given->exclusion_count * sizeof *pairs);
        count += given->exclusion_count;
    }
    int error = erg__graph_init(excluded, model->atoms, *pairs, count);
    free(pairs);
    return error;
}

/* With no `pairs` it only counts. */
static size_t list_custom_bonds(int32_t (*pairs)[2], const struct erg_model *model, const struct erg_graph *excluded)
{
    size_t count = 0;
    for (size_t k = 0; k < model->custom_count; k++) {
        const struct erg_custom *given = &model->customs[k].given;
        for (size_t row = 0; given->kind == ERG_CUSTOM_BOND && row < given->rows; row++) {
            const int32_t *atoms = given->atoms + 2 * row;
            if (!erg__graph_joins(excluded, atoms[0], atoms[1]))
                continue;
            if (pairs)
                memcpy(pairs[count], atoms, sizeof *pairs);
            count++;
        }
    }
    return count;
}

int erg__chemical_bonds(struct erg_graph *chemical, const struct erg_model *model)
{
    const struct erg_rows *bonds = &model->tables[ERG_BONDS];
    struct erg_graph exceptions;
    int error = find_exclusions(&exceptions, model);
    if (error)
        return error;
    /* A virtual site is bonded to its parents, and the site stands first in its rows. */
    static const enum erg_table JOINING[] = { ERG_CONSTRAINTS, ERG_PAIR_SITES, ERG_AVERAGE_SITES,
                                              ERG_OUT_OF_PLANE_SITES, ERG_LOCAL_SITE_PARENTS };
    size_t most = bonds->count + list_custom_bonds(NULL, model, &exceptions) + 1, count = 0;
    for (size_t t = 0; t < ERG_COUNT(JOINING); t++)
        most += model->tables[JOINING[t]].count * (size_t)(erg__tables[JOINING[t]].atoms - 1);
    int32_t(*pairs)[2] = calloc(most, sizeof *pairs);
    for (size_t t = 0; pairs && t < ERG_COUNT(JOINING); t++) {
        const struct erg_rows *rows = &model->tables[JOINING[t]];
        size_t width = (size_t)erg__tables[JOINING[t]].atoms;
        for (size_t k = 0; k < rows->count * width; k++)
            if (k % width)
                memcpy(pairs[count++], (int32_t[]){ rows->atoms[k / width * width], rows->atoms[k] }, sizeof *pairs);
    }
    for (size_t row = 0; pairs && row < bonds->count; row++)
        if (is_chemical(bonds->atoms + 2 * row, bonds->values[2 * row], bonds->values[2 * row + 1], &exceptions))
            memcpy(pairs[count++], bonds->atoms + 2 * row, sizeof *pairs);
    count += pairs ? list_custom_bonds(pairs + count, model, &exceptions) : 0;
    error = pairs ? erg__graph_init(chemical, model->atoms, *pairs, count) : ERG_NO_MEMORY();
    free(pairs);
    erg__graph_fini(&exceptions);
    return error;
}

/* Two, not one, for the sake of impropers and Urey-Bradley terms. */
static bool within_two_bonds(const struct erg_graph *chemical, int32_t a, int32_t b)
{
    uint32_t first = chemical->first[a], end = ERG_MIN(chemical->first[a + 1], first + MAX_VALENCE);
    for (uint32_t k = first; k < end; k++)
        if (chemical->partners[k] == b || erg__graph_joins(chemical, b, chemical->partners[k]))
            return true;
    return false;
}

static void give_copies(struct erg_topology *topology, const int32_t *atoms, size_t count)
{
    for (size_t k = 0; k < count; k++)
        if (!topology->copy_site[atoms[k]])
            topology->copy_site[atoms[k]] = (int32_t)topology->sites++;
}

static int mark_long_rows(struct erg_topology *topology, const struct erg_graph *chemical, const struct erg_rows *rows,
                          enum erg_table table)
{
    size_t width = (size_t)erg__tables[table].atoms;
    uint8_t *is_long = topology->is_long[table] = calloc(rows->count + 1, 1);
    if (!is_long)
        return ERG_NO_MEMORY();
    for (size_t row = 0; row < rows->count; row++) {
        const int32_t *atoms = rows->atoms + width * row;
        for (size_t k = 1; k < width && !rows->periodic[row]; k++)
            is_long[row] |= !within_two_bonds(chemical, atoms[k - 1], atoms[k]);
        give_copies(topology, atoms, is_long[row] ? width : 0);
    }
    return 0;
}

static bool custom_row_is_long(const struct erg_graph *chemical, const struct erg_custom_force *force, size_t row)
{
    const struct erg_compiled *compiled = force->compiled;
    if (force->given.kind == ERG_CUSTOM_CENTROID_BOND || compiled->absolute)
        return true;
    const int32_t *atoms = force->given.atoms + row * force->given.width;
    for (size_t k = 0; k < compiled->input_count && !(force->given.flags & ERG_PERIODIC); k++) {
        const struct erg_geometric_input *input = &compiled->inputs[k];
        for (int point = 0; input->kind <= ERG_IN_DIHEDRAL && point <= input->kind - ERG_IN_DISTANCE; point++)
            if (!within_two_bonds(chemical, atoms[input->of[point]], atoms[input->of[point + 1]]))
                return true;
    }
    return false;
}

static int mark_long_custom_rows(struct erg_topology *topology, const struct erg_graph *chemical,
                                 const struct erg_model *model)
{
    if (!(topology->custom_is_long = calloc(model->custom_count + 1, sizeof *topology->custom_is_long)))
        return ERG_NO_MEMORY();
    topology->custom_count = model->custom_count;
    for (size_t k = 0; k < model->custom_count; k++) {
        const struct erg_custom *given = &model->customs[k].given;
        const bool centroids = given->kind == ERG_CUSTOM_CENTROID_BOND;
        uint8_t *is_long = topology->custom_is_long[k] = calloc(given->rows + 1, 1);
        if (!is_long)
            return ERG_NO_MEMORY();
        for (size_t row = 0; given->width && row < given->rows; row++) {
            is_long[row] = custom_row_is_long(chemical, &model->customs[k], row);
            give_copies(topology, given->atoms + row * given->width, is_long[row] && !centroids ? given->width : 0);
        }
        for (size_t set = 0; centroids && set < given->set_count; set++)
            give_copies(topology, given->sets[set].atoms, given->sets[set].count);
    }
    return 0;
}

/* Breadth first through each molecule, keeping the steps of those that have a copy. */
static int plan_walk(struct erg_topology *topology, const struct erg_graph *chemical)
{
    struct erg_walk_step *walk = topology->walk = calloc(topology->atoms, sizeof *walk);
    bool *seen = calloc(topology->atoms, sizeof *seen);
    for (int32_t root = 0; walk && seen && (size_t)root < topology->atoms; root++) {
        if (seen[root])
            continue;
        size_t end = topology->steps;
        bool copied = false;
        walk[end++] = (struct erg_walk_step){ root, -1 };
        seen[root] = true;
        for (size_t step = topology->steps; step < end; step++) {
            int32_t atom = walk[step].atom;
            copied |= topology->copy_site[atom] != 0;
            for (uint32_t k = chemical->first[atom]; k < chemical->first[atom + 1]; k++)
                if (!seen[chemical->partners[k]]) {
                    seen[chemical->partners[k]] = true;
                    walk[end++] = (struct erg_walk_step){ chemical->partners[k], (int32_t)step };
                }
        }
        if (copied)
            topology->steps = end;
    }
    int error = walk && seen ? 0 : ERG_NO_MEMORY();
    free(seen);
    return error;
}

int erg__topology_init(struct erg_topology *topology, const struct erg_model *model)
{
    *topology = (struct erg_topology){ .atoms = model->atoms, .sites = model->atoms };
    if (!erg__model_is_periodic(model))
        return 0;
    struct erg_graph chemical;
    int error = erg__chemical_bonds(&chemical, model);
    if (error)
        return error;
    topology->copy_site = calloc(model->atoms, sizeof *topology->copy_site);
    error = topology->copy_site ? 0 : ERG_NO_MEMORY();
    for (int table = 0; !error && table < ERG_TABLE_COUNT; table++)
        if (erg__tables[table].bonded)
            error = mark_long_rows(topology, &chemical, &model->tables[table], table);
    if (!error)
        error = mark_long_custom_rows(topology, &chemical, model);
    if (!error && topology->sites > topology->atoms)
        error = plan_walk(topology, &chemical);
    erg__graph_fini(&chemical);
    if (error)
        erg__topology_fini(topology);
    return error;
}

void erg__topology_fini(struct erg_topology *topology)
{
    for (int table = 0; table < ERG_TABLE_COUNT; table++)
        free(topology->is_long[table]);
    for (size_t k = 0; k < topology->custom_count; k++)
        free(topology->custom_is_long[k]);
    free(topology->custom_is_long);
    free(topology->copy_site);
    free(topology->walk);
    *topology = (struct erg_topology){ 0 };
}
