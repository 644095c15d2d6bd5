/* From a caller's moves to candidates, and from a candidate to a state. */
#include "protocol/trials_state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* `items` is the address of an array's pointer. */
static int grow(void *items, size_t *capacity, size_t needed, size_t size)
{
    void *grown;
    memcpy(&grown, items, sizeof grown);
    if (!(grown = reallocarray(grown, 2 * needed, size)))
        return ERG_NO_MEMORY();
    memcpy(items, &grown, sizeof grown);
    *capacity = 2 * needed;
    return 0;
}

static inline int reserve(struct candidates *list, size_t more)
{
    size_t needed = list->placed_count + more;
    return needed < list->placed_capacity
               ? 0
               : grow(&list->placed, &list->placed_capacity, needed + 1, sizeof *list->placed);
}

static inline void append(struct candidates *list, int32_t atom, const double position[3])
{
    list->placed[list->placed_count++] = (struct placed){ { position[0], position[1], position[2] }, atom };
}

static int by_atom(const void *a, const void *b)
{
    return ((const struct placed *)a)->atom - ((const struct placed *)b)->atom;
}

/* Sorts the last candidate's atoms and drops repeats. Returns one of those, or -1. */
static int32_t put_in_order(struct candidates *list, size_t first)
{
    struct placed *placed = list->placed + first;
    size_t count = list->placed_count - first, kept = 1;
    while (kept < count && placed[kept - 1].atom < placed[kept].atom)
        kept++;
    if (kept >= count)
        return -1;
    qsort(placed, count, sizeof *placed, by_atom);
    int32_t repeated = -1;
    kept = 1;
    for (size_t k = 1; k < count; k++)
        if (placed[k].atom == placed[kept - 1].atom)
            repeated = placed[k].atom;
        else
            placed[kept++] = placed[k];
    list->placed_count = first + kept;
    return repeated;
}

static int add_dependent_sites(struct erg_trials *trials, size_t first)
{
    const struct erg_graph *bonds = &trials->bonds;
    struct candidates *list = &trials->next;
    for (size_t k = first, end = list->placed_count; k < end; k++) {
        int32_t atom = list->placed[k].atom;
        int error = reserve(list, bonds->first[atom + 1] - bonds->first[atom]);
        if (error)
            return error;
        for (uint32_t bond = bonds->first[atom]; bond < bonds->first[atom + 1]; bond++)
            if (erg__virtual_is_site(trials->loader.codec.virtual_sites, (size_t)bonds->partners[bond]))
                append(list, bonds->partners[bond], (const double[3]){ 0 });
    }
    (void)put_in_order(list, first);
    return 0;
}

static void swap_with_state(struct placed *placed, size_t count, double *positions)
{
    for (size_t k = 0; k < 3 * count; k++) {
        double *theirs = &positions[3 * (size_t)placed[k / 3].atom + k % 3], ours = placed[k / 3].position[k % 3];
        placed[k / 3].position[k % 3] = *theirs;
        *theirs = ours;
    }
}

/* The state lends its array for a moment, since a site may have parents that stay. */
static void place_sites(struct erg_trials *trials, struct placed *placed, size_t count)
{
    const struct erg_codec *codec = &trials->loader.codec;
    swap_with_state(placed, count, trials->state.positions);
    for (size_t k = 0; k < count; k++)
        if (erg__virtual_is_site(codec->virtual_sites, (size_t)placed[k].atom))
            erg__virtual_place_one(codec->virtual_sites, codec->periodic ? &trials->cell : NULL,
                                   trials->state.positions, (size_t)placed[k].atom);
    swap_with_state(placed, count, trials->state.positions);
}

static int add_atoms(struct erg_trials *trials, const struct erg_move *move, struct candidate *candidate)
{
    const size_t atoms = trials->loader.codec.topology.atoms;
    if (move->count && (!move->atoms || !move->positions))
        return ERG_FAIL(ERG_E_ARGUMENT, "a move of atoms needs their indices and their positions");
    if (move->count > atoms)
        return ERG_FAIL(ERG_E_ARGUMENT, "the move names %zu atoms, and the model has %zu", move->count, atoms);
    int error = reserve(&trials->next, move->count);
    if (error)
        return error;
    for (size_t k = 0; k < move->count; k++) {
        int32_t atom = move->atoms[k];
        if ((size_t)atom >= atoms)
            return ERG_FAIL(ERG_E_ARGUMENT, "atom %d is out of range: the model has %zu, numbered from 0", atom, atoms);
        int32_t molecule = trials->loader.molecules.of_atom[atom];
        if (!trials->state.present[molecule])
            return ERG_FAIL(ERG_E_ARGUMENT, "atom %d is in molecule %d, which is absent", atom, molecule);
        candidate->small &= !trials->loader.moves_whole[molecule];
        append(&trials->next, atom, move->positions + 3 * k);
    }
    int32_t repeated = put_in_order(&trials->next, candidate->first);
    if (repeated >= 0)
        return ERG_FAIL(ERG_E_ARGUMENT, "the move names atom %d twice", repeated);
    return trials->loader.codec.virtual_sites ? add_dependent_sites(trials, candidate->first) : 0;
}

