/* A chain's way from the caller's arrays into a record, and back from an answer. */
#include "protocol/sweeper_state.h"

#include <math.h>
#include <string.h>

/* The widest that a box may grow within an epoch. One that has outgrown narrow words is loaded wide for the next. */
#define MOST_NARROW_NM 256.0
#define MOST_WIDE_NM 1e6
#define LEAST_NM 1e-3
#define TRANSLATIONS_ACROSS 4 /* the least that a box holds */

static double *positions_of(const struct erg_sweeper *sweeper, size_t chain)
{
    return sweeper->chains.positions + 3 * sweeper->atoms * chain;
}

static struct erg_state state_of(const struct erg_sweeper *sweeper, size_t chain)
{
    struct erg_state state = { .positions = positions_of(sweeper, chain), .present = sweeper->present };
    const double *boxes = sweeper->chains.boxes;
    memcpy(state.box, boxes ? boxes + 9 * chain : sweeper->loader.codec.model_box, sizeof state.box);
    return state;
}

static int set_limits(struct erg_sweep_rules *rules, const struct erg_mapping *mapping, double cutoff)
{
    const double(*vectors)[3] = mapping->cell.vectors;
    const double least = mapping->periodic ? fmin(vectors[0][0], fmin(vectors[1][1], vectors[2][2])) : mapping->span;
    const double most = fmax(least, erg__cell_longest_side(&mapping->cell));
    if (TRANSLATIONS_ACROSS * rules->translation >= least)
        return ERG_FAIL(ERG_E_ARGUMENT, "the translation is %g nm; it must be under %g, a quarter of the %s",
                        rules->translation, least / TRANSLATIONS_ACROSS,
                        mapping->periodic ? "box" : "range that is kept for a frame with no box");
    /* With a margin, so that the box that comes back passes the same checks. */
    const double floor = 1.000001 * fmax(fmax(2 * cutoff, LEAST_NM), TRANSLATIONS_ACROSS * rules->translation);
    rules->least_scale = fmin(1, floor / least);
    rules->most_scale = fmax(1, (mapping->wide ? MOST_WIDE_NM : MOST_NARROW_NM) / most);
    return 0;
}

int erg__sweeper_load(struct erg_sweeper *sweeper, struct member *member, struct erg_chain_record *record)
{
    const struct erg_codec *codec = &sweeper->loader.codec;
    const size_t chain = member->turn.chain;
    const struct erg_state state = state_of(sweeper, chain);
    int error = erg__chain_load(&sweeper->loader, &state, sweeper->always_wide, record, &member->mapping);
    if (error == ERG_INVALID)
        error = ERG_FAIL(ERG_E_ARGUMENT, "a coordinate is not finite, or is past %g nm", ERG_MAX_COORDINATE);
    record->rules = sweeper->rules;
    if (error || (error = set_limits(&record->rules, &member->mapping, codec->cutoff)))
        return sweeper->chains.count > 1 ? ERG_FAIL(error, "chain %zu: %s", chain, erg__message()) : error;
    record->rules.chain = member->turn.chain;
    record->rules.first_move = sweeper->chains.chains[chain].moves;
    memcpy((char *)record + erg__chain_bytes(&sweeper->loader), sweeper->movers,
           sweeper->rules.movers * sizeof *sweeper->movers);
    return erg__mapping_flags(&member->mapping);
}

struct unloading {
    const struct erg_mapping *mapping;
    const struct erg_molecules *molecules;
    const int32_t *copy_site; /* or NULL */
    double scale;
    double grain; /* the most that a position changes by going into words and back */
    double (*fractions)[3], (*positions)[3];
    const double (*before)[3]; /* with the virtual sites in place */
};

/* Whole box vectors, which take an atom to the image nearest to a place. */
static void find_jump(const struct unloading *from, int32_t atom, const double place[3], double jump[3])
{
    const double(*matrix)[4] = from->mapping->cell.fractions;
    for (size_t v = 0; v < 3; v++)
        jump[v] = rint(place[0] * matrix[0][v] + place[1] * matrix[1][v] + place[2] * matrix[2][v] -
                       from->fractions[atom][v]);
}

/* Each atom takes the image nearest to its parent. The molecule then goes to where its whole copies are, which is where
 * the energy had it. With none, its root takes the image nearest to where it was. */
static void choose_images(const struct unloading *from, const int32_t *walk, int32_t count)
{
    int32_t anchor = walk[0];
    for (int32_t step = 1; step < count; step++) {
        double *own = from->fractions[walk[step]];
        for (size_t v = 0; v < 3; v++)
            own[v] += rint(from->fractions[from->molecules->parent[walk[step]]][v] - own[v]);
        if (from->copy_site && from->copy_site[walk[step]])
            anchor = walk[step];
    }
    double place[3], jump[3];
    if (from->copy_site && from->copy_site[anchor])
        erg__mapping_copy(from->mapping, from->fractions[from->copy_site[anchor]], place);
    else
        memcpy(place, from->before[anchor], sizeof place);
    find_jump(from, anchor, place, jump);
    for (int32_t step = 0; step < count; step++)
        for (size_t v = 0; v < 3; v++)
            from->fractions[walk[step]][v] += jump[v];
}

