/* Recognises the CustomGBForces that OpenMM writes for Amber's five models. Nothing is parsed as mathematics: an
 * expression, less its spaces and the numbers that it names at its end, must be one of the texts below. */
#include "client/formats/input.h"
#include "client/formats/openmm.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define MAX_EXPRESSION 1024
#define MAX_PARAMETERS 7
#define SHIFT_TOLERANCE 1e-11 /* Python 2 wrote 1 / cutoff with 12 digits */

// clang-format off
#define OVERLAP "0.5*(1/L-1/U+0.25*(r-sr2^2/r)*(1/(U^2)-1/(L^2))+0.5*log(L/U)/r)"
#define LIMITS ";U=r+sr2;L=max(or1,D);D=abs(r-sr2)"
#define SPHERE "select(step(r+sr2-or1)," OVERLAP ",0)" LIMITS
#define OLDER_SPHERE "step(r+sr2-or1)*" OVERLAP LIMITS
#define DISTANCE "(r-getd0(radindex1,radindex2))"
#define WITH_NECK(sphere, scale) \
    "Ivdw+neckScale*Ineck;Ineck=step(radius1+radius2+neckCut-r)*getm0(radindex1,radindex2)/" \
    "(1+100*" DISTANCE "^2+0.3*1000000*" DISTANCE "^6);Ivdw=" sphere \
    ";radius1=or1+offset;radius2=or2+offset;neckScale=" scale ";neckCut=0.68"
#define RESCALED(series) "1/(1/or-tanh(" series ")/radius);psi=I*or;radius=or+offset"
#define SELF(screen) "-0.5*138.935485*(1/soluteDielectric-" screen "/solventDielectric)*charge^2/B"
#define PAIR(screen, reach) "-138.935485*(1/soluteDielectric-" screen "/solventDielectric)*charge1*charge2" reach \
    ";f=sqrt(r^2+B1*B2*exp(-r^2/(4*B1*B2)))"
// clang-format on

enum part {
    I_PLAIN = 1 << 0,
    I_GBN = 1 << 1,
    I_GBN2 = 1 << 2,
    B_HCT = 1 << 3,
    B_OBC1 = 1 << 4,
    B_OBC2 = 1 << 5,
    B_GBN = 1 << 6,
    B_GBN2 = 1 << 7,
    SELF_PLAIN = 1 << 8,
    SELF_SALTED = 1 << 9,
    PAIR_PLAIN = 1 << 10,
    PAIR_SALTED = 1 << 11,
    SURFACE = 1 << 12,
};

static const struct expression {
    enum part part;
    const char *name; /* of a computed value; empty for an energy term */
    bool over_pairs;
    const char *text; /* # stands for the shift */
} expressions[] = {
    { I_PLAIN, "I", true, SPHERE },
    { I_PLAIN, "I", true, OLDER_SPHERE },
    { I_GBN, "I", true, WITH_NECK(SPHERE, "0.361825") },
    { I_GBN, "I", true, WITH_NECK(OLDER_SPHERE, "0.361825") },
    { I_GBN2, "I", true, WITH_NECK(SPHERE, "0.826836") },
    { I_GBN2, "I", true, WITH_NECK(OLDER_SPHERE, "0.826836") },
    { B_HCT, "B", false, "1/(1/or-I)" },
    { B_OBC1, "B", false, RESCALED("0.8*psi+2.909125*psi^3") },
    { B_OBC2, "B", false, RESCALED("psi-0.8*psi^2+4.85*psi^3") },
    { B_GBN, "B", false, RESCALED("1.09511284*psi-1.907992938*psi^2+2.50798245*psi^3") },
    { B_GBN2, "B", false, RESCALED("alpha*psi-beta*psi^2+gamma*psi^3") },
    { SELF_PLAIN, "", false, SELF("1") },
    { SELF_SALTED, "", false, SELF("exp(-kappa*B)") },
    { PAIR_PLAIN, "", true, PAIR("1", "/f") },
    { PAIR_PLAIN, "", true, PAIR("1", "*(1/f-#)") },
    { PAIR_SALTED, "", true, PAIR("exp(-kappa*f)", "/f") },
    { PAIR_SALTED, "", true, PAIR("exp(-kappa*f)", "*(1/f-#)") },
    { SURFACE, "", false, "28.3919551*(radius+0.14)^2*(radius/B)^6;radius=or+offset" },
};

static const struct {
    unsigned parts;
    const char *parameters;
    int parameter_count;
} forms[ERG_GB_MODEL_COUNT] = {
    [ERG_HCT] = { I_PLAIN | B_HCT, "charge or sr ", 3 },
    [ERG_OBC1] = { I_PLAIN | B_OBC1, "charge or sr ", 3 },
    [ERG_OBC2] = { I_PLAIN | B_OBC2, "charge or sr ", 3 },
    [ERG_GBN] = { I_GBN | B_GBN, "charge or sr radindex ", 4 },
    [ERG_GBN2] = { I_GBN2 | B_GBN2, "charge or sr alpha beta gamma radindex ", MAX_PARAMETERS },
};

