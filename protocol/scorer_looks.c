/* The quick way: poses go to slots that keep the receptor, and one that floats cannot score closely enough goes again
 * in doubles. */
#include "protocol/fixed.h"
#include "protocol/scorer_state.h"

#include <math.h>
#include <string.h>

/* Separations reach twice as far as positions do, and have a sign. */
#define SPAN_IN_REACHES 4
#define NARROW_MARGIN_NM 4 /* around the receptor */
#define NARROW_MAX_SPAN_NM 256
#define WIDE_SPAN_NM 0x1p18
#define STREAMED_BYTES 2048 /* of a record */
/* What is promised of a score; with GB, half the share that is promised of its terms' sizes. */
#define ACCURACY 1e-3
#define RELATIVE_ACCURACY 1e-5
#define GB_RELATIVE_ACCURACY 2.5e-6

static const double *placed(const struct erg_codec *codec, const double *positions)
{
    return codec->virtual_sites ? erg__virtual_place(codec->virtual_sites, NULL, positions) : positions;
}

static void choose_spans(struct erg_scorer *self)
{
    struct receptor *receptor = &self->receptor;
    const double *positions = placed(&self->codec, receptor->positions);
    double reach = 0;
    for (size_t axis = 0; axis < 3; axis++) {
        double low = INFINITY, high = -INFINITY;
        for (size_t atom = 0; atom < self->atoms; atom++) {
            low = ERG_MIN(low, positions[3 * atom + axis]);
            high = ERG_MAX(high, positions[3 * atom + axis]);
        }
        receptor->origin[axis] = (low + high) / 2;
        reach = fmax(reach, (high - low) / 2);
    }
    receptor->span[NARROW_WAY] = exp2(ceil(log2(SPAN_IN_REACHES * (reach + NARROW_MARGIN_NM))));
    receptor->span[WIDE_WAY] = WIDE_SPAN_NM;
}

void erg__prepare_looks(struct erg_scorer *self)
{
    struct receptor *receptor = &self->receptor;
    receptor->first_way = !self->most_poses ? WHOLE_WAY : self->wide ? WIDE_WAY : NARROW_WAY;
    if (receptor->first_way == WHOLE_WAY)
        return;
    if (self->codec.periodic) {
        if (erg__frame_write(&self->codec, receptor->positions, false, self->slots->records) != ERG_FITS_NARROW)
            receptor->first_way = WIDE_WAY;
        return;
    }
    choose_spans(self);
    if (receptor->span[NARROW_WAY] > NARROW_MAX_SPAN_NM)
        receptor->first_way = receptor->span[NARROW_WAY] > WIDE_SPAN_NM ? WHOLE_WAY : WIDE_WAY;
}

static uint8_t flags_of(const struct erg_codec *codec, const struct slot *slot)
{
    return (slot->way == WIDE_WAY ? ERG_WIDE : 0) | (codec->cell.sheared ? ERG_SHEARED : 0);
}

void erg__begin_keeping(struct erg_scorer *self, struct slot *slot)
{
    const struct receptor *receptor = &self->receptor;
    void *frame = slot->records + ERG_POSE_FRAMES_AT;
    (void)erg__codec_use_box(&self->codec, receptor->box);
    if (self->codec.periodic)
        (void)erg__frame_write(&self->codec, receptor->positions, slot->way == WIDE_WAY, frame);
    else
        erg__frame_write_open(frame, slot->way == WIDE_WAY, placed(&self->codec, receptor->positions), self->atoms,
                              receptor->origin, receptor->span[slot->way]);
    slot->errand = KEEPING;
    slot->piece = ERG_RECEPTOR_ALONE;
    slot->flags = flags_of(&self->codec, slot);
}

/* Returns false if the pose has ended, or waits for the next way. */
static bool write_pose(struct erg_scorer *self, enum way way, size_t pose, void *frame)
{
    const struct receptor *receptor = &self->receptor;
    const double *positions = erg__pose_positions(self, pose);
    bool valid, fits;
    if (self->codec.periodic) {
        const enum erg_fit fit = erg__frame_write(&self->ligand_codec, positions, way == WIDE_WAY, frame);
        valid = fit != ERG_FITS_NOT;
        fits = fit == (way == WIDE_WAY ? ERG_FITS_WIDE : ERG_FITS_NARROW);
    } else {
        positions = placed(&self->ligand_codec, positions);
        const double reach = erg__reach(positions, self->ligand_atoms);
        fits = valid = !isinf(reach);
        for (int axis = 0; axis < 3; axis++)
            fits &= fabs(positions[axis] - receptor->origin[axis]) + reach < receptor->span[way] / SPAN_IN_REACHES;
        if (fits)
            erg__frame_write_open(frame, way == WIDE_WAY, positions, self->ligand_atoms, receptor->origin,
                                  receptor->span[way]);
    }
    if (!valid)
        erg__pose_fail(self, pose, ERG_INVALID);
    else if (!fits)
        erg__pose_waits(self, pose, way + 1);
    return fits;
}

static size_t record_bytes(const struct erg_scorer *self, const struct slot *slot)
{
    return ERG_POSE_FRAMES_AT + slot->poses_a_record * erg__pose_bytes(self->ligand_atoms, slot->way);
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
    const size_t groups = self->layout.frames / self->shares, pose_bytes = erg__pose_bytes(self->ligand_atoms, way);
    const size_t taken = ERG_MIN(self->waiting_count[way], groups * self->most_poses);
    const size_t *poses = self->waiting[way] + (self->waiting_count[way] -= taken);
    slot->poses_a_record = ERG_CEIL_DIV(taken, groups);
    slot->count = 0;
    char *record = slot->records;
    size_t filled = 0;
    for (size_t k = 0; k < taken; k++) {
        if (!write_pose(self, way, poses[k], record + ERG_POSE_FRAMES_AT + filled * pose_bytes))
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

/* With GB the forces need all three sweeps of the complex, and so a round. */
static bool gives_forces(const struct erg_scorer *self)
{
    return self->call.forces && !self->gb;
}

struct erg_exchange erg__look_exchange(const struct erg_scorer *self, const struct slot *slot)
{
    return (struct erg_exchange){
        .operation = ERG_LOOK,
        .flags = flags_of(&self->ligand_codec, slot) | (gives_forces(self) ? ERG_WITH_FORCES : 0),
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
    if (slot->way == NARROW_WAY && !is_close_enough(self, interaction, words[ERG_POSE_VARIANCE])) {
        erg__pose_waits(self, pose, WIDE_WAY);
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
        erg__pose_waits(self, pose, FORCES_WAY);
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
