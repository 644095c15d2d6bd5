/* What each keyword of a selection says of an atom. */
#include "client/formats/element_check.h"
#include "client/formats/system.h"
#include "client/lib/selection.h"

#include <stdlib.h>
#include <string.h>

enum { HYDROGEN = 1, OXYGEN = 8, NO_ELEMENT = UINT8_MAX, MOST_WATER_SITES = 6 };
#define LIGHTEST_HYDROGEN 0.9 /* above a Drude particle */
#define HEAVIEST_LETTER 40    /* of the masses of elements that are usually written with one letter */

/* In upper case, with a space on each side of each. Amber's chain ends put N or C before an amino acid. */
static const char amino_acids[] =
    " ALA ARG ASN ASP CYS GLN GLU GLY HIS ILE LEU LYS MET PHE PRO SER THR TRP TYR VAL HID HIE HIP HSD HSE HSP HISA "
    "HISB HISD HISE HISH HIS1 HIS2 CYX CYM CYS1 CYS2 CYSH ASH ASPH ASPP GLH GLUH GLUP LYN LSN LYSH ARGN ASN1 AS4 GL4 "
    "HYP MSE SEC PYL SEP TPO PTR ORN DAB AIB NLE PGLU ACE NME NMA NHE NH2 ";
static const char nucleotides[] = " A C G U T DA DC DG DT DU RA RC RG RU ADE CYT GUA THY URA ";
static const char waters[] = " HOH WAT SOL H2O HHO OHH OH2 DOD TIP TIP2 TIP3 TIP4 TIP5 TP3 TP4 TP5 T3P T4P T4E T5P SPC "
                             "SPCE OPC OPC3 SWM4 ";

static bool is_listed(const char *name, size_t length, const char *list)
{
    char word[ERG_NAME_SIZE + 2] = " ";
    for (size_t i = 0; i < length; i++)
        word[i + 1] = erg__upper(name[i]);
    word[length + 1] = ' ';
    return !memchr(name, ' ', length) && strstr(list, word);
}

static int need_nothing(struct erg_facts *facts)
{
    (void)facts;
    return 0;
}

static int need_names(struct erg_facts *facts)
{
    return facts->model->names ? 0 : ERG_FAIL(ERG_E_ARGUMENT, "the system has no names; " ERG_HOW_TO_NAME);
}

static int need_chains(struct erg_facts *facts)
{
    for (size_t atom = 0; facts->model->names && atom < facts->model->atoms; atom++)
        if (*erg__name_chain_or_segment(&facts->model->names[atom]))
            return 0;
    return ERG_FAIL(ERG_E_ARGUMENT, "the system's chains have no names; select by chainid or molecule, or give a PDB "
                                    "file that has them, with --names FILE or erg_model_read_names()");
}

static int need_masses(struct erg_facts *facts)
{
    return facts->model->tables[ERG_MASSES].count == facts->model->atoms
               ? 0
               : ERG_FAIL(ERG_E_ARGUMENT, "the model has no masses");
}

static int need_molecules(struct erg_facts *facts)
{
    if (facts->molecule_of)
        return 0;
    facts->molecule_of = calloc(facts->model->atoms, sizeof *facts->molecule_of);
    int count = facts->molecule_of ? erg_model_molecules(facts->model, facts->molecule_of) : ERG_NO_MEMORY();
    return ERG_MIN(count, 0);
}

static double mass_of(const struct erg_facts *facts, size_t atom)
{
    const struct erg_rows *masses = &facts->model->tables[ERG_MASSES];
    return atom < masses->count ? masses->values[atom] : -1;
}

/* An ion or a metal is called by its symbol. Another atom's name begins with a symbol of one letter. */
static uint8_t element_of_name(const char *name, bool may_have_two_letters)
{
    name += strspn(name, "0123456789");
    uint8_t element = may_have_two_letters && strlen(name) > 1 ? erg__element_number(name, 2) : 0;
    return element ? element : erg__element_number(name, 1);
}