static void unload_molecule(const struct unloading *from, size_t molecule)
{
    const int32_t *first = from->molecules->first + molecule, *walk = from->molecules->walk + first[0];
    if (from->mapping->periodic)
        choose_images(from, walk, first[1] - first[0]);
    for (int32_t step = 0; step < first[1] - first[0]; step++) {
        const int32_t atom = walk[step];
        double place[3], *position = from->positions[atom];
        erg__mapping_position(from->mapping, from->fractions[atom], place);
        bool unmoved = from->scale == 1;
        for (size_t k = 0; k < 3; k++)
            unmoved &= fabs(place[k] - position[k]) <= from->grain + 0x1p-48 * fabs(place[k]);
        for (size_t k = 0; !unmoved && k < 3; k++)
            position[k] = from->scale * place[k];
    }
}

/* `positions` holds those that were loaded. */
static void unload_positions(struct erg_sweeper *sweeper, const struct erg_mapping *mapping, double *answer,
                             double *positions)
{
    struct erg_virtual *sites = sweeper->loader.codec.virtual_sites;
    const double *before =
        sites && mapping->periodic ? erg__virtual_place(sites, &mapping->cell, positions) : positions;
    const struct unloading from = {
        .mapping = mapping,
        .molecules = &sweeper->loader.molecules,
        .copy_site = sweeper->loader.codec.topology.copy_site,
        .scale = answer[ERG_CHAIN_SCALE],
        .grain = (mapping->wide ? 0x1p-48 : 0x1p-32) * (mapping->periodic ? mapping->cell.extent : mapping->span / 2),
        .fractions = (double(*)[3])(answer + ERG_CHAIN_WORDS),
        .positions = (double(*)[3])positions,
        .before = (const double(*)[3])before,
    };
    const bool all = from.scale != 1;
    for (size_t k = 0; k < (all ? from.molecules->count : sweeper->rules.movers); k++)
        if (!all || !sweeper->present || sweeper->present[k])
            unload_molecule(&from, all ? k : sweeper->movers[k]);
}

static double inverse_volume_of(const struct member *member, const double *answer)
{
    const double scale = answer[ERG_CHAIN_SCALE];
    return erg__mapping_inverse_volume(&member->mapping) / (scale * scale * scale);
}

static double energy_of(const struct erg_sweeper *sweeper, const struct member *member, const double *answer)
{
    return answer[ERG_CHAIN_TOTAL] + erg__tail_energy(sweeper->absence, inverse_volume_of(member, answer));
}

void erg__sweeper_unload(struct erg_sweeper *sweeper, const struct member *member, double *answer)
{
    const size_t index = member->turn.chain;
    const double scale = answer[ERG_CHAIN_SCALE];
    unload_positions(sweeper, &member->mapping, answer, positions_of(sweeper, index));
    for (size_t k = 0; sweeper->rules.volume_interval && k < 9; k++)
        sweeper->chains.boxes[9 * index + k] *= scale;
    struct erg_chain *chain = &sweeper->chains.chains[index];
    chain->moves += (uint64_t)answer[ERG_CHAIN_MOVES];
    chain->accepted += (uint64_t)answer[ERG_CHAIN_ACCEPTED];
    chain->volumes_accepted += (uint64_t)answer[ERG_CHAIN_VOLUMES_ACCEPTED];
    chain->energy = energy_of(sweeper, member, answer);
}

bool erg__sweeper_is_balanced(const struct erg_sweeper *sweeper, const struct member *member, const double *answer)
{
    return erg__may_balance(&sweeper->loader.codec.balance, energy_of(sweeper, member, answer),
                            inverse_volume_of(member, answer));
}

int erg__sweeper_load_review(struct erg_sweeper *sweeper, const struct member *member, double *answer,
                             struct erg_chain_record *record)
{
    struct erg_state state = state_of(sweeper, member->turn.chain);
    state.positions = memcpy(sweeper->reviewed_positions, state.positions, sweeper->atoms * sizeof(double[3]));
    unload_positions(sweeper, &member->mapping, answer, state.positions);
    for (size_t k = 0; k < 9; k++)
        state.box[k] *= answer[ERG_CHAIN_SCALE];
    struct erg_mapping mapping;
    int error = erg__chain_load(&sweeper->loader, &state, true, record, &mapping);
    if (error)
        return ERG_FAIL(ERG_E_FAULT, "the daemon gave chain %u back with a box or a position that is not valid",
                        member->turn.chain);
    record->wishes |= ERG_TOTALS;
    return 0;
}