static const struct {
    const char *definition;
    enum erg_setting setting;
} constants[ERG_GB_CONSTANT_COUNT] = {
    [ERG_GB_SOLUTE] = { ";soluteDielectric=", ERG_SOLUTE_DIELECTRIC },
    [ERG_GB_SOLVENT] = { ";solventDielectric=", ERG_SOLVENT_DIELECTRIC },
    [ERG_GB_DEBYE] = { ";kappa=", ERG_GB_KAPPA },
    [ERG_GB_SHRINK] = { ";offset=", ERG_GB_OFFSET },
    [ERG_GB_REACH] = { ";cutoff=", ERG_CUTOFF },
};

static int refuse(const char *difference)
{
    return ERG_FAIL(ERG_E_UNSUPPORTED,
                    "a CustomGBForce is supported only as OpenMM writes HCT, OBC1, OBC2, GBn or GBn2, and this one %s",
                    difference);
}

/* Returns where `text` goes on after the pattern, or NULL. */
static const char *match(const char *text, const char *pattern, double *shift)
{
    for (; *pattern && text; pattern++) {
        if (*pattern == '#')
            text = erg__parse_number(text, shift);
        else
            text = *text == *pattern ? text + 1 : NULL;
    }
    return text;
}

/* Reads one ";name=number", which must agree with any earlier one. Returns where it ends, or NULL. */
static const char *read_definition(struct erg_openmm_gb *gb, const char *text)
{
    for (int i = 0; i < ERG_GB_CONSTANT_COUNT; i++) {
        double value = 0;
        const char *number = match(text, constants[i].definition, &value);
        const char *end = number ? erg__parse_number(number, &value) : NULL;
        if (end && isfinite(value) && (isnan(gb->constants[i]) || gb->constants[i] == value)) {
            gb->constants[i] = value;
            return end;
        }
    }
    return NULL;
}

static bool recognise(struct erg_openmm_gb *gb, const char *text, const char *name, bool over_pairs)
{
    for (const struct expression *known = expressions; known < expressions + ERG_COUNT(expressions); known++) {
        const char *rest = match(text, known->text, &gb->shift);
        if (!rest || strcmp(name, known->name) != 0 || over_pairs != known->over_pairs || (gb->parts & known->part))
            continue;
        gb->parts |= known->part;
        while (rest && *rest && strcmp(rest, ";") != 0)
            rest = read_definition(gb, rest);
        return rest;
    }
    return false;
}

static int read_expression(struct erg_openmm_system *system, const struct erg_openmm_step *step)
{
    const char *text = NULL, *name = "";
    int32_t type = 0; /* 0 is one particle; the two kinds of pair differ only where there are exclusions */
    int err = erg__xml_text(&text, step->element, "expression");
    if (!err)
        err = erg__xml_integer(&type, step->element, "type");
    if (!err && strcmp(step->node->name, "Value") == 0)
        err = erg__xml_text(&name, step->element, "name");
    if (err)
        return err;
    char packed[MAX_EXPRESSION] = "", difference[128];
    const char *next = erg__skip_spaces(text);
    for (size_t length = 0; *next && length < sizeof packed - 1; next = erg__skip_spaces(next + 1))
        packed[length++] = *next;
    if (!*next && !system->gb.settled && recognise(&system->gb, packed, name, type != 0))
        return 0;
    snprintf(difference, sizeof difference, "differs in the expression that begins \"%.60s\"", packed);
    return refuse(difference);
}

static int read_parameter_name(struct erg_openmm_system *system, const struct erg_openmm_step *step)
{
    const char *name = NULL;
    int err = erg__xml_text(&name, step->element, "name");
    char *names = system->gb.parameters;
    if (!err)
        snprintf(names + strlen(names), sizeof system->gb.parameters - strlen(names), "%s ", name);
    return err;
}

static int apply_constants(struct erg_model *model, const struct erg_openmm_gb *gb)
{
    const bool used[ERG_GB_CONSTANT_COUNT] = {
        [ERG_GB_SOLUTE] = true,
        [ERG_GB_SOLVENT] = true,
        [ERG_GB_DEBYE] = gb->parts & SELF_SALTED,
        [ERG_GB_SHRINK] = true,
    };
    int err = 0;
    for (int i = 0; i < ERG_GB_CONSTANT_COUNT && !err; i++)
        if (used[i])
            err = isnan(gb->constants[i]) ? refuse("leaves a constant undefined")
                                          : erg__model_set(model, constants[i].setting, gb->constants[i]);
    return err;
}

static bool has_form(const struct erg_openmm_gb *gb, enum erg_gb_name name)
{
    unsigned terms = gb->parts & SELF_SALTED ? SELF_SALTED | PAIR_SALTED : SELF_PLAIN | PAIR_PLAIN;
    return (gb->parts & ~SURFACE) == (forms[name].parts | terms) && strcmp(gb->parameters, forms[name].parameters) == 0;
}