/* Masses that were repartitioned, or that hold united atoms, leave the model with elements unknown. */
static uint8_t find_element(const struct erg_facts *facts, size_t atom, bool is_alone)
{
    const struct erg_atom_name *names = facts->model->names;
    const double mass = mass_of(facts, atom);
    int element = erg_model_element(facts->model, atom);
    if (!element && names)
        element = names[atom].element;
    if (element)
        return (uint8_t)element;
    if (mass > 0 && mass < ERG_HEAVIEST_HYDROGEN && !is_alone)
        return mass < LIGHTEST_HYDROGEN ? NO_ELEMENT : HYDROGEN;
    return names ? element_of_name(names[atom].atom, is_alone || mass > HEAVIEST_LETTER) : 0;
}

static int guess_elements(struct erg_facts *facts)
{
    const size_t atoms = facts->model->atoms;
    int err = need_molecules(facts);
    if (err || facts->elements)
        return err;
    int32_t *sizes = calloc(atoms, sizeof *sizes);
    if (!sizes || !(facts->elements = malloc(atoms))) {
        free(sizes);
        return ERG_NO_MEMORY();
    }
    for (size_t atom = 0; atom < atoms; atom++)
        sizes[facts->molecule_of[atom]]++;
    for (size_t atom = 0; atom < atoms; atom++)
        facts->elements[atom] = find_element(facts, atom, sizes[facts->molecule_of[atom]] == 1);
    erg__model_mark_sites(facts->model, facts->elements, NO_ELEMENT);
    free(sizes);
    return 0;
}

/* Leaving out the atoms of unknown element would give a wrong answer in silence. */
static int need_elements(struct erg_facts *facts)
{
    int err = guess_elements(facts);
    const uint8_t *unknown = err || facts->model->names ? NULL : memchr(facts->elements, 0, facts->model->atoms);
    return unknown ? ERG_FAIL(ERG_E_ARGUMENT, "the mass of atom %td does not tell its element; " ERG_HOW_TO_NAME,
                              unknown - facts->elements)
                   : err;
}

/* The atoms of a molecule that starts here with O, H and H, and has only sites besides; else 0. */
static size_t water_at(const struct erg_facts *facts, size_t first)
{
    const int32_t *molecule_of = facts->molecule_of;
    size_t count = 0;
    if (first && molecule_of[first - 1] >= molecule_of[first])
        return 0;
    for (; first + count < facts->model->atoms && molecule_of[first + count] == molecule_of[first]; count++) {
        const int wanted = count < 3 ? (count ? HYDROGEN : OXYGEN) : NO_ELEMENT;
        if (count == MOST_WATER_SITES || facts->elements[first + count] != wanted)
            return 0;
    }
    return count >= 3 ? count : 0;
}

static double is_water(const struct erg_facts *facts, size_t atom)
{
    const struct erg_atom_name *names = facts->model->names;
    if (names)
        return is_listed(names[atom].residue, strlen(names[atom].residue), waters);
    for (size_t back = 0; back < MOST_WATER_SITES && back <= atom; back++)
        if (water_at(facts, atom - back) > back)
            return true;
    return false;
}

static double is_protein(const struct erg_facts *facts, size_t atom)
{
    const char *name = facts->model->names[atom].residue;
    const size_t length = strlen(name);
    const bool may_end_chain = length == 4 && strchr("NC", erg__upper(*name));
    return is_listed(name, length, amino_acids) || (may_end_chain && is_listed(name + 1, 3, amino_acids));
}

static double is_nucleic(const struct erg_facts *facts, size_t atom)
{
    const char *name = facts->model->names[atom].residue;
    const size_t length = strlen(name);
    const bool may_end_chain = length > 1 && (strchr("35", name[length - 1]) || (length == 3 && name[2] == 'N'));
    return is_listed(name, length - may_end_chain, nucleotides);
}

static double is_backbone(const struct erg_facts *facts, size_t atom)
{
    const char *name = facts->model->names[atom].atom;
    return is_listed(name, strlen(name), " N CA C O ") && is_protein(facts, atom) != 0;
}

