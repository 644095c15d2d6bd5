/* Rounds, which serve every model: one for each of a few pieces of the complex. A pose takes the ligand alone and what
 * lies between the two, or with GB the lean complex. A whole frame takes the complex and both alone. */
#include "protocol/scorer_state.h"

#include <math.h>
#include <string.h>

#define CLOSE_SHARE 0.25

/* A small difference of large totals needs doubles, but GB is held only to the accuracy of its totals. */
static bool write_frame(struct erg_scorer *self, struct slot *slot, const double *positions, const double *box)
{
    void *frame = slot->records + ERG_POSE_FRAMES_AT;
    const bool wide = self->wide || !self->gb;
    (void)erg__codec_use_box(&self->codec, box); /* It was checked when the call began. */
    const enum erg_fit fit = erg__frame_write_fitting(&self->codec, positions, wide, frame);
    slot->flags = (fit == ERG_FITS_WIDE ? ERG_WIDE : 0) | (self->codec.cell.sheared ? ERG_SHEARED : 0);
    slot->inverse_volume = erg__codec_inverse_volume(&self->codec);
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

static enum pose_fit write_whole(struct erg_scorer *self, struct slot *slot, size_t pose)
{
    const struct erg_complexes *binding = &self->binding;
    const bool valid = self->binds ? write_frame(self, slot, binding->positions + 3 * self->atoms * pose,
                                                 binding->boxes ? binding->boxes + 9 * pose : NULL)
                                   : write_frame(self, slot, complex_with(self, pose), self->receptor.box);
    return valid ? POSE_FITS : POSE_IS_INVALID;
}

void erg__begin_evaluating(struct erg_scorer *self, struct slot *slot)
{
    const size_t pose = self->waiting[slot->way][--self->waiting_count[slot->way]];
    const bool whole = slot->way == WHOLE_WAY;
    slot->flags = erg__slot_flags(self, slot);
    slot->inverse_volume = erg__codec_inverse_volume(&self->ligand_codec);
    const enum pose_fit fit = whole ? write_whole(self, slot, pose)
                                    : erg__write_pose(self, slot->wide, pose, slot->records + ERG_POSE_FRAMES_AT);
    if (fit != POSE_FITS) {
        erg__pass_pose_on(self, slot, pose, fit);
        return;
    }
    slot->errand = EVALUATING;
    slot->poses[0] = pose;
    slot->piece = slot->first_piece = whole ? ERG_COMPLEX : self->gb ? ERG_LEAN_COMPLEX : ERG_BETWEEN;
    slot->last_piece = whole ? ERG_RECEPTOR_ALONE : slot->way >= FORCES_WAY ? slot->piece : ERG_LIGAND_ALONE;
}

static bool wants_forces(const struct erg_scorer *self, const struct slot *slot)
{
    return self->call.forces && slot->errand == EVALUATING &&
           (slot->piece == slot->first_piece || slot->first_piece == ERG_BETWEEN);
}

struct erg_exchange erg__round_exchange(const struct erg_scorer *self, struct slot *slot)
{
    const bool forces = wants_forces(self, slot), posed = slot->errand == EVALUATING && slot->way != WHOLE_WAY;
    const size_t sites = (posed ? &self->ligand_codec : &self->codec)->topology.sites;
    slot->kept = posed ? slot->kept : 0;
    *(struct erg_pose_record *)slot->records = (struct erg_pose_record){
        .head = { posed ? self->receptor.number : 0, slot->errand == KEEPING ? self->receptor.number : 0 },
        .piece = slot->piece,
    };
    return (struct erg_exchange){
        .operation = ERG_ROUNDS,
        .flags = slot->flags | (forces ? ERG_WITH_FORCES : 0),
        .records = 1,
        .input = slot->records,
        .bytes = ERG_POSE_FRAMES_AT + erg__pose_bytes(sites, slot->flags & ERG_WIDE),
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
    erg__choose_ways(self);
}

/* Those between the two wait where they will go, for the ligand's own. */
static void take_forces(struct erg_scorer *self, const struct slot *slot)
{
    const double *given = slot->answers + ERG_ROUND_WORDS;
    double *forces = erg__pose_forces(self, slot->poses[0]);
    for (size_t k = 0; k < 3 * self->ligand_atoms; k++)
        forces[k] = given[k] + (slot->piece == slot->first_piece ? 0 : forces[k]);
    if (slot->piece != ERG_BETWEEN)
        erg__frame_finish_forces(&self->ligand_codec, erg__pose_positions(self, slot->poses[0]), forces, NULL);
}

static double interaction_of(const struct slot *slot, enum erg_term term)
{
    const double first = slot->terms[slot->first_piece][term];
    if (slot->first_piece == ERG_BETWEEN)
        return first;
    const double receptor = slot->first_piece == ERG_COMPLEX ? slot->terms[ERG_RECEPTOR_ALONE][term]
                            : term == ERG_TERM_GB            ? slot->kept_solvation
                                                             : 0;
    return first - receptor - slot->terms[ERG_LIGAND_ALONE][term];
}

static void take_difference(struct erg_scorer *self, const struct slot *slot)
{
    const size_t pose = slot->poses[0];
    double interaction = 0, internal = 0;
    for (size_t k = 0; k < self->shown_count; k++) {
        const enum erg_term term = self->shown[k];
        const double difference = interaction_of(slot, term);
        interaction += difference;
        internal += slot->terms[ERG_LIGAND_ALONE][term];
        if (self->binds && self->binding.terms)
            self->binding.terms[pose * self->shown_count + k] = difference;
    }
    /* Floats lose more of a close contact than the complex's tolerance allows, once it is much of the total. */
    if (slot->way == ROUNDS_WAY && !slot->wide &&
        fabs(interaction) + fabs(internal) > CLOSE_SHARE * self->receptor.size)
        erg__pose_waits(self, pose, ROUNDS_WAY + 1);
    else if (erg__pose_settle(self, pose, interaction, internal) == ERG_OK)
        self->done++;
}

/* Returns whether the frame has a further piece. */
static bool take_piece(struct erg_scorer *self, struct slot *slot)
{
    if (slot->answers[ERG_ROUND_STATE] == ERG_STALE) {
        self->vain_starts++;
        slot->kept = 0;
        erg__pose_waits(self, slot->poses[0], slot->way);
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
