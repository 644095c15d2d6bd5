/* Implicit solvent for a prmtop. The radii are always the file's; GBn and GBn2 bring their own screening. */
#include "client/formats/gb_models.h"
#include "client/formats/prmtop.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WATER_DIELECTRIC 78.5

/* Published data, as OpenMM 8.6 carries it. GBn: Mongan et al., J. Chem. Theory Comput. 3, 156 (2007). GBn2: Nguyen,
 * Roe and Simmerling, ibid. 9, 2020 (2013), and for nucleic acids Nguyen et al., ibid. 11, 3714 (2015). */
static const struct element_fit {
    int element;
    double gbn_scale;
    double gbn2[2][4]; /* elsewhere and in nucleic acids: scale, alpha, beta, gamma */
} fits[] = {
    { 1, 1.09085413633, { { 1.425952, 0.788440, 0.798699, 0.437334 }, { 1.696538, 0.537050, 0.362861, 0.116704 } } },
    { 6, 0.48435382330, { { 1.058554, 0.733756, 0.506378, 0.205844 }, { 1.268902, 0.331670, 0.196842, 0.093422 } } },
    { 7, 0.700147318409, { { 0.733599, 0.503364, 0.316828, 0.192915 }, { 1.4259728, 0.686311, 0.463189, 0.138722 } } },
    { 8, 1.06557401132, { { 1.061039, 0.867814, 0.876635, 0.387882 }, { 0.1840098, 0.606344, 0.463006, 0.142262 } } },
    { 15, 0.5, { { 0.5, 1, 0.8, 4.851 }, { 1.5450597, 0.418365, 0.290054, 0.1064245 } } },
    { 16, 0.602256336067, { { -0.703469, 0.867814, 0.876635, 0.387882 }, { 0.05, 0.606344, 0.463006, 0.142262 } } },
    { 0, 0.5, { { 0.5, 1, 0.8, 4.851 }, { 0.5, 1, 0.8, 4.851 } } }, /* any other */
};

struct solvent {
    enum erg_gb_name name;
    const struct erg_section *radii, *scales;
    double classes[ERG_MAX_TYPES]; /* the radii, in rising order */
    size_t class_count;
};

static bool is_nucleic(const char *residue)
{
    static const char names[] = " A A3 A5 ADE C C3 C5 CYT G G3 G5 GUA U U3 U5 URA "
                                "DA DA3 DA5 DAD DC DC3 DC5 DCY DG DG3 DG5 DGU DT DT3 DT5 THY ";
    char word[sizeof(struct erg_label) + 2];
    snprintf(word, sizeof word, " %s ", residue);
    return strcasestr(names, word);
}

static double radius_of(const struct solvent *solvent, size_t atom)
{
    return solvent->radii->values[atom] / ERG_ANGSTROMS_PER_NM;
}

/* Where a radius stands among the classes, or would. */
static size_t class_of(const struct solvent *solvent, double radius)
{
    size_t place = 0;
    while (place < solvent->class_count && solvent->classes[place] < radius)
        place++;
    return place;
}

static int check_radius(struct solvent *solvent, size_t atom)
{
    const struct erg_gb_model *gb = &erg__gb_models[solvent->name];
    double radius = radius_of(solvent, atom);
    if (gb->neck_scale != 0 ? radius < ERG_MIN_NECK_RADIUS || radius > ERG_MAX_NECK_RADIUS : radius <= gb->offset)
        return ERG_FAIL(
            ERG_E_MODEL,
            "atom %zu has a radius of %g angstroms, and %s needs radii %s; set the %s radii with ParmEd's changeRadii",
            atom + 1, solvent->radii->values[atom], gb->name, gb->neck_scale != 0 ? "from 1 to 2" : "above 0.09",
            gb->radii);
    size_t place = class_of(solvent, radius);
    if (gb->neck_scale == 0 || (place < solvent->class_count && solvent->classes[place] == radius))
        return 0;
    if (solvent->class_count == ERG_MAX_TYPES)
        return ERG_FAIL(ERG_E_LIMIT, "the topology is past the limit of %d different radii for %s", ERG_MAX_TYPES,
                        gb->name);
    memmove(&solvent->classes[place + 1], &solvent->classes[place], (solvent->class_count++ - place) * sizeof radius);
    solvent->classes[place] = radius;
    return 0;
}

