/* Reads an Amber prmtop: what it may hold, its counts and its atoms. The other prmtop_*.c files do the rest. */
#include "client/formats/prmtop.h"

#include "client/formats/atom_name.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#define HEAVIEST_ELEMENT 118

/* Sections of one field an atom. */
static const char *const atom_sections[] = {
    "ATOM_NAME",       "CHARGE",
    "ATOMIC_NUMBER",   "MASS",
    "ATOM_TYPE_INDEX", "NUMBER_EXCLUDED_ATOMS",
    "AMBER_ATOM_TYPE", "TREE_CHAIN_CLASSIFICATION",
    "JOIN_ARRAY",      "IROTAT",
    "RADII",           "SCREEN",
    "POLARIZABILITY",
};

/* Patterns for the other sections that are read, or that have no energy. */
static const char *const known_sections[] = {
    "TITLE",
    "CTITLE",
    "POINTERS",
    "FORCE_FIELD_TYPE",
    "ATOM_*",
    "RESIDUE_*",
    "NONBONDED_PARM_INDEX",
    "BOND_FORCE_CONSTANT",
    "BOND_EQUIL_VALUE",
    "ANGLE_FORCE_CONSTANT",
    "ANGLE_EQUIL_VALUE",
    "DIHEDRAL_FORCE_CONSTANT",
    "DIHEDRAL_PERIODICITY",
    "DIHEDRAL_PHASE",
    "SC??_SCALE_FACTOR",
    "SOLTY",
    "LENNARD_JONES_[ABC]COEF",
    "LENNARD_JONES_14_[AB]COEF",
    "*_INC_HYDROGEN",
    "*_WITHOUT_HYDROGEN",
    "EXCLUDED_ATOMS_LIST",
    "HBOND_[AB]COEF",
    "HBCUT",
    "SOLVENT_POINTERS",
    "ATOMS_PER_MOLECULE",
    "BOX_DIMENSIONS",
    "RADIUS_SET",
    "IPOL",
    "CMAP_*",
    "CHARMM_CMAP_*",
    "CHARMM_UREY_BRADLEY*",
    "CHARMM_NUM_IMPR*",
    "CHARMM_IMPROPER*",
};

static const struct {
    const char *pattern, *what;
} refused_sections[] = {
    { "AMOEBA_*", "the AMOEBA force field" },
    { "POL_GAUSS_*", "the polarisable Gaussian multipole force field" },
    { "DIPOLE_DAMP_FACTOR", "polarisability" },
    { "LES_*", "locally enhanced sampling" },
    { "PERT_*", "a perturbed topology" },
    { "CAP_INFO*", "a water cap" },
    { "VIRTUAL_SITE_*", "a custom frame for an extra point" },
    { "LENNARD_JONES_*", "this Lennard-Jones term" },
    { "CHARMM_*", "this CHARMM term" },
};

