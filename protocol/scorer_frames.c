/* The frames of a kept receptor and of its poses, whose words must count alike. */
#include "protocol/fixed.h"
#include "protocol/ligand.h"
#include "protocol/scorer_state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NARROW_MARGIN_NM 4 /* around the receptor */
#define WIDE_SPAN_NM 0x1p18

/* The ligand is whole molecules, so its walk is some stretches of the complex's. Its copies rise with their atoms. */
static void take_topology(struct erg_topology *part, const struct erg_scorer *self, const struct erg_model *model,
                          int32_t *index_of)
{
    const struct erg_topology *whole = &self->codec.topology;
    for (size_t k = 0; k < part->atoms; k++) {
        index_of[self->ligand[k]] = (int32_t)k;
        part->copy_site[k] = whole->copy_site[self->ligand[k]] ? (int32_t)part->sites++ : 0;
    }
    for (size_t step = 0; step < whole->steps; step++) {
        const struct erg_walk_step given = whole->walk[step];
        const int32_t skipped = (int32_t)(step - part->steps);
        if (erg__in_ligand(model, given.atom))
            part->walk[part->steps++] =
                (struct erg_walk_step){ index_of[given.atom], given.from < 0 ? -1 : given.from - skipped };
    }
}

static int copy_ligand_whole(struct erg_scorer *self, const struct erg_model *model)
{
    struct erg_codec *codec = &self->ligand_codec;
    int32_t *index_of = calloc(self->atoms, sizeof *index_of);
    const bool made = index_of && (codec->topology.copy_site = calloc(self->ligand_atoms, sizeof(int32_t))) &&
                      (codec->topology.walk = calloc(self->ligand_atoms, sizeof *codec->topology.walk)) &&
                      (codec->walked = calloc(self->ligand_atoms, sizeof *codec->walked)) &&
                      (codec->whole = calloc(self->ligand_atoms, sizeof *codec->whole));
    if (made)
        take_topology(&codec->topology, self, model, index_of);
    free(index_of);
    return made ? 0 : ERG_NO_MEMORY();
}

int erg__make_ligand_codec(struct erg_scorer *self, const struct erg_model *model)
{
    struct erg_codec *codec = &self->ligand_codec;
    *codec = (struct erg_codec){
        .topology = { .atoms = self->ligand_atoms, .sites = self->ligand_atoms },
        .periodic = self->codec.periodic,
        .cutoff = self->codec.cutoff,
    };
    memcpy(codec->model_box, model->box, sizeof model->box);
    struct erg_model *ligand;
    int error = erg__ligand_model(&ligand, model);
    if (error)
        return error;
    error = erg__virtual_create(&codec->virtual_sites, ligand);
    erg__model_free(ligand);
    return error || !self->codec.topology.steps ? error : copy_ligand_whole(self, model);
}

static const double *placed(const struct erg_codec *codec, const double *positions)
{
    return codec->virtual_sites ? erg__virtual_place(codec->virtual_sites, NULL, positions) : positions;
}

static size_t copies_of(const struct erg_codec *codec)
{
    return codec->topology.sites - codec->topology.atoms;
}

/* For the sites that never wrap. Returns how far they reach from the origin. */
static double choose_spans(struct erg_scorer *self, const double *positions, size_t count)
{
    struct receptor *receptor = &self->receptor;
    double reach = 0;
    for (size_t axis = 0; count && axis < 3; axis++) {
        double low = INFINITY, high = -INFINITY;
        for (size_t site = 0; site < count; site++) {
            low = ERG_MIN(low, positions[3 * site + axis]);
            high = ERG_MAX(high, positions[3 * site + axis]);
        }
        receptor->origin[axis] = self->from_zero ? 0 : (low + high) / 2;
        reach = fmax(reach, fmax(high - receptor->origin[axis], receptor->origin[axis] - low));
    }
    receptor->span[false] = exp2(ceil(log2(ERG_SPAN_IN_REACHES * (reach + NARROW_MARGIN_NM))));
    receptor->span[true] = WIDE_SPAN_NM;
    return reach;
}

static enum erg_fit fit_receptor(struct erg_scorer *self)
{
    struct erg_codec *codec = &self->codec;
    struct receptor *receptor = &self->receptor;
    double reach;
    bool narrow;
    if (codec->periodic) {
        narrow = erg__frame_write(codec, receptor->positions, false, self->slots->records) == ERG_FITS_NARROW;
        if (!narrow) /* That may have stopped short of the copies. */
            (void)erg__frame_write(codec, receptor->positions, true, self->slots->records);
        reach = choose_spans(self, (const double *)codec->whole, copies_of(codec));
    } else {
        reach = choose_spans(self, placed(codec, receptor->positions), self->atoms);
        const double *origin = receptor->origin, span = receptor->span[false];
        narrow = span <= ERG_NARROW_MAX_SPAN_NM &&
                 fabs(origin[0]) + fabs(origin[1]) + fabs(origin[2]) + span <= ERG_MAX_COORDINATE;
        erg__frame_write_open(receptor->narrow_cell, false, origin, 0, origin, span);
    }
    return narrow ? ERG_FITS_NARROW : ERG_SPAN_IN_REACHES * reach < WIDE_SPAN_NM ? ERG_FITS_WIDE : ERG_FITS_NOT;
}

