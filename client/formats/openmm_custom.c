/* The beginning and the end of a custom force. */
#include "client/formats/openmm_custom.h"

#include "protocol/model_rules.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

int erg__pile_add(struct erg_openmm_custom *custom, enum erg_pile_name name, const void *items, size_t bytes)
{
    struct erg_pile *pile = &custom->piles[name];
    if (!bytes)
        return 0;
    if ((custom->bytes += bytes) > ERG_MAX_CUSTOM_BYTES)
        return ERG_FAIL(ERG_E_LIMIT, "a custom force is past the limit of %d bytes", ERG_MAX_CUSTOM_BYTES);
    if (pile->bytes + bytes > pile->capacity) {
        void *larger = realloc(pile->items, 2 * (pile->bytes + bytes));
        if (!larger)
            return ERG_NO_MEMORY();
        pile->items = larger;
        pile->capacity = 2 * (pile->bytes + bytes);
    }
    memcpy((char *)pile->items + pile->bytes, items, bytes);
    pile->bytes += bytes;
    return 0;
}

int erg__pile_text(struct erg_openmm_custom *custom, const char **copy, const struct erg_xml_element *element,
                   const char *attribute)
{
    const char *text = NULL;
    int err = erg__xml_text(&text, element, attribute);
    if (err)
        return err;
    custom->bytes += strlen(text);
    char *owned = strdup(text);
    err = owned ? erg__pile_add(custom, ERG_PILE_TEXTS, &owned, sizeof owned) : ERG_NO_MEMORY();
    if (err)
        free(owned);
    else
        *copy = owned;
    return err;
}

void erg__openmm_drop_custom(struct erg_openmm_system *system)
{
    struct erg_openmm_custom *custom = system->custom;
    if (!custom)
        return;
    char **texts = custom->piles[ERG_PILE_TEXTS].items;
    for (size_t k = 0; k < custom->piles[ERG_PILE_TEXTS].bytes / sizeof *texts; k++)
        free(texts[k]);
    for (int pile = 0; pile < ERG_PILE_COUNT; pile++)
        free(custom->piles[pile].items);
    free(custom);
    system->custom = NULL;
}

static int read_pair_settings(struct erg_custom *force, const struct erg_xml_element *element)
{
    bool switched = false, corrected = false;
    int32_t method = 0;
    int err;
    if ((err = erg__xml_integer(&method, element, "method")) ||
        (err = erg__xml_number(&force->cutoff, element, "cutoff")) ||
        (err = erg__xml_flag(&corrected, element, "useLongRangeCorrection", false)) ||
        (err = erg__xml_flag(&switched, element, "useSwitchingFunction", false)))
        return err;
    force->method = method;
    force->switched = switched;
    force->long_range_correction = corrected;
    return switched ? erg__xml_number(&force->switch_distance, element, "switchingDistance") : 0;
}

static int read_row_settings(struct erg_custom *force, const struct erg_xml_element *element, int32_t version)
{
    int32_t width = (int32_t)erg__custom_width(force->kind);
    bool periodic = false;
    int err =
        width ? 0 : erg__xml_integer(&width, element, force->kind == ERG_CUSTOM_CENTROID_BOND ? "groups" : "particles");
    if (!err && force->kind != ERG_CUSTOM_EXTERNAL)
        err = erg__xml_flag(&periodic, element, "usesPeriodic", version >= 2);
    force->width = ERG_MAX(width, 0);
    force->flags = periodic ? ERG_PERIODIC : 0;
    return err;
}

int erg__openmm_begin_custom(struct erg_openmm_system *system, const struct erg_openmm_step *step)
{
    erg__openmm_drop_custom(system); /* One that was refused has had no end. */
    struct erg_openmm_custom *custom = system->custom = calloc(1, sizeof *custom);
    if (!custom)
        return ERG_NO_MEMORY();
    struct erg_custom *force = &custom->force;
    force->kind = step->node->kind;
    int err = erg__pile_text(custom, &force->energy, step->element, "energy");
    if (!err && erg__xml_find(step->element, "name"))
        err = erg__pile_text(custom, &force->name, step->element, "name");
    if (err)
        return err;
    return force->kind == ERG_CUSTOM_NONBONDED ? read_pair_settings(force, step->element)
                                               : read_row_settings(force, step->element, system->version);
}

static int point_at_members(struct erg_openmm_custom *custom)
{
    struct erg_atom_set *sets = custom->piles[ERG_PILE_SETS].items;
    const int32_t *atoms = custom->piles[ERG_PILE_MEMBERS].items;
    const double *weights = custom->piles[ERG_PILE_WEIGHTS].items;
    for (size_t k = 0, done = 0; k < custom->force.set_count; done += sets[k++].count) {
        size_t weighted = 0;
        for (size_t i = 0; i < sets[k].count; i++)
            weighted += !isnan(weights[done + i]);
        if (weighted && weighted < sets[k].count)
            return ERG_FAIL(ERG_E_MODEL, "group %zu has weights for only some of its particles", k);
        sets[k].atoms = sets[k].count ? atoms + done : NULL;
        sets[k].weights = weighted ? weights + done : NULL;
    }
    return 0;
}

static int point_at_piles(struct erg_openmm_custom *custom)
{
    const struct erg_pile *piles = custom->piles;
    struct erg_custom *force = &custom->force;
    struct erg_function *functions = piles[ERG_PILE_FUNCTIONS].items;
    for (size_t k = 0, done = 0; k < force->function_count; done += erg__function_points(&functions[k++]))
        functions[k].values = (const double *)piles[ERG_PILE_POINTS].items + done;
    force->functions = functions;
    force->sets = piles[ERG_PILE_SETS].items;
    force->column_names = piles[ERG_PILE_COLUMN_NAMES].items;
    force->computed_names = piles[ERG_PILE_COMPUTED_NAMES].items;
    force->computed = piles[ERG_PILE_COMPUTED].items;
    force->atoms = piles[ERG_PILE_ATOMS].items;
    force->values = piles[ERG_PILE_VALUES].items;
    force->exclusions = piles[ERG_PILE_EXCLUSIONS].items;
    return point_at_members(custom);
}

static bool has_energy(const struct erg_custom *force)
{
    if (force->kind != ERG_CUSTOM_NONBONDED)
        return force->rows;
    for (size_t k = 0; k < force->set_count; k += 2)
        if (force->sets[k].count && force->sets[k + 1].count)
            return true;
    return !force->set_count;
}

int erg__openmm_end_custom(struct erg_openmm_system *system)
{
    const struct erg_custom *force = &system->custom->force;
    int err = point_at_piles(system->custom);
    if (!err && force->kind == ERG_CUSTOM_NONBONDED)
        err = erg__openmm_check_particles(system->model, force->rows, system->force);
    if (!err && has_energy(force))
        err = erg__model_add_custom(system->model, force);
    if (err)
        system->blamed_line = system->force_line;
    erg__openmm_drop_custom(system);
    return err;
}
