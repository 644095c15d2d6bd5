/* The extra points of four- and five-site water, as virtual sites. Their places follow from the water's rest lengths.
 */
#include "client/formats/prmtop.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LONE_PAIR_TILT (54.735 * M_PI / 180) /* out of the water's plane */

enum role { OTHER, OXYGEN, HYDROGEN, POINT, ROLE_COUNT };

struct atom {
    enum role role;
    double to_oxygen; /* a rest length, or 0 */
    double across;    /* for a hydrogen: half that of its bond to another, or 0 */
    double angle;     /* for an oxygen: the rest angle between two hydrogens, or 0 */
};

static bool is_extra_point(const struct erg_prmtop *prmtop, const char *name, size_t atom)
{
    const uint8_t *elements = prmtop->model->elements;
    bool massless = prmtop->model->tables[ERG_MASSES].values[atom] == 0;
    return strncasecmp(name, "EP", 2) == 0 || strncasecmp(name, "LP", 2) == 0 ||
           (massless && !(elements && elements[atom]));
}

static void find_roles(const struct erg_prmtop *prmtop, const struct erg_residues *residues, struct atom *atoms)
{
    for (size_t atom = 0; atom < prmtop->model->atoms; atom++) {
        int element = erg__prmtop_element(prmtop, residues, atom);
        if (is_extra_point(prmtop, residues->atom_names[atom].text, atom))
            atoms[atom].role = POINT;
        else if (element == 1 || element == 8)
            atoms[atom].role = element == 1 ? HYDROGEN : OXYGEN;
    }
}

static void find_geometry(const struct erg_model *model, struct atom *atoms)
{
    const struct erg_rows *bonds = &model->tables[ERG_BONDS], *angles = &model->tables[ERG_ANGLES];
    for (size_t end = 0; end < 2 * bonds->count; end++) {
        struct atom *atom = &atoms[bonds->atoms[end]];
        enum role other = atoms[bonds->atoms[end ^ 1]].role;
        double length = bonds->values[end - end % 2];
        if (other == OXYGEN)
            atom->to_oxygen = length;
        else if (other == HYDROGEN)
            atom->across = length / 2;
    }
    for (size_t row = 0; row < angles->count; row++) {
        const int32_t *corners = &angles->atoms[3 * row];
        if (atoms[corners[0]].role == HYDROGEN && atoms[corners[2]].role == HYDROGEN)
            atoms[corners[1]].angle = angles->values[2 * row];
    }
}

/* `row` is the point, the oxygen and the two hydrogens. `side` is 0 for a lone point, else 1 or -1. */
static int add_point(struct erg_model *model, const struct atom *atoms, const int32_t row[4], int side)
{
    double reach = atoms[row[0]].to_oxygen, arm = atoms[row[2]].to_oxygen, across = atoms[row[2]].across;
    if (across == 0)
        across = arm * sin(atoms[row[1]].angle / 2);
    if (!(reach > 0 && across > 0 && across < arm))
        return ERG_FAIL(ERG_E_FILE,
                        "atom %d is an extra point, and its water lacks the bonds that would place it; "
                        "it needs O-H, O-EP, and H-H or the H-O-H angle",
                        row[0] + 1);
    double depth = sqrt(arm * arm - across * across), weight = reach / depth / 2;
    if (!side)
        return erg__model_add(model, ERG_AVERAGE_SITES, 1, row, (const double[]){ 1 - 2 * weight, weight, weight }, 0);
    weight *= -cos(LONE_PAIR_TILT); /* Lone pairs point away from the hydrogens. */
    double normal = side * reach * sin(LONE_PAIR_TILT) / (2 * across * depth);
    return erg__model_add(model, ERG_OUT_OF_PLANE_SITES, 1, row, (const double[]){ weight, weight, normal }, 0);
}

/* Returns how many of the residue's extra points are left as they are, or an error. */
static int add_water(struct erg_model *model, const struct atom *atoms, size_t start, size_t end)
{
    int32_t members[ROLE_COUNT][2] = { 0 };
    int counts[ROLE_COUNT] = { 0 }, err = 0;
    for (size_t atom = start; atom < end; atom++)
        members[atoms[atom].role][counts[atoms[atom].role]++ % 2] = (int32_t)atom;
    if (counts[OTHER] || counts[OXYGEN] != 1 || counts[HYDROGEN] != 2 || counts[POINT] > 2)
        return counts[POINT];
    for (int i = 0; i < counts[POINT] && !err; i++) {
        const int32_t row[4] = { members[POINT][i], members[OXYGEN][0], members[HYDROGEN][0], members[HYDROGEN][1] };
        err = add_point(model, atoms, row, counts[POINT] == 1 ? 0 : 1 - 2 * i);
    }
    return err;
}

static int add_sites(const struct erg_prmtop *prmtop, const struct erg_residues *residues, struct atom *atoms)
{
    find_roles(prmtop, residues, atoms);
    find_geometry(prmtop->model, atoms);
    int left = 0;
    for (size_t residue = 0; residue < residues->count; residue++) {
        int result = add_water(prmtop->model, atoms, residues->starts[residue], residues->starts[residue + 1]);
        if (result < 0)
            return result;
        left += result;
    }
    if (!left)
        return 0;
    return erg__model_note(prmtop->model,
                           "warning: %d extra points are not in water; as in OpenMM they stay where each frame puts "
                           "them, and keep their own forces",
                           left);
}

void erg__prmtop_sites(struct erg_prmtop *prmtop)
{
    struct erg_residues residues;
    if (!erg__prmtop_residues(prmtop, &residues))
        return;
    struct atom *atoms = calloc(prmtop->model->atoms, sizeof *atoms);
    prmtop->file.error = atoms ? add_sites(prmtop, &residues, atoms) : ERG_NO_MEMORY();
    free(atoms);
    free(residues.starts);
}