int erg__trials_check_molecule(const struct erg_trials *trials, size_t molecule, bool present)
{
    if (molecule >= trials->loader.molecules.count)
        return ERG_FAIL(ERG_E_ARGUMENT, "molecule %zu is out of range: the model has %zu, numbered from 0", molecule,
                        trials->loader.molecules.count);
    if (trials->state.present[molecule] != present)
        return ERG_FAIL(ERG_E_ARGUMENT, "molecule %zu is %s already", molecule, present ? "absent" : "present");
    return 0;
}

static int add_switch(struct erg_trials *trials, const struct erg_move *move, struct candidate *candidate)
{
    const struct erg_molecules *molecules = &trials->loader.molecules;
    bool inserts = move->kind == ERG_MOVE_INSERT;
    int error = erg__trials_check_molecule(trials, move->molecule, !inserts);
    if (error)
        return error;
    if (inserts && !move->positions)
        return ERG_FAIL(ERG_E_ARGUMENT, "an insertion needs positions");
    const int32_t *members = molecules->members + molecules->first[move->molecule];
    size_t count = (size_t)(molecules->first[move->molecule + 1] - molecules->first[move->molecule]);
    candidate->small &= count <= ERG_MAX_MOVED && !trials->loader.moves_whole[move->molecule];
    if ((!inserts && !candidate->small) || (error = reserve(&trials->next, count)))
        return error;
    for (size_t k = 0; k < count; k++)
        append(&trials->next, members[k],
               inserts ? move->positions + 3 * k : trials->state.positions + 3 * (size_t)members[k]);
    return 0;
}

static int add_box(struct erg_trials *trials, const struct erg_move *move)
{
    struct erg_codec *codec = &trials->loader.codec;
    if (!codec->periodic)
        return ERG_FAIL(ERG_E_BOX, "the model is not periodic, so it has no box to change");
    if (!move->box)
        return ERG_FAIL(ERG_E_ARGUMENT, "a change of the box needs the new box");
    size_t atoms = move->positions ? codec->topology.atoms : 0;
    int error;
    if ((error = erg__codec_use_box(codec, move->box)) || (error = reserve(&trials->next, 3 + atoms)))
        return error;
    for (size_t vector = 0; vector < 3; vector++)
        append(&trials->next, -1, move->box + 3 * vector);
    for (size_t atom = 0; atom < atoms; atom++)
        append(&trials->next, (int32_t)atom, move->positions + 3 * atom);
    return 0;
}

static bool all_valid(const struct placed *placed, size_t count)
{
    bool valid = true;
    for (size_t k = 0; k < count; k++)
        for (size_t axis = 0; axis < 3; axis++)
            valid &= fabs(placed[k].position[axis]) <= ERG_MAX_COORDINATE;
    return valid;
}

static int add_by_kind(struct erg_trials *trials, const struct erg_move *move, struct candidate *candidate)
{
    switch (move->kind) {
    case ERG_MOVE_ATOMS:
        return add_atoms(trials, move, candidate);
    case ERG_MOVE_INSERT:
    case ERG_MOVE_DELETE:
        return add_switch(trials, move, candidate);
    case ERG_MOVE_BOX:
        return add_box(trials, move);
    }
    return ERG_FAIL(ERG_E_ARGUMENT, "unknown kind of move %d", (int)move->kind);
}

static void choose_way(const struct erg_trials *trials, struct candidate *candidate, const struct placed *placed)
{
    candidate->way = WHOLE_FRAME;
    if (!candidate->small || !isfinite(trials->energy))
        return;
    for (size_t k = 0; k < candidate->count; k++)
        candidate->variance += trials->variances[placed[k].atom];
    candidate->way = trials->wide || erg__trials_can_afford(candidate->variance, 0, 0) ? USUAL_CHAIN : WIDE_CHAIN;
}

