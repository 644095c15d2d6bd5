/* The charges, Lennard-Jones parameters, 1-4 pairs and exclusions of a prmtop. */
#include "client/formats/prmtop.h"

#include <math.h>
#include <stdlib.h>

#define CHARGE_UNIT 18.2223
#define MIXING_TOLERANCE 1e-6 /* OpenMM's */
#define TORSION_FIELDS 5
#define SECOND_ATOM(key) ((int32_t)((key)&UINT32_MAX))
#define FIRST_ATOM(key) ((int32_t)((key) >> 32))

/* a, b and c in a / r^12 - b / r^6 - c / r^4, by the place that NONBONDED_PARM_INDEX gives. Only c may be NULL. */
struct coefficients {
    const struct erg_section *of[3];
};

struct lj {
    size_t types;
    const struct erg_section *atom_types, *places;
    struct coefficients usual, scaled; /* `scaled` are for 1-4 pairs */
    bool used[ERG_MAX_TYPES];
};

static size_t type_of(const struct lj *lj, size_t atom)
{
    return (size_t)lj->atom_types->values[atom] - 1;
}

/* In nm and kJ/mol. A negative place is a 10-12 term, which check_place() has found to be zero. */
static void look_up(const struct lj *lj, const struct coefficients *coefficients, size_t i, size_t j, double row[3])
{
    static const double units[3] = { ERG_KJ_PER_KCAL * 1e-12, ERG_KJ_PER_KCAL * 1e-6, ERG_KJ_PER_KCAL * 1e-4 };
    double place = lj->used[i] && lj->used[j] ? lj->places->values[i * lj->types + j] : 0;
    for (int k = 0; k < 3; k++)
        row[k] = place > 0 && coefficients->of[k] ? coefficients->of[k]->values[(size_t)place - 1] * units[k] : 0;
}

/* Returns whether the two describe the row's a and b. */
static bool find_sigma_epsilon(const double row[3], double *sigma, double *epsilon)
{
    bool has_well = row[0] > 0 && row[1] > 0;
    *sigma = has_well ? pow(row[0] / row[1], 1.0 / 6) : 0;
    *epsilon = has_well ? row[1] * row[1] / (4 * row[0]) : 0;
    return has_well || (row[0] == 0 && row[1] == 0);
}

static void check_place(struct erg_sections *file, const struct lj *lj, size_t field)
{
    static const char *const names[] = { "HBOND_ACOEF", "HBOND_BCOEF" };
    double place = -lj->places->values[field];
    if (place <= 0) {
        erg__section_whole(file, lj->places, field, 1, lj->usual.of[0]->count);
        return;
    }
    for (size_t i = 0; i < ERG_COUNT(names); i++) {
        const struct erg_section *terms = erg__section_numbers(file, names[i], ERG_ANY_COUNT);
        if (terms && (place < 1 || place > (double)terms->count))
            erg__section_blame(file, lj->places, field,
                               ERG_FAIL(ERG_E_FILE, "%.9g is past the end of %s", -place, names[i]));
        else if (terms && terms->values[(size_t)place - 1] != 0)
            erg__section_blame(file, terms, (size_t)place - 1,
                               ERG_FAIL(ERG_E_UNSUPPORTED,
                                        "10-12 hydrogen bond terms are not supported; use a force field without them"));
    }
}

static bool read_lj(struct erg_prmtop *prmtop, struct lj *lj)
{
    struct erg_sections *file = &prmtop->file;
    size_t types = lj->types = prmtop->pointers[ERG_NTYPES], pairs = types * (types + 1) / 2;
    if (types < 1 || types > ERG_MAX_TYPES) {
        file->error =
            ERG_FAIL(ERG_E_LIMIT, "the topology has %zu atom types, and the limits are 1 and %d", types, ERG_MAX_TYPES);
        return false;
    }
    lj->atom_types = erg__section_numbers(file, "ATOM_TYPE_INDEX", prmtop->model->atoms);
    lj->places = erg__section_numbers(file, "NONBONDED_PARM_INDEX", types * types);
    lj->usual.of[0] = lj->scaled.of[0] = erg__section_numbers(file, "LENNARD_JONES_ACOEF", pairs);
    lj->usual.of[1] = lj->scaled.of[1] = erg__section_numbers(file, "LENNARD_JONES_BCOEF", pairs);
    if (erg__section_find(file, "LENNARD_JONES_CCOEF"))
        lj->usual.of[2] = erg__section_numbers(file, "LENNARD_JONES_CCOEF", pairs);
    if (prmtop->chamber || erg__section_find(file, "LENNARD_JONES_14_ACOEF")) {
        lj->scaled.of[0] = erg__section_numbers(file, "LENNARD_JONES_14_ACOEF", pairs);
        lj->scaled.of[1] = erg__section_numbers(file, "LENNARD_JONES_14_BCOEF", pairs);
    }
    for (size_t atom = 0; atom < prmtop->model->atoms && !file->error; atom++)
        if (erg__section_whole(file, lj->atom_types, atom, 1, types))
            lj->used[type_of(lj, atom)] = true;
    for (size_t field = 0; field < types * types && !file->error; field++)
        if (lj->used[field / types] && lj->used[field % types])
            check_place(file, lj, field);
    return !file->error;
}