static double is_hydrogen(const struct erg_facts *facts, size_t atom)
{
    return facts->elements[atom] == HYDROGEN;
}

static double is_any(const struct erg_facts *facts, size_t atom)
{
    return atom < facts->model->atoms;
}

static double index_of(const struct erg_facts *facts, size_t atom)
{
    (void)facts;
    return (double)atom;
}

static double residue_number(const struct erg_facts *facts, size_t atom)
{
    return facts->model->names[atom].number + erg__insertion_fraction(facts->model->names[atom].insertion);
}

static double residue_index(const struct erg_facts *facts, size_t atom)
{
    return facts->model->names[atom].residue_index;
}

static double chain_index(const struct erg_facts *facts, size_t atom)
{
    return facts->model->names[atom].chain_index;
}

static double molecule_index(const struct erg_facts *facts, size_t atom)
{
    return facts->molecule_of[atom];
}

static double atomic_number(const struct erg_facts *facts, size_t atom)
{
    return facts->elements[atom];
}

static const char *atom_name(const struct erg_atom_name *name)
{
    return name->atom;
}

static const char *residue_name(const struct erg_atom_name *name)
{
    return name->residue;
}

static const char *segment_or_chain(const struct erg_atom_name *name)
{
    return *name->segment ? name->segment : name->chain;
}

static const struct erg_keyword keywords[] = {
    { "all", ERG_A_CLASS, need_nothing, is_any, NULL },
    { "protein", ERG_A_CLASS, need_names, is_protein, NULL },
    { "backbone", ERG_A_CLASS, need_names, is_backbone, NULL },
    { "nucleic", ERG_A_CLASS, need_names, is_nucleic, NULL },
    { "water", ERG_A_CLASS, guess_elements, is_water, NULL },
    { "hydrogen", ERG_A_CLASS, guess_elements, is_hydrogen, NULL },
    { "index", ERG_A_WHOLE, need_nothing, index_of, NULL },
    { "resid", ERG_A_RESIDUE_NUMBER, need_names, residue_number, NULL },
    { "resSeq", ERG_A_RESIDUE_NUMBER, need_names, residue_number, NULL },
    { "residue", ERG_A_RESIDUE_NUMBER, need_names, residue_number, NULL },
    { "resnum", ERG_A_RESIDUE_NUMBER, need_names, residue_number, NULL },
    { "resindex", ERG_A_WHOLE, need_names, residue_index, NULL },
    { "chainid", ERG_A_WHOLE, need_names, chain_index, NULL },
    { "molecule", ERG_A_WHOLE, need_molecules, molecule_index, NULL },
    { "molnum", ERG_A_WHOLE, need_molecules, molecule_index, NULL },
    { "mass", ERG_A_REAL, need_masses, mass_of, NULL },
    { "element", ERG_AN_ELEMENT, need_elements, atomic_number, NULL },
    { "symbol", ERG_AN_ELEMENT, need_elements, atomic_number, NULL },
    { "name", ERG_A_NAME, need_names, NULL, atom_name },
    { "resname", ERG_A_NAME, need_names, NULL, residue_name },
    { "chain", ERG_A_NAME, need_chains, NULL, erg__name_chain_or_segment },
    { "chainID", ERG_A_NAME, need_chains, NULL, erg__name_chain_or_segment },
    { "segid", ERG_A_NAME, need_chains, NULL, segment_or_chain },
    { "segname", ERG_A_NAME, need_chains, NULL, segment_or_chain },
};

/* MDTraj's chainid and MDAnalysis's chainID differ, so the exact spelling comes first. */
const struct erg_keyword *erg__keyword(const char *word, size_t length)
{
    const struct erg_keyword *found = NULL;
    for (const struct erg_keyword *each = keywords; each < keywords + ERG_COUNT(keywords); each++)
        if (erg__is_word(word, length, each->word) && (!found || memcmp(word, each->word, length) == 0))
            found = each;
    return found;
}

void erg__facts_free(struct erg_facts *facts)
{
    free(facts->molecule_of);
    free(facts->elements);
}