int erg__trials_add(struct erg_trials *trials, const struct erg_move *move)
{
    struct candidates *list = &trials->next;
    int error =
        list->count < list->capacity ? 0 : grow(&list->items, &list->capacity, list->count + 1, sizeof *list->items);
    if (error)
        return error;
    struct candidate *candidate = &list->items[list->count++];
    *candidate = (struct candidate){
        .kind = move->kind,
        .small = move->kind != ERG_MOVE_BOX && !trials->moves_are_whole,
        .molecule = move->molecule,
        .first = list->placed_count,
        .change = NAN,
    };
    if ((error = add_by_kind(trials, move, candidate)))
        return error;
    candidate->count = list->placed_count - candidate->first;
    struct placed *placed = candidate->count ? list->placed + candidate->first : NULL;
    if (move->kind != ERG_MOVE_BOX && candidate->count) {
        if (trials->loader.codec.virtual_sites)
            place_sites(trials, placed, candidate->count);
        candidate->answered = !all_valid(placed, candidate->count);
    }
    candidate->small &= candidate->count <= ERG_MAX_MOVED && !candidate->answered;
    choose_way(trials, candidate, placed);
    return 0;
}

/* Joins a molecule up along its bonds, by whole box vectors, and finds the mean of its atoms. Its first atom stays in
 * its image, which is the one that restraints see. */
static void find_centre(const struct erg_trials *trials, size_t molecule, double (*positions)[3], double centre[3])
{
    const struct erg_molecules *molecules = &trials->loader.molecules;
    const int32_t first = molecules->first[molecule], end = molecules->first[molecule + 1];
    const double *lead = positions[molecules->members[first]], was[3] = { lead[0], lead[1], lead[2] };
    memset(centre, 0, 3 * sizeof *centre);
    for (int32_t step = first; step < end; step++) {
        int32_t atom = molecules->walk[step], parent = molecules->parent[atom];
        double *own = positions[atom], nearest[3];
        const double *from = parent < 0 ? own : positions[parent];
        erg__cell_nearest(&trials->cell, (double[]){ own[0] - from[0], own[1] - from[1], own[2] - from[2] }, nearest);
        erg__cell_turn_back(&trials->cell, nearest);
        for (size_t k = 0; k < 3; k++) {
            own[k] = from[k] + nearest[k];
            centre[k] += own[k] / (end - first);
        }
    }
    for (size_t k = 0; k < 3; k++) {
        const double back = was[k] - lead[k];
        centre[k] += back;
        for (int32_t member = first; member < end; member++)
            positions[molecules->members[member]][k] += back;
    }
}

/* The vectors whose products with a position are its fractions of the box as it was given. */
static void find_reciprocal(const double box[9], double reciprocal[3][3])
{
    for (size_t v = 0; v < 3; v++) {
        const double *a = box + 3 * ((v + 1) % 3), *b = box + 3 * ((v + 2) % 3);
        const double normal[3] = { a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0] };
        for (size_t k = 0; k < 3; k++)
            reciprocal[v][k] = normal[k] / erg__dot(normal, box + 3 * v);
    }
}

/* Each molecule's centre keeps its fractions of the box. */
static void move_with_box(const struct erg_trials *trials, struct erg_state *state, const struct placed vectors[3])
{
    const struct erg_molecules *molecules = &trials->loader.molecules;
    double(*positions)[3] = (double(*)[3])state->positions, reciprocal[3][3];
    find_reciprocal(state->box, reciprocal);
    for (size_t molecule = 0; molecule < molecules->count; molecule++) {
        if (!state->present[molecule])
            continue;
        double centre[3], shift[3] = { 0 };
        find_centre(trials, molecule, positions, centre);
        for (size_t v = 0; v < 3; v++)
            for (size_t k = 0; k < 3; k++)
                shift[k] += erg__dot(reciprocal[v], centre) * (vectors[v].position[k] - state->box[3 * v + k]);
        for (int32_t member = molecules->first[molecule]; member < molecules->first[molecule + 1]; member++)
            for (size_t k = 0; k < 3; k++)
                positions[molecules->members[member]][k] += shift[k];
    }
}

void erg__trials_apply(const struct erg_trials *trials, const struct candidates *list, size_t index,
                       struct erg_state *to)
{
    const struct candidate *candidate = &list->items[index];
    if (candidate->kind == ERG_MOVE_BOX && candidate->count == 3)
        move_with_box(trials, to, list->placed + candidate->first);
    for (size_t k = 0; k < candidate->count; k++) {
        const struct placed *placed = &list->placed[candidate->first + k];
        memcpy(placed->atom < 0 ? to->box + 3 * k : to->positions + 3 * (size_t)placed->atom, placed->position,
               sizeof placed->position);
    }
    if (is_switch(candidate))
        to->present[candidate->molecule] = candidate->kind == ERG_MOVE_INSERT;
}
