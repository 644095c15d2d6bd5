/* Making a scorer, and beginning its calls. */
#include "protocol/ligand.h"
#include "protocol/scorer_state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

size_t erg__binding_terms(const struct erg_model *model, enum erg_term terms[ERG_TERM_COUNT])
{
    size_t count = erg__model_terms(model, terms);
    if (model->custom_count)
        terms[count++] = ERG_TERM_CUSTOM;
    return count;
}

static void take_tails(struct erg_tail_parts *from, const struct erg_tail_parts *taken)
{
    for (int term = 0; term < ERG_TERM_COUNT; term++) {
        from[term].fixed -= taken[term].fixed;
        from[term].by_volume -= taken[term].by_volume;
    }
}

static void read_tails(struct erg_scorer *self, struct erg_tail *tail, const struct erg_molecules *molecules,
                       uint8_t *present)
{
    for (int piece = 0; piece < ERG_PIECES; piece++) {
        memset(present, piece != ERG_LIGAND_ALONE, molecules->count);
        for (size_t k = 0; k < self->ligand_atoms; k++)
            present[molecules->of_atom[self->ligand[k]]] = piece != ERG_RECEPTOR_ALONE;
        erg__tail_set(tail, molecules, present);
        for (int term = 0; term < ERG_TERM_COUNT; term++)
            self->tails[piece][term] = erg__tail_term(tail, term);
    }
    take_tails(self->tails[ERG_BETWEEN], self->tails[ERG_RECEPTOR_ALONE]);
    take_tails(self->tails[ERG_BETWEEN], self->tails[ERG_LIGAND_ALONE]);
    take_tails(self->tails[ERG_LEAN_COMPLEX], self->tails[ERG_RECEPTOR_ALONE]);
}

static int find_tails(struct erg_scorer *self, const struct erg_model *model)
{
    struct erg_molecules molecules;
    int error = erg__molecules_init(&molecules, model);
    if (error)
        return error;
    struct erg_tail *tail = NULL;
    uint8_t *present = malloc(molecules.count);
    if (!(error = present ? erg__tail_create(&tail, model) : ERG_NO_MEMORY()))
        read_tails(self, tail, &molecules, present);
    free(present);
    erg__tail_free(tail);
    erg__molecules_fini(&molecules);
    return error;
}

static int make_room(struct erg_scorer *self)
{
    const struct erg_lane_layout *layout = &self->layout;
    const size_t a_slot = layout->frames * ERG_MAX(1, erg__poses_a_record(self->ligand_atoms));
    const size_t round_bytes = ERG_POSE_FRAMES_AT + erg__pose_bytes(self->codec.topology.sites, true);
    self->room = (layout->slots + 1) * a_slot;
    bool made = (self->ligand = calloc(self->ligand_atoms, sizeof *self->ligand)) &&
                (self->look = calloc(1, layout->frame_bytes)) &&
                (self->frame = calloc(self->atoms, sizeof(double[3]))) &&
                (self->receptor.positions = calloc(self->atoms, sizeof(double[3])));
    for (int way = 0; way < WAYS; way++)
        made = made && (self->waiting[way] = calloc(self->room, sizeof(size_t)));
    for (struct slot *slot = self->slots; slot < self->slots + layout->slots; slot++) {
        slot->scorer = self;
        made = made && (slot->poses = calloc(a_slot, sizeof *slot->poses)) && (slot->fits = calloc(a_slot, 1)) &&
               (slot->records = calloc(1, round_bytes)) &&
               (slot->answers = calloc(layout->frames, layout->answer_bytes));
    }
    return made ? 0 : ERG_NO_MEMORY();
}

int erg__scorer_create(struct erg_scorer **scorer, const struct erg_model *model, enum erg_precision precision)
{
    int error = erg__ligand_check(model);
    if (error)
        return error;
    struct erg_scorer *self = calloc(1, sizeof *self);
    if (!self)
        return ERG_NO_MEMORY();
    if ((error = erg__codec_init(&self->codec, model))) {
        free(self);
        return error;
    }
    self->driver = (struct erg_driver){ .advance = erg__scorer_advance, .abandon = erg__scorer_abandon };
    self->layout = erg__layout_for(model, self->codec.topology.sites);
    self->wide = precision == ERG_DOUBLE || (erg__model_has_pairs(model) && model->settings[ERG_METHOD] >= ERG_EWALD);
    self->from_zero = self->codec.located && !erg__ligand_stands_apart(model);
    self->gb = model->tables[ERG_GB].count;
    self->atoms = model->atoms;
    self->ligand_atoms = erg__ligand_atoms(model, NULL);
    self->shown_count = erg__binding_terms(model, self->shown);
    if (!(error = make_room(self)))
        (void)erg__ligand_atoms(model, self->ligand);
    if (error || (error = find_tails(self, model)) || (error = erg__make_ligand_codec(self, model)))
        erg__scorer_free(self);
    else
        *scorer = self;
    return error;
}