static bool is_among(const char *name, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

static void refuse(struct erg_prmtop *prmtop, const struct erg_section *section, size_t field, const char *what)
{
    if (!prmtop->file.error)
        erg__section_blame(&prmtop->file, section, field,
                           ERG_FAIL(ERG_E_UNSUPPORTED, "%s is not supported; build the topology without it", what));
}

static void check_section_name(struct erg_prmtop *prmtop, const struct erg_section *section)
{
    if (is_among(section->name, atom_sections, ERG_COUNT(atom_sections)) ||
        is_among(section->name, known_sections, ERG_COUNT(known_sections)))
        return;
    for (size_t i = 0; i < ERG_COUNT(refused_sections); i++)
        if (is_among(section->name, &refused_sections[i].pattern, 1))
            refuse(prmtop, section, 0, refused_sections[i].what);
    if (!prmtop->file.error)
        prmtop->file.error =
            erg__model_note(prmtop->model, "warning: line %zu: the section %s is not known, and was passed over",
                            section->line, section->name);
}

static void refuse_unless_zero(struct erg_prmtop *prmtop, const char *name, const char *what)
{
    if (!erg__section_find(&prmtop->file, name))
        return;
    const struct erg_section *section = erg__section_numbers(&prmtop->file, name, ERG_ANY_COUNT);
    for (size_t i = 0; section && i < section->count; i++)
        if (section->values[i] != 0)
            refuse(prmtop, section, i, what);
}

static void check_sections(struct erg_prmtop *prmtop)
{
    refuse_unless_zero(prmtop, "POLARIZABILITY", "polarisability");
    refuse_unless_zero(prmtop, "IPOL", "polarisability");
    for (size_t i = 0; i < prmtop->file.count && !prmtop->file.error; i++)
        check_section_name(prmtop, &prmtop->file.list[i]);
    prmtop->chamber = erg__section_find(&prmtop->file, "CTITLE");
}

/* Optional sections come last, so a cut must be noticed even in a section that nothing reads. */
static void check_ending(struct erg_prmtop *prmtop)
{
    const struct erg_section *last = &prmtop->file.list[prmtop->file.count - 1];
    if (is_among(last->name, atom_sections, ERG_COUNT(atom_sections)))
        erg__section_fields(&prmtop->file, last->name, prmtop->pointers[ERG_NATOM], last->is_text);
    else if (!last->is_text)
        erg__section_numbers(&prmtop->file, last->name, ERG_ANY_COUNT);
}

static void read_pointers(struct erg_prmtop *prmtop)
{
    struct erg_sections *file = &prmtop->file;
    const struct erg_section *pointers = erg__section_numbers(file, "POINTERS", ERG_ANY_COUNT);
    if (pointers && pointers->count < ERG_POINTER_COUNT)
        pointers = erg__section_numbers(file, "POINTERS", ERG_POINTER_COUNT);
    if (!pointers)
        return;
    for (size_t i = 0; i < ERG_POINTER_COUNT; i++)
        prmtop->pointers[i] = erg__section_whole(file, pointers, i, 0, INT32_MAX);
    if (prmtop->pointers[ERG_IFPERT])
        refuse(prmtop, pointers, ERG_IFPERT, "a perturbed topology (IFPERT)");
    if (prmtop->pointers[ERG_IFCAP])
        refuse(prmtop, pointers, ERG_IFCAP, "a water cap (IFCAP)");
    if (!file->error)
        erg__section_blame(file, pointers, ERG_NATOM, erg__model_create(&prmtop->model, prmtop->pointers[ERG_NATOM]));
}

static void read_masses(struct erg_prmtop *prmtop)
{
    const struct erg_section *masses = erg__section_numbers(&prmtop->file, "MASS", prmtop->model->atoms);
    for (size_t atom = 0; masses && atom < masses->count && !prmtop->file.error; atom++)
        erg__section_blame(&prmtop->file, masses, atom,
                           erg__model_add(prmtop->model, ERG_MASSES, 1, NULL, &masses->values[atom], 0));
}

static void read_elements(struct erg_prmtop *prmtop)
{
    if (!erg__section_find(&prmtop->file, "ATOMIC_NUMBER"))
        return;
    const struct erg_section *numbers = erg__section_numbers(&prmtop->file, "ATOMIC_NUMBER", prmtop->model->atoms);
    if (!numbers)
        return;
    uint8_t *elements = prmtop->model->elements = calloc(prmtop->model->atoms, 1);
    if (!elements)
        prmtop->file.error = ERG_NO_MEMORY();
    for (size_t atom = 0; elements && atom < numbers->count; atom++)
        if (numbers->values[atom] >= 1 && numbers->values[atom] <= HEAVIEST_ELEMENT)
            elements[atom] = (uint8_t)numbers->values[atom];
}

int erg__prmtop_element(const struct erg_prmtop *prmtop, const struct erg_residues *residues, size_t atom)
{
    static const char *const ions[] = { "[Cc][Ll]*", "[Nn][Aa]*" };
    static const uint8_t by_letter['Z' + 1] = {
        ['H'] = 1, ['D'] = 1, ['C'] = 6, ['N'] = 7, ['O'] = 8, ['F'] = 9, ['P'] = 15, ['S'] = 16
    };
    if (prmtop->model->elements)
        return prmtop->model->elements[atom];
    const char *name = residues->atom_names[atom].text;
    name += strspn(name, "0123456789");
    size_t letter = (unsigned char)erg__upper(*name);
    return letter < ERG_COUNT(by_letter) && !is_among(name, ions, ERG_COUNT(ions)) ? by_letter[letter] : 0;
}

bool erg__prmtop_residues(struct erg_prmtop *prmtop, struct erg_residues *residues)
{
    struct erg_sections *file = &prmtop->file;
    size_t atoms = prmtop->model->atoms, count = ERG_MAX(prmtop->pointers[ERG_NRES], 1);
    const struct erg_section *atom_names = erg__section_fields(file, "ATOM_NAME", atoms, true);
    const struct erg_section *names = erg__section_fields(file, "RESIDUE_LABEL", count, true);
    const struct erg_section *firsts = erg__section_numbers(file, "RESIDUE_POINTER", count);
    if (!atom_names || !names || !firsts)
        return false;
    size_t *starts = calloc(count + 1, sizeof *starts);
    if (!starts) {
        file->error = ERG_NO_MEMORY();
        return false;
    }
    for (size_t i = 0; i < count; i++)
        starts[i] = erg__section_whole(file, firsts, i, i ? starts[i - 1] + 1 : 1, i ? atoms : 1) - 1;
    starts[count] = atoms;
    *residues = (struct erg_residues){ atom_names->labels, names->labels, count, starts };
    if (file->error)
        free(starts);
    return !file->error;
}

int erg__prmtop_read_names(struct erg_atom_name *names, size_t atoms, struct erg_input *input)
{
    struct erg_prmtop prmtop = { 0 };
    erg__sections_load(&prmtop.file, input);
    read_pointers(&prmtop);
    if (!prmtop.file.error && prmtop.model->atoms != atoms)
        prmtop.file.error =
            ERG_FAIL(ERG_E_FILE, "it has %zu atoms and the system has %zu; check that the files belong together",
                     prmtop.model->atoms, atoms);
    if (!prmtop.file.error) {
        read_elements(&prmtop);
        erg__prmtop_fill_names(&prmtop, names);
    }
    erg__model_free(prmtop.model);
    erg__sections_free(&prmtop.file);
    return prmtop.file.error;
}

int erg__prmtop_read(struct erg_model **model, struct erg_input *input, const struct erg_read_options *options)
{
    static void (*const steps[])(struct erg_prmtop *) = {
        read_pointers,     check_sections,       check_ending,       read_masses,
        read_elements,     erg__prmtop_settings, erg__prmtop_bonded, erg__prmtop_pairs,
        erg__prmtop_sites, erg__prmtop_gb,       erg__prmtop_names,
    };
    struct erg_prmtop prmtop = { .options = options };
    erg__sections_load(&prmtop.file, input);
    for (size_t i = 0; i < ERG_COUNT(steps) && !prmtop.file.error; i++)
        steps[i](&prmtop);
    erg__sections_free(&prmtop.file);
    *model = prmtop.model;
    return prmtop.file.error;
}
