/* The whole way, which serves every model: a round for each of a few pieces of a frame. A pose takes the ligand alone
 * and what lies between the two, or with GB the lean complex. A binding energy takes the complex and both alone. */
#include "protocol/scorer_state.h"

#include <math.h>
#include <string.h>

static double inverse_volume(const struct erg_codec *codec)
{
    const double(*vectors)[3] = codec->cell.vectors;
    return codec->periodic ? 1 / (vectors[0][0] * vectors[1][1] * vectors[2][2]) : 0;
}

/* A small difference of large totals needs doubles, but GB is held only to the accuracy of its totals. */
static bool write_frame(struct erg_scorer *self, struct slot *slot, const double *positions, const double *box)
{
    void *frame = slot->records + ERG_POSE_FRAMES_AT;
    const bool wide = self->wide || !self->gb;
    (void)erg__codec_use_box(&self->codec, box); /* It was checked when the call began. */
    enum erg_fit fit = erg__frame_write(&self->codec, positions, wide, frame);
    if (fit == ERG_FITS_WIDE && !wide)
        fit = erg__frame_write(&self->codec, positions, true, frame);
    slot->flags = (fit == ERG_FITS_WIDE ? ERG_WIDE : 0) | (self->codec.cell.sheared ? ERG_SHEARED : 0);
    slot->inverse_volume = inverse_volume(&self->codec);
    return fit != ERG_FITS_NOT;
}

void erg__begin_measuring(struct erg_scorer *self, struct slot *slot)
{
    struct receptor *receptor = &self->receptor;
    if (!write_frame(self, slot, receptor->positions, receptor->box)) {
        receptor->status = ERG_INVALID;
        receptor->measured = true;
        return;
    }
    slot->errand = MEASURING;
    slot->piece = ERG_RECEPTOR_ALONE;
}

static const double *complex_with(struct erg_scorer *self, size_t pose)
{
    memcpy(self->frame, self->receptor.positions, self->atoms * sizeof(double[3]));
    for (size_t k = 0; k < self->ligand_atoms; k++)
        memcpy(self->frame + 3 * (size_t)self->ligand[k], erg__pose_positions(self, pose) + 3 * k, sizeof(double[3]));
    return self->frame;
}

void erg__begin_evaluating(struct erg_scorer *self, struct slot *slot, enum way way)
{
    const size_t pose = self->waiting[way][--self->waiting_count[way]];
    const struct erg_complexes *binding = &self->binding;
    const bool valid = self->binds ? write_frame(self, slot, binding->positions + 3 * self->atoms * pose,
                                                 binding->boxes ? binding->boxes + 9 * pose : NULL)
                                   : write_frame(self, slot, complex_with(self, pose), self->receptor.box);
    if (!valid) {
        erg__pose_fail(self, pose, ERG_INVALID);
        return;
    }
    slot->errand = EVALUATING;
    slot->poses[0] = pose;
    slot->piece = slot->first_piece = self->binds ? ERG_COMPLEX : self->gb ? ERG_LEAN_COMPLEX : ERG_BETWEEN;
    slot->last_piece = way == FORCES_WAY ? slot->piece : self->binds ? ERG_RECEPTOR_ALONE : ERG_LIGAND_ALONE;
}

static bool wants_forces(const struct erg_scorer *self, const struct slot *slot)
{
    return self->call.forces && slot->errand == EVALUATING && (slot->piece == slot->first_piece || !self->gb);
}

struct erg_exchange erg__round_exchange(const struct erg_scorer *self, struct slot *slot)
{
    const bool forces = wants_forces(self, slot);
    *(struct erg_pose_record *)slot->records = (struct erg_pose_record){
        .head = { self->receptor.number, slot->errand == KEEPING ? self->receptor.number : 0 },
        .piece = slot->piece,
    };
    return (struct erg_exchange){
        .operation = ERG_ROUNDS,
        .flags = slot->flags | (forces ? ERG_WITH_FORCES : 0),
        .records = 1,
        .bytes = ERG_POSE_FRAMES_AT + erg__pose_bytes(self->codec.topology.sites, slot->flags & ERG_WIDE),
        .answer_words = ERG_ROUND_WORDS + (forces ? 3 * self->ligand_atoms : 0),
    };
}

/* The engine adds the whole complex's constants to every piece. Returns false for a clash. */
static bool read_terms(const struct erg_scorer *self, const struct slot *slot, double *terms)
{
    const double *given = slot->answers + ERG_ROUND_TERMS;
    bool finite = isfinite(given[ERG_TERM_COUNT]);
    for (int term = 0; term < ERG_TERM_COUNT; term++) {
        terms[term] = given[term] + (erg__tail_energy(self->tails[slot->piece][term], slot->inverse_volume) -
                                     erg__tail_energy(self->tails[ERG_COMPLEX][term], slot->inverse_volume));
        finite &= isfinite(terms[term]);
    }
    return finite;
}

