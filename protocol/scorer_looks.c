/* The quick way: poses go to slots that keep the receptor, and one that floats cannot score closely enough goes again
 * in doubles. */
#include "protocol/scorer_state.h"

#include <math.h>
#include <string.h>

#define STREAMED_BYTES 2048 /* of a record */
/* What is promised of a score; with GB, half the share that is promised of its terms' sizes. */
#define ACCURACY 1e-3
#define RELATIVE_ACCURACY 1e-5
#define GB_RELATIVE_ACCURACY 2.5e-6

static size_t record_bytes(const struct erg_scorer *self, const struct slot *slot)
{
    return ERG_POSE_FRAMES_AT + slot->poses_a_record * erg__pose_bytes(self->ligand_atoms, slot->wide);
}

/* Each share but the first is a copy of it. */
static void finish_record(const struct erg_scorer *self, const struct slot *slot, char *record)
{
    const size_t bytes = record_bytes(self, slot);
    for (uint32_t share = 0; share < self->shares; share++) {
        if (share)
            memcpy(record + share * bytes, record, bytes);
        *(struct erg_pose_record *)(record + share * bytes) = (struct erg_pose_record){
            .head.expects = self->receptor.number,
            .poses = (uint32_t)slot->poses_a_record,
            .share = share,
        };
    }
}

/* A bell's records all have as many poses, and few poses are spread over many records. The last is filled up with
 * whatever it held, and those answers are ignored. */
void erg__begin_looking(struct erg_scorer *self, struct slot *slot)
{
    const enum way way = slot->way;
    const size_t groups = self->layout.frames / self->shares;
    const size_t pose_bytes = erg__pose_bytes(self->ligand_atoms, slot->wide);
    const size_t taken = ERG_MIN(self->waiting_count[way], groups * self->most_poses);
    const size_t *poses = self->waiting[way] + (self->waiting_count[way] -= taken);
    slot->poses_a_record = ERG_CEIL_DIV(taken, groups);
    slot->count = 0;
    char *record = slot->records;
    size_t filled = 0;
    for (size_t k = 0; k < taken; k++) {
        if (!erg__write_pose(self, slot, poses[k], record + ERG_POSE_FRAMES_AT + filled * pose_bytes))
            continue;
        slot->poses[slot->count++] = poses[k];
        if (++filled == slot->poses_a_record) {
            finish_record(self, slot, record);
            record += self->shares * record_bytes(self, slot);
            filled = 0;
        }
    }
    if (filled)
        finish_record(self, slot, record);
    slot->errand = slot->count ? LOOKING : IDLE;
}

/* With GB the forces need the slopes by every radius, and so a round. */
static bool gives_forces(const struct erg_scorer *self)
{
    return self->call.forces && !self->gb;
}

struct erg_exchange erg__look_exchange(const struct erg_scorer *self, const struct slot *slot)
{
    return (struct erg_exchange){
        .operation = ERG_LOOK,
        .flags = erg__slot_flags(self, slot) | (gives_forces(self) ? ERG_WITH_FORCES : 0),
        .streamed = record_bytes(self, slot) >= STREAMED_BYTES,
        .records = (uint16_t)(ERG_CEIL_DIV(slot->count, slot->poses_a_record) * self->shares),
        .stride = record_bytes(self, slot),
        .bytes = record_bytes(self, slot),
        .answer_words = erg__look_words(slot->poses_a_record, self->ligand_atoms, gives_forces(self)),
    };
}

static bool is_close_enough(const struct erg_scorer *self, double interaction, double variance)
{
    const double allowed = ACCURACY + (self->gb ? GB_RELATIVE_ACCURACY * (self->receptor.size + fabs(interaction))
                                                : RELATIVE_ACCURACY * fabs(interaction));
    return variance <= allowed * allowed && fabs(interaction) < ERG_CLASH_ENERGY / 2;
}

static void take_pose(struct erg_scorer *self, const struct slot *slot, size_t pose, const double *words,
                      const double *forces)
{
    double interaction = self->receptor.constant - slot->kept_solvation;
    for (size_t share = 0; share < self->shares; share++)
        interaction += words[share * erg__look_words(1, 0, 0) + ERG_POSE_INTERACTION];
    if (!slot->wide && !is_close_enough(self, interaction, words[ERG_POSE_VARIANCE])) {
        erg__pose_waits(self, pose, slot->way + 1);
        return;
    }
    if (erg__pose_settle(self, pose, interaction, words[ERG_POSE_INTERNAL]) != ERG_OK)
        return;
    if (gives_forces(self)) {
        memcpy(erg__pose_forces(self, pose), forces, self->ligand_atoms * sizeof(double[3]));
        erg__frame_finish_forces(&self->ligand_codec, erg__pose_positions(self, pose), erg__pose_forces(self, pose),
                                 NULL);
    }
    if (self->call.forces && self->gb)
        erg__pose_waits(self, pose, self->receptor.forces_way);
    else
        self->done++;
}

void erg__take_look(struct erg_scorer *self, struct slot *slot)
{
    const struct erg_exchange exchange = erg__look_exchange(self, slot);
    bool stale = false;
    for (size_t record = 0; record < exchange.records; record++)
        stale |= slot->answers[record * exchange.answer_words] == ERG_STALE;
    self->vain_starts = stale ? self->vain_starts + 1 : 0;
    slot->kept = stale ? 0 : slot->kept;
    slot->errand = IDLE;
    const double *words = slot->answers + 1;
    for (size_t k = 0, within = 0; k < slot->count; k++) {
        if (stale)
            erg__pose_waits(self, slot->poses[k], slot->way);
        else
            take_pose(self, slot, slot->poses[k], words + within * ERG_POSE_WORDS,
                      words + slot->poses_a_record * ERG_POSE_WORDS + within * 3 * self->ligand_atoms);
        if (++within == slot->poses_a_record) {
            words += self->shares * exchange.answer_words;
            within = 0;
        }
    }
}