struct well {
    double sigma, epsilon;
};

static bool is_close(double stated, double mixed)
{
    return fabs(stated - mixed) <= MIXING_TOLERANCE * fabs(stated);
}

/* Fills in each type's own well, and returns whether the Lorentz-Berthelot rule then gives the whole table. */
static bool follows_mixing_rule(const struct lj *lj, struct well *wells)
{
    double row[3];
    for (size_t i = 0; i < lj->types; i++) {
        look_up(lj, &lj->usual, i, i, row);
        find_sigma_epsilon(row, &wells[i].sigma, &wells[i].epsilon);
    }
    for (size_t pair = 0; pair < lj->types * lj->types; pair++) {
        size_t i = pair / lj->types, j = pair % lj->types;
        double sigma6 = pow((wells[i].sigma + wells[j].sigma) / 2, 6),
               b = 4 * sqrt(wells[i].epsilon * wells[j].epsilon) * sigma6;
        look_up(lj, &lj->usual, i, j, row);
        if (!is_close(row[0], b * sigma6) || !is_close(row[1], b) || row[2] != 0)
            return false;
    }
    return true;
}

static int add_tables(struct erg_model *model, const struct lj *lj)
{
    int err = erg__model_note(model, "the Lennard-Jones table has pair-specific or r^-4 terms, and is used as written");
    for (size_t atom = 0; atom < model->atoms && !err; atom++)
        err = erg__model_add(model, ERG_LJ_TYPES, 1, NULL, &(double){ (double)type_of(lj, atom) }, 0);
    for (size_t pair = 0; pair < lj->types * lj->types && !err; pair++) {
        double row[3];
        look_up(lj, &lj->usual, pair / lj->types, pair % lj->types, row);
        err = erg__model_add(model, ERG_LJ_PAIRS, 1, NULL, row, 0);
    }
    return err;
}

static void add_atoms(struct erg_prmtop *prmtop, const struct lj *lj)
{
    struct erg_sections *file = &prmtop->file;
    const struct erg_section *charges = erg__section_numbers(file, "CHARGE", prmtop->model->atoms);
    struct well wells[ERG_MAX_TYPES] = { 0 };
    bool mixes = follows_mixing_rule(lj, wells);
    for (size_t atom = 0; charges && atom < charges->count && !file->error; atom++) {
        struct well well = mixes ? wells[type_of(lj, atom)] : (struct well){ 0 };
        const double row[] = { charges->values[atom] / CHARGE_UNIT, well.sigma, well.epsilon };
        erg__section_blame(file, charges, atom, erg__model_add(prmtop->model, ERG_NONBONDED, 1, NULL, row, 0));
    }
    if (!mixes && !file->error)
        erg__section_blame(file, lj->usual.of[0], SIZE_MAX, add_tables(prmtop->model, lj));
}

/* One mention of a pair. Of those of one pair, the first in this order counts. */
struct mention {
    uint64_t pair;
    enum { SCALED, UNSCALABLE, EXCLUDED } kind;
    uint32_t order;
    const struct erg_section *section;
    size_t field;
    double divisors[2]; /* of Coulomb and of Lennard-Jones */
};

struct mentions {
    struct mention *list;
    size_t count;
};

static void mention(struct mentions *mentions, struct mention added, uint64_t i, uint64_t j)
{
    added.pair = ERG_MIN(i, j) << 32 | ERG_MAX(i, j);
    added.order = (uint32_t)mentions->count;
    mentions->list[mentions->count++] = added;
}

static int compare_mentions(const void *left, const void *right)
{
    const struct mention *a = left, *b = right;
    if (a->pair != b->pair)
        return a->pair < b->pair ? -1 : 1;
    return a->kind != b->kind ? (int)a->kind - (int)b->kind : (a->order > b->order) - (a->order < b->order);
}

/* A torsion joins a 1-4 pair unless its third or its fourth atom is negative. */
static void mention_torsion_ends(struct erg_prmtop *prmtop, const struct erg_section *rows, struct mentions *mentions)
{
    static const char *const names[2] = { "SCEE_SCALE_FACTOR", "SCNB_SCALE_FACTOR" };
    static const double amber_divisors[2] = { 1.2, 2 };
    const struct erg_section *divisors[2] = { NULL, NULL };
    for (int k = 0; k < 2 && rows->count; k++)
        if (erg__section_find(&prmtop->file, names[k]))
            divisors[k] = erg__section_numbers(&prmtop->file, names[k],
                                               erg__section_find(&prmtop->file, "DIHEDRAL_PHASE")->count);
    for (size_t first = 0; first < rows->count && !prmtop->file.error; first += TORSION_FIELDS) {
        const double *row = &rows->values[first];
        if (signbit(row[2]) || signbit(row[3]))
            continue;
        struct mention ends = { .section = rows, .field = first };
        for (int k = 0; k < 2; k++)
            ends.divisors[k] = divisors[k]       ? divisors[k]->values[(size_t)row[4] - 1]
                               : prmtop->chamber ? 1
                                                 : amber_divisors[k];
        ends.kind = ends.divisors[0] > 0 && ends.divisors[1] > 0 ? SCALED : UNSCALABLE;
        mention(mentions, ends, (uint64_t)row[0] / 3, (uint64_t)row[3] / 3);
    }
}