static int add_atom(struct erg_model *model, const struct solvent *solvent, size_t atom, int element, bool nucleic)
{
    const struct element_fit *fit = fits;
    while (fit->element && fit->element != element)
        fit++;
    const double *gbn2 = fit->gbn2[nucleic];
    struct erg_gb_atom row = {
        .charge = model->tables[ERG_NONBONDED].values[3 * atom],
        .radius = radius_of(solvent, atom),
        .scale = solvent->name == ERG_GBN ? fit->gbn_scale : gbn2[0],
        .rescaling = { gbn2[1], gbn2[2], gbn2[3] },
        .neck_class = (double)class_of(solvent, radius_of(solvent, atom)),
    };
    if (solvent->scales)
        row.scale = solvent->scales->values[atom];
    return erg__gb_add_atom(model, solvent->name, &row);
}

static void add_atoms(struct erg_prmtop *prmtop, const struct solvent *solvent)
{
    struct erg_residues residues;
    if (!erg__prmtop_residues(prmtop, &residues))
        return;
    for (size_t residue = 0; residue < residues.count; residue++) {
        bool nucleic = is_nucleic(residues.names[residue].text);
        for (size_t atom = residues.starts[residue]; atom < residues.starts[residue + 1] && !prmtop->file.error; atom++)
            erg__section_blame(
                &prmtop->file, solvent->scales ? solvent->scales : solvent->radii, atom,
                add_atom(prmtop->model, solvent, atom, erg__prmtop_element(prmtop, &residues, atom), nucleic));
    }
    free(residues.starts);
}

static int add_necks(struct erg_model *model, const struct solvent *solvent)
{
    size_t classes = solvent->class_count;
    int err = 0;
    for (size_t pair = 0; pair < classes * classes && !err; pair++) {
        double row[2];
        erg__gb_neck(solvent->classes[pair % classes], solvent->classes[pair / classes], row);
        err = erg__model_add(model, ERG_GB_NECKS, 1, NULL, row, 0);
    }
    return err;
}

static int note_radii(const struct erg_prmtop *prmtop, const struct erg_gb_model *gb)
{
    const struct erg_section *section = erg__section_find(&prmtop->file, "RADIUS_SET");
    char set[81] = "", fitted[16];
    if (section)
        erg__section_line(section, set, sizeof set);
    snprintf(fitted, sizeof fitted, "(%s)", gb->radii);
    if (strcasestr(set, fitted))
        return erg__model_note(prmtop->model, "the GB radii are the topology's: %s", set);
    return erg__model_note(prmtop->model, "warning: the GB radii are the topology's: %s; %s was fitted with %s",
                           *set ? set : "a set with no name", gb->name, gb->radii);
}

static int choose(struct erg_model *model, const struct erg_read_options *options, enum erg_gb_name *name)
{
    while (strcasecmp(options->implicit, erg__gb_models[*name].name) != 0)
        if (++*name == ERG_GB_MODEL_COUNT)
            return ERG_FAIL(ERG_E_ARGUMENT,
                            "there is no implicit solvent \"%.40s\"; choose hct, obc1, obc2, gbn or gbn2",
                            options->implicit);
    if (*name != ERG_OBC2 || options->salt != 0) /* Else OpenMM uses GBSAOBCForce, which is the model's default. */
        erg__gb_choose(model, *name);
    model->settings[ERG_SOLVENT_DIELECTRIC] = WATER_DIELECTRIC;
    model->settings[ERG_RF_DIELECTRIC] = 1;
    return erg__model_set(model, ERG_GB_KAPPA, erg__gb_molar_kappa(model) * sqrt(options->salt));
}

void erg__prmtop_gb(struct erg_prmtop *prmtop)
{
    struct erg_sections *file = &prmtop->file;
    struct solvent solvent = { 0 };
    if (!prmtop->options->implicit)
        return;
    file->error = choose(prmtop->model, prmtop->options, &solvent.name);
    if (!file->error && !erg__section_find(file, "RADII"))
        file->error =
            ERG_FAIL(ERG_E_FILE,
                     "implicit solvent needs radii, and there is no %%FLAG RADII; add them with ParmEd's changeRadii");
    solvent.radii = erg__section_numbers(file, "RADII", prmtop->model->atoms);
    if (solvent.name < ERG_GBN)
        solvent.scales = erg__section_numbers(file, "SCREEN", prmtop->model->atoms);
    for (size_t atom = 0; atom < prmtop->model->atoms && !file->error; atom++)
        erg__section_blame(file, solvent.radii, atom, check_radius(&solvent, atom));
    add_atoms(prmtop, &solvent);
    if (!file->error)
        file->error = add_necks(prmtop->model, &solvent);
    if (!file->error)
        file->error = note_radii(prmtop, &erg__gb_models[solvent.name]);
}
