/* The bonded terms of a prmtop. A row of the file names its atoms and then a type, which indexes its parameters. */
#include "client/formats/prmtop.h"

#include <math.h>
#include <stdio.h>

#define MAX_PARAMETERS 3
#define MAX_ATOMS 5
#define PER_NM (1 / ERG_ANGSTROMS_PER_NM)
#define HARMONIC (2 * ERG_KJ_PER_KCAL) /* Amber's force constants include the half */
#define STRETCH (HARMONIC * ERG_ANGSTROMS_PER_NM * ERG_ANGSTROMS_PER_NM)

struct term {
    enum erg_table table;
    bool in_coordinates; /* an atom is its offset in an array of x, y and z, else its number from 1 */
    struct {
        const char *name;
        double unit;
    } parameters[MAX_PARAMETERS];
};

// clang-format off
static const struct term bonds = { ERG_BONDS, true,
    { { "BOND_EQUIL_VALUE", PER_NM }, { "BOND_FORCE_CONSTANT", STRETCH } } };
static const struct term angles = { ERG_ANGLES, true,
    { { "ANGLE_EQUIL_VALUE", 1 }, { "ANGLE_FORCE_CONSTANT", HARMONIC } } };
static const struct term torsions = { ERG_TORSIONS, true,
    { { "DIHEDRAL_PERIODICITY", 1 }, { "DIHEDRAL_PHASE", 1 }, { "DIHEDRAL_FORCE_CONSTANT", ERG_KJ_PER_KCAL } } };
static const struct term urey_bradleys = { ERG_UREY_BRADLEYS, false,
    { { "CHARMM_UREY_BRADLEY_EQUIL_VALUE", PER_NM }, { "CHARMM_UREY_BRADLEY_FORCE_CONSTANT", STRETCH } } };
static const struct term impropers = { ERG_IMPROPERS, false,
    { { "CHARMM_IMPROPER_PHASE", 1 }, { "CHARMM_IMPROPER_FORCE_CONSTANT", HARMONIC } } };
// clang-format on

static void read_atoms(struct erg_prmtop *prmtop, const struct erg_section *rows, size_t first, int count,
                       bool in_coordinates, int32_t *atoms)
{
    for (int i = 0; i < count && !prmtop->file.error; i++) {
        double field = rows->values[first + i],
               size = i >= 2 && count == 4 ? fabs(field) : field; /* a torsion's signs are flags */
        double atom = in_coordinates ? size / 3 : size - 1;
        if (atom >= 0 && atom < (double)prmtop->model->atoms && atom == floor(atom))
            atoms[i] = (int32_t)atom;
        else
            erg__section_blame(&prmtop->file, rows, first + i,
                               ERG_FAIL(ERG_E_FILE, "%.9g names none of the %zu atoms; it must be %s", field,
                                        prmtop->model->atoms,
                                        in_coordinates ? "three times an index from 0" : "a number from 1"));
    }
}

static void mend_conventions(enum erg_table table, double *values)
{
    if (table == ERG_TORSIONS) /* A negative periodicity only says that another term follows. */
        values[0] = fabs(values[0]);
    if (table == ERG_IMPROPERS && fabs(values[0]) > 2 * M_PI) /* Early versions of ParmEd wrote degrees. */
        values[0] *= M_PI / 180;
}

static const struct erg_section *add_rows(struct erg_prmtop *prmtop, const struct term *term, const char *name,
                                          size_t count)
{
    struct erg_sections *file = &prmtop->file;
    const struct erg_table_shape *shape = &erg__tables[term->table];
    int columns = shape->values;
    size_t width = shape->atoms + 1, types = ERG_ANY_COUNT;
    const struct erg_section *rows = erg__section_numbers(file, name, count * width), *parameters[MAX_PARAMETERS];
    if (!rows || !count)
        return rows;
    for (int i = 0; i < columns; i++) {
        parameters[i] = erg__section_numbers(file, term->parameters[i].name, types);
        if (!parameters[i])
            return NULL;
        types = parameters[i]->count;
    }
    for (size_t first = 0; first < rows->count; first += width) {
        int32_t atoms[MAX_ATOMS];
        double values[MAX_PARAMETERS] = { 0 };
        read_atoms(prmtop, rows, first, shape->atoms, term->in_coordinates, atoms);
        size_t type = erg__section_whole(file, rows, first + shape->atoms, 1, types);
        if (file->error)
            return NULL;
        for (int i = 0; i < columns; i++)
            values[i] = parameters[i]->values[type - 1] * term->parameters[i].unit;
        mend_conventions(term->table, values);
        erg__section_blame(file, rows, first, erg__model_add(prmtop->model, term->table, 1, atoms, values, 0));
    }
    return rows;
}

/* A count outside POINTERS: one of `fields` in its own section. With neither that nor the rows it counts, it is 0. */
static size_t read_count(struct erg_sections *file, const char *name, size_t fields, size_t field, const char *rows)
{
    if (!erg__section_find(file, name) && !erg__section_find(file, rows))
        return 0;
    const struct erg_section *counts = erg__section_numbers(file, name, fields);
    return counts ? erg__section_whole(file, counts, field, 0, ERG_MAX_ROWS) : 0;
}