/* An atom with no exclusions of its own lists a 0. */
static void mention_exclusions(struct erg_prmtop *prmtop, const struct erg_section *partners, struct mentions *mentions)
{
    struct erg_sections *file = &prmtop->file;
    size_t atoms = prmtop->model->atoms, total = 0;
    const struct erg_section *counts = erg__section_numbers(file, "NUMBER_EXCLUDED_ATOMS", atoms);
    for (size_t atom = 0; atom < atoms; atom++)
        total += erg__section_whole(file, counts, atom, 0, atoms);
    if (!counts || !erg__section_numbers(file, partners->name, total))
        return;
    for (size_t atom = 0, field = 0; atom < atoms; atom++) {
        for (size_t end = field + (size_t)counts->values[atom]; field < end; field++) {
            size_t partner = erg__section_whole(file, partners, field, 0, atoms);
            if (partner)
                mention(mentions, (struct mention){ .kind = EXCLUDED, .section = partners, .field = field }, atom,
                        partner - 1);
        }
    }
}

static int add_exception(struct erg_model *model, const struct lj *lj, const struct mention *first)
{
    const int32_t atoms[2] = { FIRST_ATOM(first->pair), SECOND_ATOM(first->pair) };
    const double *nonbonded = model->tables[ERG_NONBONDED].values;
    double values[3] = { 0 }, row[3];
    if (first->kind == UNSCALABLE)
        return ERG_FAIL(
            ERG_E_FILE,
            "atoms %d and %d are a 1-4 pair, and its SCEE_SCALE_FACTOR and SCNB_SCALE_FACTOR are %g and %g; "
            "both must be above 0",
            atoms[0] + 1, atoms[1] + 1, first->divisors[0], first->divisors[1]);
    if (first->kind == SCALED) {
        look_up(lj, &lj->scaled, type_of(lj, atoms[0]), type_of(lj, atoms[1]), row);
        if (!find_sigma_epsilon(row, &values[1], &values[2]))
            return ERG_FAIL(ERG_E_UNSUPPORTED,
                            "the 1-4 pair of atoms %d and %d has a Lennard-Jones term with no minimum, which is "
                            "not supported; make its two coefficients both positive, or both 0",
                            atoms[0] + 1, atoms[1] + 1);
        values[0] = nonbonded[3 * atoms[0]] * nonbonded[3 * atoms[1]] / first->divisors[0];
        values[2] /= first->divisors[1];
    }
    return erg__model_add(model, ERG_EXCEPTIONS, 1, atoms, values, 0);
}

static void add_exceptions(struct erg_prmtop *prmtop, const struct lj *lj, const struct mentions *mentions)
{
    const struct mention *first_repeat = NULL;
    size_t repeats = 0;
    qsort(mentions->list, mentions->count, sizeof *mentions->list, compare_mentions);
    for (size_t i = 0; i < mentions->count && !prmtop->file.error; i++) {
        const struct mention *one = &mentions->list[i];
        if (i == 0 || one->pair != one[-1].pair)
            erg__section_blame(&prmtop->file, one->section, one->field, add_exception(prmtop->model, lj, one));
        else if (one->kind != EXCLUDED && repeats++ == 0)
            first_repeat = one;
    }
    if (first_repeat && !prmtop->file.error)
        prmtop->file.error =
            erg__model_note(prmtop->model,
                            "warning: line %u: a second torsion adds the 1-4 pair of atoms %d and %d (%zu such "
                            "torsions in all); each pair is counted once",
                            first_repeat->section->lines[first_repeat->field], FIRST_ATOM(first_repeat->pair) + 1,
                            SECOND_ATOM(first_repeat->pair) + 1, repeats);
}

void erg__prmtop_pairs(struct erg_prmtop *prmtop)
{
    struct lj lj = { 0 };
    if (read_lj(prmtop, &lj))
        add_atoms(prmtop, &lj);
    const struct erg_section *partners = erg__section_numbers(&prmtop->file, "EXCLUDED_ATOMS_LIST", ERG_ANY_COUNT);
    if (!partners)
        return;
    struct mentions mentions = {
        calloc(prmtop->model->tables[ERG_TORSIONS].count + partners->count + 1, sizeof *mentions.list), 0
    };
    if (!mentions.list) {
        prmtop->file.error = ERG_NO_MEMORY();
        return;
    }
    for (size_t i = 0; i < ERG_COUNT(prmtop->torsions); i++)
        mention_torsion_ends(prmtop, prmtop->torsions[i], &mentions);
    mention_exclusions(prmtop, partners, &mentions);
    add_exceptions(prmtop, &lj, &mentions);
    free(mentions.list);
}