/* Decides which model the expressions make up. */
static int settle(struct erg_openmm_system *system)
{
    struct erg_openmm_gb *gb = &system->gb;
    double *settings = system->model->settings;
    if (gb->settled)
        return 0;
    gb->settled = true;
    while (!has_form(gb, gb->name))
        if (++gb->name == ERG_GB_MODEL_COUNT)
            return refuse("has another set of parameters, values or terms");
    double shift = settings[ERG_METHOD] == ERG_NO_CUTOFF ? 0 : 1 / settings[ERG_CUTOFF];
    if (!(fabs(gb->shift - shift) <= SHIFT_TOLERANCE * shift))
        return refuse("has a pair term written for another cutoff than its own");
    erg__gb_choose(system->model, gb->name);
    if (!(gb->parts & SURFACE))
        settings[ERG_SURFACE_TENSION] = 0;
    return apply_constants(system->model, gb);
}

static int add_particle(struct erg_openmm_system *system, const struct erg_openmm_step *step)
{
    static const char *const names[MAX_PARAMETERS] = { "param1", "param2", "param3", "param4",
                                                       "param5", "param6", "param7" };
    int err = settle(system);
    if (err)
        return err;
    enum erg_gb_name name = system->gb.name;
    double values[MAX_PARAMETERS] = { 0 };
    err = erg__xml_numbers(values, step->element, names, forms[name].parameter_count);
    if (err)
        return err;
    if (values[1] <= 0)
        return ERG_FAIL(ERG_E_MODEL, "a <Particle> has an offset radius of %g; GB radii must be above the offset",
                        values[1]);
    const struct erg_gb_atom atom = {
        .charge = values[0],
        .radius = values[1] + system->model->settings[ERG_GB_OFFSET],
        .scale = values[2] / values[1],
        .rescaling = { values[3], values[4], values[5] },
        .neck_class = name >= ERG_GBN ? values[forms[name].parameter_count - 1] : 0,
    };
    return erg__gb_add_atom(system->model, name, &atom);
}

static int begin_neck_table(struct erg_openmm_system *system, const struct erg_openmm_step *step)
{
    const char *name = erg__xml_find(step->element, "name"), *type = erg__xml_find(step->element, "type");
    if (!name || !type || (strcmp(name, "getd0") != 0 && strcmp(name, "getm0") != 0) ||
        strcmp(type, "Discrete2DFunction") != 0)
        return refuse("has another tabulated function");
    system->gb.neck_column = strcmp(name, "getm0") == 0;
    int32_t sizes[2] = { 0 };
    int err = erg__xml_integers(sizes, step->element, (const char *const[]){ "xsize", "ysize" }, 2);
    if (!err && (sizes[0] != sizes[1] || system->gb.neck_counts[system->gb.neck_column]))
        return refuse("has a neck table that is repeated or not square");
    return err;
}

/* The two tables fill the two columns of ERG_GB_NECKS, one after the other. */
static int add_neck_value(struct erg_openmm_system *system, const struct erg_openmm_step *step)
{
    struct erg_rows *necks = &system->model->tables[ERG_GB_NECKS];
    size_t row = system->gb.neck_counts[system->gb.neck_column]++;
    int err = row < necks->count ? 0 : erg__model_add(system->model, ERG_GB_NECKS, 1, NULL, (const double[2]){ 0 }, 0);
    return err ? err : erg__xml_number(&necks->values[2 * row + system->gb.neck_column], step->element, "v");
}

static int refuse_row(struct erg_openmm_system *system, const struct erg_openmm_step *step)
{
    (void)system;
    return refuse(strcmp(step->node->name, "Exclusion") == 0 ? "has exclusions" : "has global parameters");
}

int erg__openmm_begin_custom_gb(struct erg_openmm_system *system, const struct erg_openmm_step *step)
{
    for (int i = 0; i < ERG_GB_CONSTANT_COUNT; i++)
        system->gb.constants[i] = NAN;
    return erg__openmm_begin_gb(system, step->element);
}

int erg__openmm_end_custom_gb(struct erg_openmm_system *system)
{
    const size_t *counts = system->gb.neck_counts;
    int err = settle(system);
    if (!err && (counts[0] != counts[1] || (counts[0] > 0) != (system->gb.name >= ERG_GBN)))
        return refuse("has neck tables that do not fit its expressions");
    return err;
}

// clang-format off
const struct erg_openmm_node erg__openmm_custom_gb_lists[] = {
    ERG_LIST("PerParticleParameters", { .name = "Parameter", .begin = read_parameter_name }),
    ERG_LIST("GlobalParameters", { .name = "Parameter", .begin = refuse_row }),
    ERG_LIST("EnergyParameterDerivatives", { .name = "Parameter", .begin = refuse_row }),
    ERG_LIST("ComputedValues", { .name = "Value", .begin = read_expression }),
    ERG_LIST("EnergyTerms", { .name = "Term", .begin = read_expression }),
    ERG_LIST("Particles", { .name = "Particle", .begin = add_particle }),
    ERG_LIST("Exclusions", { .name = "Exclusion", .begin = refuse_row }),
    ERG_LIST("Functions", { .name = "Function", .begin = begin_neck_table,
                            ERG_CHILDREN(ERG_LIST("Values", { .name = "Value", .begin = add_neck_value })) }),
    { 0 },
};
// clang-format on