/* Rounds take a small difference of large totals, so they need doubles. But GB is held only to its totals' accuracy. */
void erg__choose_ways(struct erg_scorer *self)
{
    struct receptor *receptor = &self->receptor;
    const enum erg_fit fit = fit_receptor(self);
    const bool wide = self->wide || fit != ERG_FITS_NARROW;
    const bool wide_rounds = wide || !self->gb || self->from_zero || copies_of(&self->codec);
    const bool all_wide = self->most_poses ? wide : wide_rounds;
    receptor->first_way = fit == ERG_FITS_NOT ? WHOLE_WAY : (self->most_poses ? LOOK_WAY : ROUNDS_WAY) + all_wide;
    receptor->forces_way = FORCES_WAY + wide_rounds;
    /* Few poses need a wide way after a narrow one. */
    for (uint32_t k = 0; k < self->layout.slots; k++)
        self->slots[k].wide = all_wide || k >= self->layout.slots * 3 / 4;
}

void erg__begin_keeping(struct erg_scorer *self, struct slot *slot)
{
    struct erg_codec *codec = &self->codec;
    const struct receptor *receptor = &self->receptor;
    const double span = receptor->span[slot->wide];
    void *frame = slot->records + ERG_POSE_FRAMES_AT;
    (void)erg__codec_use_box(codec, receptor->box);
    if (codec->periodic)
        (void)erg__frame_write(codec, receptor->positions, slot->wide, frame);
    else
        erg__frame_write_open(frame, slot->wide, placed(codec, receptor->positions), self->atoms, receptor->origin,
                              span);
    if (copies_of(codec))
        erg__frame_write_copies(codec, frame, slot->wide, receptor->origin, span);
    slot->errand = KEEPING;
    slot->piece = ERG_RECEPTOR_ALONE;
    slot->flags = erg__slot_flags(self, slot);
}

static bool lies_within(const struct receptor *receptor, bool wide, const double *first, double reach)
{
    bool within = true;
    for (int axis = 0; axis < 3; axis++)
        within &= fabs(first[axis] - receptor->origin[axis]) + reach < receptor->span[wide] / ERG_SPAN_IN_REACHES;
    return within;
}

static enum pose_fit write_in_box(struct erg_scorer *self, bool wide, const double *positions, void *frame)
{
    struct erg_codec *codec = &self->ligand_codec;
    const struct receptor *receptor = &self->receptor;
    const enum erg_fit fit = erg__frame_write(codec, positions, wide, frame);
    if (fit != (wide ? ERG_FITS_WIDE : ERG_FITS_NARROW))
        return fit == ERG_FITS_NOT ? POSE_IS_INVALID : POSE_IS_FAR;
    if (!copies_of(codec))
        return POSE_FITS;
    erg__frame_write_copies(codec, frame, wide, receptor->origin, receptor->span[wide]);
    const double reach = erg__reach(*codec->whole, copies_of(codec));
    return lies_within(receptor, wide, *codec->whole, reach) ? POSE_FITS : POSE_IS_FAR;
}

/* Most poses are narrow and have no box, and those are read only once: whatever is near the receptor is valid. */
enum pose_fit erg__write_pose(struct erg_scorer *self, bool wide, size_t pose, void *frame)
{
    const struct receptor *receptor = &self->receptor;
    const double *positions = erg__pose_positions(self, pose);
    if (self->ligand_codec.periodic)
        return write_in_box(self, wide, positions, frame);
    positions = placed(&self->ligand_codec, positions);
    if (!wide) {
        memcpy(frame, receptor->narrow_cell, sizeof receptor->narrow_cell);
        const bool near = erg__fix_near((uint32_t *)frame + ERG_CELL_WORDS, positions, self->ligand_atoms,
                                        receptor->origin, 1 / receptor->span[false]);
        return near ? POSE_FITS : POSE_IS_FAR;
    }
    const double reach = erg__reach(positions, self->ligand_atoms);
    const bool fits = lies_within(receptor, wide, positions, reach);
    erg__frame_write_open(frame, wide, positions, fits ? self->ligand_atoms : 0, receptor->origin, WIDE_SPAN_NM);
    return fits ? POSE_FITS : isinf(reach) ? POSE_IS_INVALID : POSE_IS_FAR;
}

void erg__pass_pose_on(struct erg_scorer *self, const struct slot *slot, size_t pose, enum pose_fit fit)
{
    if (fit == POSE_IS_INVALID)
        erg__pose_fail(self, pose, ERG_INVALID);
    else
        erg__pose_waits(self, pose, slot->wide ? WHOLE_WAY : slot->way + 1);
}
