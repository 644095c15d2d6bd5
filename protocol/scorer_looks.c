/* The quick way: poses go to slots that keep the receptor, and one that floats cannot score closely enough goes again
 * in doubles. */
#include "protocol/lane_copy.h"
#include "protocol/scorer_state.h"

#include <math.h>
#include <string.h>

#define STREAMED_BYTES 2048 /* of a record */
/* What is promised of a score; with GB, half the share that is promised of its terms' sizes. */
#define ACCURACY 1e-3
#define RELATIVE_ACCURACY 1e-5
#define GB_RELATIVE_ACCURACY 2.5e-6

/* A bell's records all have as many poses, and few poses are spread over many records. */
void erg__begin_looking(struct erg_scorer *self, struct slot *slot)
{
    const size_t groups = self->layout.frames / self->shares;
    size_t *waiting = &self->waiting_count[slot->way];
    slot->count = ERG_MIN(*waiting, groups * self->most_poses);
    *waiting -= slot->count;
    memcpy(slot->poses, self->waiting[slot->way] + *waiting, slot->count * sizeof *slot->poses);
    slot->poses_a_record = ERG_CEIL_DIV(slot->count, groups);
    slot->errand = LOOKING;
}

static size_t record_bytes(const struct erg_scorer *self, const struct slot *slot)
{
    return ERG_POSE_FRAMES_AT + slot->poses_a_record * erg__pose_bytes(self->ligand_atoms, slot->wide);
}

/* Each record is put together in the nearest cache, and copied to the lane once for each share. The answers for poses
 * that do not fit are ignored, as are those for whatever fills up the last record. */
static uint8_t write_looks(void *context, void *records)
{
    struct slot *slot = context;
    struct erg_scorer *self = slot->scorer;
    const size_t pose_bytes = erg__pose_bytes(self->ligand_atoms, slot->wide), bytes = record_bytes(self, slot);
    char *to = records;
    for (size_t k = 0; k < slot->count;) {
        for (char *frame = self->look + ERG_POSE_FRAMES_AT; frame < self->look + bytes && k < slot->count;
             frame += pose_bytes, k++)
            slot->fits[k] = erg__write_pose(self, slot->wide, slot->poses[k], frame);
        for (uint32_t share = 0; share < self->shares; share++, to += self->layout.frame_bytes) {
            *(struct erg_pose_record *)self->look = (struct erg_pose_record){
                .head.expects = self->receptor.number,
                .poses = (uint32_t)slot->poses_a_record,
                .share = share,
            };
            if (bytes < STREAMED_BYTES)
                memcpy(to, self->look, bytes);
            else
                erg__copy_streamed(to, self->look, bytes);
        }
    }
    erg__end_streaming();
    return 0;
}

/* With GB the forces need the slopes by every radius, and so a round. */
static bool gives_forces(const struct erg_scorer *self)
{
    return self->call.forces && !self->gb;
}

struct erg_exchange erg__look_exchange(const struct erg_scorer *self, struct slot *slot)
{
    return (struct erg_exchange){
        .operation = ERG_LOOK,
        .flags = erg__slot_flags(self, slot) | (gives_forces(self) ? ERG_WITH_FORCES : 0),
        .long_answers = record_bytes(self, slot) >= STREAMED_BYTES,
        .records = (uint16_t)(ERG_CEIL_DIV(slot->count, slot->poses_a_record) * self->shares),
        .write = write_looks,
        .context = slot,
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
        else if (slot->fits[k] != POSE_FITS)
            erg__pass_pose_on(self, slot, slot->poses[k], slot->fits[k]);
        else
            take_pose(self, slot, slot->poses[k], words + within * ERG_POSE_WORDS,
                      words + slot->poses_a_record * ERG_POSE_WORDS + within * 3 * self->ligand_atoms);
        if (++within == slot->poses_a_record) {
            words += self->shares * exchange.answer_words;
            within = 0;
        }
    }
}