/* Amber's grid starts at -pi and has the second angle running fastest; the model's starts at 0, with the first. */
static void add_map(struct erg_prmtop *prmtop, const struct erg_section *grid, size_t size)
{
    int err = size % 2 ? ERG_FAIL(ERG_E_UNSUPPORTED, "a map with an odd number of points along a side is not supported")
                       : erg__model_add(prmtop->model, ERG_CMAP_SIZES, 1, NULL, &(double){ (double)size }, 0);
    for (size_t point = 0; point < grid->count && !err; point++) {
        size_t first = (point % size + size / 2) % size, second = (point / size + size / 2) % size;
        double energy = grid->values[first * size + second] * ERG_KJ_PER_KCAL;
        err = erg__model_add(prmtop->model, ERG_CMAP_ENERGIES, 1, NULL, &energy, 0);
    }
    erg__section_blame(&prmtop->file, grid, grid->count, err);
}

static void add_maps(struct erg_prmtop *prmtop, const char *prefix, size_t maps)
{
    char name[sizeof prmtop->file.list->name];
    snprintf(name, sizeof name, "%sCMAP_RESOLUTION", prefix);
    const struct erg_section *sizes = erg__section_numbers(&prmtop->file, name, maps);
    for (size_t map = 0; map < maps && !prmtop->file.error; map++) {
        size_t size = erg__section_whole(&prmtop->file, sizes, map, 3, ERG_MAX_CMAP_SIZE);
        snprintf(name, sizeof name, "%sCMAP_PARAMETER_%02zu", prefix, map + 1);
        const struct erg_section *grid = erg__section_numbers(&prmtop->file, name, size * size);
        if (grid && size)
            add_map(prmtop, grid, size);
    }
}

static void add_cmaps(struct erg_prmtop *prmtop, const char *prefix)
{
    struct erg_sections *file = &prmtop->file;
    char counts[sizeof file->list->name], name[sizeof counts];
    snprintf(counts, sizeof counts, "%sCMAP_COUNT", prefix);
    snprintf(name, sizeof name, "%sCMAP_INDEX", prefix);
    size_t count = read_count(file, counts, 2, 0, name), maps = read_count(file, counts, 2, 1, name);
    add_maps(prmtop, prefix, maps);
    const struct erg_section *rows = erg__section_numbers(file, name, count * (MAX_ATOMS + 1));
    for (size_t first = 0; rows && first < rows->count && !file->error; first += MAX_ATOMS + 1) {
        int32_t chain[MAX_ATOMS] = { 0 };
        read_atoms(prmtop, rows, first, MAX_ATOMS, false, chain);
        double map = (double)erg__section_whole(file, rows, first + MAX_ATOMS, 1, maps) - 1;
        const int32_t atoms[] = { chain[0], chain[1], chain[2], chain[3], chain[1], chain[2], chain[3], chain[4] };
        if (!file->error)
            erg__section_blame(file, rows, first, erg__model_add(prmtop->model, ERG_CMAPS, 1, atoms, &map, 0));
    }
}

void erg__prmtop_bonded(struct erg_prmtop *prmtop)
{
    struct erg_sections *file = &prmtop->file;
    const size_t *pointers = prmtop->pointers;
    add_rows(prmtop, &bonds, "BONDS_INC_HYDROGEN", pointers[ERG_NBONH]);
    add_rows(prmtop, &bonds, "BONDS_WITHOUT_HYDROGEN", pointers[ERG_NBONA]);
    add_rows(prmtop, &angles, "ANGLES_INC_HYDROGEN", pointers[ERG_NTHETH]);
    add_rows(prmtop, &angles, "ANGLES_WITHOUT_HYDROGEN", pointers[ERG_NTHETA]);
    prmtop->torsions[0] = add_rows(prmtop, &torsions, "DIHEDRALS_INC_HYDROGEN", pointers[ERG_NPHIH]);
    prmtop->torsions[1] = add_rows(prmtop, &torsions, "DIHEDRALS_WITHOUT_HYDROGEN", pointers[ERG_NPHIA]);
    add_rows(prmtop, &urey_bradleys, "CHARMM_UREY_BRADLEY",
             read_count(file, "CHARMM_UREY_BRADLEY_COUNT", 2, 0, "CHARMM_UREY_BRADLEY"));
    add_rows(prmtop, &impropers, "CHARMM_IMPROPERS",
             read_count(file, "CHARMM_NUM_IMPROPERS", 1, 0, "CHARMM_IMPROPERS"));
    bool prefixed = erg__section_find(file, "CHARMM_CMAP_COUNT") || erg__section_find(file, "CHARMM_CMAP_INDEX");
    add_cmaps(prmtop, prefixed && !erg__section_find(file, "CMAP_COUNT") ? "CHARMM_" : "");
}