static void take_receptor(struct erg_scorer *self, const struct slot *slot)
{
    struct receptor *receptor = &self->receptor;
    receptor->measured = true;
    receptor->status = read_terms(self, slot, receptor->terms) ? ERG_OK : ERG_CLASH;
    receptor->size = receptor->constant = 0;
    for (int term = 0; term < ERG_TERM_COUNT; term++) {
        receptor->size += fabs(receptor->terms[term]);
        receptor->constant += erg__tail_energy(self->tails[ERG_BETWEEN][term], slot->inverse_volume);
    }
    self->most_poses = (size_t)slot->answers[ERG_ROUND_MOST_POSES];
    self->shares = (size_t)slot->answers[ERG_ROUND_SHARES];
    erg__prepare_looks(self);
}

/* Without GB they come in two pieces, and the first waits where they will go. */
static void take_forces(struct erg_scorer *self, const struct slot *slot)
{
    const size_t pose = slot->poses[0];
    const double *given = slot->answers + ERG_ROUND_WORDS;
    if (slot->piece == ERG_BETWEEN) {
        memcpy(erg__pose_forces(self, pose), given, self->ligand_atoms * sizeof(double[3]));
        return;
    }
    for (size_t k = 0; k < 3 * self->ligand_atoms; k++)
        self->frame_forces[3 * (size_t)self->ligand[k / 3] + k % 3] =
            given[k] + (self->gb ? 0 : erg__pose_forces(self, pose)[k]);
    erg__frame_finish_forces(&self->codec, complex_with(self, pose), self->frame_forces, NULL);
    for (size_t k = 0; k < self->ligand_atoms; k++)
        memcpy(erg__pose_forces(self, pose) + 3 * k, self->frame_forces + 3 * (size_t)self->ligand[k],
               sizeof(double[3]));
}

static double interaction_of(const struct erg_scorer *self, const struct slot *slot, enum erg_term term)
{
    const double first = slot->terms[slot->first_piece][term];
    const bool of_rows = term < ERG_TERM_LJ || term == ERG_TERM_LJ14 || term == ERG_TERM_COULOMB14;
    if (slot->first_piece == ERG_BETWEEN)
        return first;
    const double receptor = self->binds ? slot->terms[ERG_RECEPTOR_ALONE][term]
                            : of_rows   ? 0
                                        : self->receptor.terms[term];
    return first - receptor - slot->terms[ERG_LIGAND_ALONE][term];
}

static void take_difference(struct erg_scorer *self, const struct slot *slot)
{
    const size_t pose = slot->poses[0];
    double interaction = 0, internal = 0;
    for (size_t k = 0; k < self->shown_count; k++) {
        const enum erg_term term = self->shown[k];
        const double difference = interaction_of(self, slot, term);
        interaction += difference;
        internal += slot->terms[ERG_LIGAND_ALONE][term];
        if (self->binds && self->binding.terms)
            self->binding.terms[pose * self->shown_count + k] = difference;
    }
    if (erg__pose_settle(self, pose, interaction, internal) == ERG_OK)
        self->done++;
}

/* Returns whether the frame has a further piece. */
static bool take_piece(struct erg_scorer *self, struct slot *slot)
{
    if (slot->answers[ERG_ROUND_STATE] == ERG_STALE) {
        self->vain_starts++;
        slot->kept = 0;
        erg__pose_waits(self, slot->poses[0], WHOLE_WAY);
        return false;
    }
    self->vain_starts = 0;
    if (wants_forces(self, slot))
        take_forces(self, slot);
    if (slot->last_piece == slot->first_piece)
        self->done++;
    else if (!read_terms(self, slot, slot->terms[slot->piece]))
        erg__pose_fail(self, slot->poses[0], ERG_CLASH);
    else if (slot->piece == slot->last_piece)
        take_difference(self, slot);
    else
        return true;
    return false;
}

void erg__take_round(struct erg_scorer *self, struct slot *slot)
{
    if (slot->errand == EVALUATING && take_piece(self, slot)) {
        slot->piece = slot->piece == slot->first_piece ? ERG_LIGAND_ALONE : ERG_RECEPTOR_ALONE;
        return;
    }
    if (slot->errand == MEASURING)
        take_receptor(self, slot);
    if (slot->errand == KEEPING) {
        const double *terms = slot->answers + ERG_ROUND_TERMS;
        slot->kept = self->receptor.number;
        slot->kept_solvation = terms[ERG_TERM_GB] + terms[ERG_TERM_SURFACE];
    }
    slot->errand = IDLE;
}