void erg__scorer_free(struct erg_scorer *scorer)
{
    if (!scorer)
        return;
    erg__codec_fini(&scorer->codec);
    erg__codec_fini(&scorer->ligand_codec);
    for (int way = 0; way < WAYS; way++)
        free(scorer->waiting[way]);
    for (struct slot *slot = scorer->slots; slot < scorer->slots + ERG_SLOTS; slot++) {
        free(slot->poses);
        free(slot->fits);
        free(slot->records);
        free(slot->answers);
    }
    free(scorer->ligand);
    free(scorer->frame);
    free(scorer->look);
    free(scorer->receptor.positions);
    free(scorer);
}

struct erg_driver *erg__scorer_driver(struct erg_scorer *scorer)
{
    return &scorer->driver;
}

size_t erg__scorer_ligand_atoms(const struct erg_scorer *scorer)
{
    return scorer->ligand_atoms;
}

const int32_t *erg__scorer_ligand(const struct erg_scorer *scorer)
{
    return scorer->ligand;
}

static void begin(struct erg_scorer *self, struct erg_poses call, bool binds)
{
    erg__scorer_abandon(&self->driver); /* A fork may have cut the last call short. */
    self->call = call;
    self->binds = binds;
    self->admitted = self->done = self->vain_starts = 0;
    self->driver.share_done = 0;
    self->driver.stop_asked = false;
}

/* The absent ligand still needs valid positions. They lie beside an atom of the receptor, and off any one line, for
 * the sake of virtual sites. */
static void place_stand_ins(struct erg_scorer *self)
{
    static const double STRIDES[3] = { 0.8191725134, 0.6710436067, 0.5497004779 };
    double *positions = self->receptor.positions;
    size_t anchor = 0;
    for (size_t k = 0; anchor + 1 < self->atoms; anchor++) {
        const bool of_ligand = k < self->ligand_atoms && (size_t)self->ligand[k] == anchor;
        if (!of_ligand && !erg__virtual_is_site(self->codec.virtual_sites, anchor))
            break;
        k += of_ligand;
    }
    for (size_t k = 0; k < 3 * self->ligand_atoms; k++) {
        const size_t atom = k / 3;
        positions[3 * (size_t)self->ligand[atom] + k % 3] =
            positions[3 * anchor + k % 3] + fmod((double)((atom + 1) * (atom + 1)) * STRIDES[k % 3], 1);
    }
}

int erg__scorer_begin_receptor(struct erg_scorer *scorer, const double *positions, const double *box)
{
    struct receptor *receptor = &scorer->receptor;
    if (!positions)
        return ERG_FAIL(ERG_E_ARGUMENT, "a receptor needs positions");
    int error = erg__codec_use_box(&scorer->codec, box);
    if (error || (error = erg__codec_use_box(&scorer->ligand_codec, box)))
        return error;
    begin(scorer, (struct erg_poses){ 0 }, false);
    receptor->number = receptor->number % UINT32_MAX + 1;
    receptor->measured = false;
    memcpy(receptor->box, box ? box : scorer->codec.model_box, sizeof receptor->box);
    memcpy(receptor->positions, positions, scorer->atoms * sizeof(double[3]));
    place_stand_ins(scorer);
    return 0;
}

int erg__scorer_inherit(struct erg_scorer *scorer, const struct erg_scorer *from)
{
    return from->receptor.number ? erg__scorer_begin_receptor(scorer, from->receptor.positions, from->receptor.box) : 0;
}

int erg__scorer_receptor(const struct erg_scorer *scorer, double *energy)
{
    const struct receptor *receptor = &scorer->receptor;
    double total = receptor->status == ERG_OK ? 0 : receptor->status == ERG_CLASH ? INFINITY : NAN;
    for (int term = 0; term < ERG_TERM_COUNT && receptor->status == ERG_OK; term++)
        total += receptor->terms[term];
    if (energy)
        *energy = total;
    return receptor->status;
}

int erg__scorer_begin_poses(struct erg_scorer *scorer, const struct erg_poses *call)
{
    if (!scorer->receptor.number)
        return ERG_FAIL(ERG_E_ARGUMENT, "there is no receptor yet: set its positions first");
    if (call->count && (!call->positions || !call->interactions))
        return ERG_FAIL(ERG_E_ARGUMENT, "poses need positions, and room for their interactions");
    begin(scorer, *call, false);
    return 0;
}

int erg__scorer_begin_binding(struct erg_scorer *scorer, const struct erg_complexes *call)
{
    if (call->frames && (!call->positions || !call->interactions))
        return ERG_FAIL(ERG_E_ARGUMENT, "binding energies need positions, and room for their interactions");
    for (size_t frame = 0; frame < call->frames; frame++) {
        int error = erg__codec_use_box(&scorer->codec, call->boxes ? call->boxes + 9 * frame : NULL);
        if (error)
            return call->frames > 1 ? ERG_FAIL(error, "frame %zu: %s", frame, erg__message()) : error;
    }
    begin(scorer,
          (struct erg_poses){ .count = call->frames, .interactions = call->interactions, .statuses = call->statuses },
          true);
    scorer->binding = *call;
    return 0;
}
