#include "protocol/minimum_frame.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LEAST_SPAN_NM 4
/* Of the tolerance. OpenMM ends at 0.58 of it or below, and a search that ended higher would leave higher minima. */
#define AIMED_SHARE 0.25

int erg__minimum_codec_init(struct erg_minimum_codec *codec, const struct erg_model *model,
                            enum erg_precision precision)
{
    *codec = (struct erg_minimum_codec){ .wide = precision == ERG_DOUBLE };
    int error = erg__codec_init(&codec->frames, model);
    if (error)
        return error;
    codec->movable = malloc(model->atoms);
    codec->moves = malloc(model->atoms);
    codec->words = calloc(ERG_CELL_WORDS + 3 * codec->frames.topology.sites, sizeof(uint64_t));
    if (!codec->movable || !codec->moves || !codec->words) {
        erg__minimum_codec_fini(codec);
        return ERG_NO_MEMORY();
    }
    const struct erg_rows *masses = &model->tables[ERG_MASSES];
    const struct erg_virtual *sites = codec->frames.virtual_sites;
    for (size_t atom = 0; atom < model->atoms; atom++)
        codec->movable[atom] = (!masses->count || masses->values[atom] != 0) && !erg__virtual_is_site(sites, atom);
    return 0;
}

void erg__minimum_codec_fini(struct erg_minimum_codec *codec)
{
    erg__codec_fini(&codec->frames);
    free(codec->movable);
    free(codec->moves);
    free(codec->words);
}

void erg__minimum_freeze(struct erg_minimum_codec *codec, const uint8_t *frozen)
{
    codec->movers = 0;
    for (size_t atom = 0; atom < codec->frames.topology.atoms; atom++)
        codec->movers += codec->moves[atom] = codec->movable[atom] && !(frozen && frozen[atom]);
}

static double *enter_frame(struct erg_codec *codec, const struct erg_minimization *call, size_t frame)
{
    (void)erg__codec_use_box(codec, call->boxes ? call->boxes + 9 * frame : NULL);
    return call->positions + 3 * codec->topology.atoms * frame;
}

static const double *with_sites(struct erg_codec *codec, const double *positions)
{
    const struct erg_cell *cell = codec->periodic ? &codec->cell : NULL;
    return codec->virtual_sites ? erg__virtual_place(codec->virtual_sites, cell, positions) : positions;
}

/* Writing the frame has left its molecules with copies joined up in the codec. The origin is that of the sites that
 * never wrap, as it was there. */
static void write_positions(struct erg_codec *codec, const double *positions, double (*to)[3], double origin[3])
{
    const struct erg_topology *topology = &codec->topology;
    memcpy(to, positions = with_sites(codec, positions), topology->atoms * sizeof *to);
    for (size_t atom = 0; codec->cell.turned && atom < topology->atoms; atom++)
        erg__cell_turn(&codec->cell, positions + 3 * atom, to[atom]);
    for (size_t step = 0; step < topology->steps; step++)
        memcpy(to[topology->walk[step].atom], codec->walked[step], sizeof *to);
    memcpy(origin, codec->located ? (const double[3]){ 0 } : topology->steps ? codec->whole[0] : to[0], sizeof *to);
    for (size_t atom = 0; atom < topology->atoms; atom++)
        for (int k = 0; k < 3; k++)
            to[atom][k] -= origin[k];
}

static void write_cell(const struct erg_minimum_codec *codec, bool wide, struct erg_minimum_rules *rules)
{
    const enum erg_cell_word open = codec->frames.periodic ? ERG_CELL_STEP_WHOLE : ERG_CELL_STEP_X;
    memcpy(&rules->cell, codec->words, ERG_CELL_WORDS * (wide ? sizeof(double) : sizeof(float)));
    rules->span = fmax(wide ? rules->cell.wide[open] * 0x1p64 : rules->cell.narrow[open] * 0x1p32, LEAST_SPAN_NM);
    memcpy(rules->box, codec->frames.cell.vectors, sizeof rules->box);
    for (int k = 0; codec->frames.periodic && k < 3; k++)
        rules->inverse[k] = 1 / rules->box[k][k];
}

bool erg__minimum_write(struct erg_minimum_codec *codec, const struct erg_minimization *call, size_t frame,
                        struct erg_minimum_record *record, uint8_t *flags)
{
    const double *positions = enter_frame(&codec->frames, call, frame), movers = (double)ERG_MAX(codec->movers, 1);
    const bool wide =
        codec->wide || erg__minimum_may_balance(&codec->frames.balance, erg__codec_inverse_volume(&codec->frames));
    const enum erg_fit fit = erg__frame_write_fitting(&codec->frames, positions, wide, codec->words);
    if (fit == ERG_FITS_NOT) {
        call->minima[frame].status = ERG_INVALID;
        return false;
    }
    *flags = (fit == ERG_FITS_WIDE ? ERG_WIDE : 0) | (codec->frames.cell.sheared ? ERG_SHEARED : 0);
    record->rules = (struct erg_minimum_rules){
        .enough = pow(AIMED_SHARE * call->tolerance, 2) * 3 * movers,
        .movers = movers,
        .most_steps = call->most_steps ? call->most_steps : UINT32_MAX,
    };
    write_cell(codec, fit == ERG_FITS_WIDE, &record->rules);
    write_positions(&codec->frames, positions, (double(*)[3])((char *)record + ERG_MINIMUM_POSITIONS_AT),
                    record->rules.origin);
    const size_t atoms = codec->frames.topology.atoms;
    memcpy((char *)record + ERG_MINIMUM_MOVES_AT(atoms), codec->moves, atoms);
    return true;
}

static void move_atoms(struct erg_minimum_codec *codec, double *positions, const double *from, const double *to)
{
    const size_t components = 3 * codec->frames.topology.atoms;
    for (size_t k = 0; k < components; k += 3) {
        double way[3] = { to[k] - from[k], to[k + 1] - from[k + 1], to[k + 2] - from[k + 2] };
        if (codec->frames.cell.turned)
            erg__cell_turn_back(&codec->frames.cell, way);
        for (size_t axis = 0; codec->moves[k / 3] && axis < 3; axis++)
            positions[k + axis] += way[axis];
    }
    if (codec->frames.virtual_sites)
        memcpy(positions, with_sites(&codec->frames, positions), components * sizeof *positions);
}

void erg__minimum_read(struct erg_minimum_codec *codec, const struct erg_minimization *call, size_t frame,
                       const struct erg_minimum_record *record, const double *answer)
{
    const enum erg_status status = (enum erg_status)answer[ERG_MINIMUM_STATUS];
    const double unsound = status == ERG_CLASH ? INFINITY : NAN;
    const double rms = status == ERG_OK ? sqrt(answer[ERG_MINIMUM_SQUARES] / (3 * record->rules.movers)) : unsound;
    call->minima[frame] = (struct erg_minimum){
        .status = status,
        .converged = rms <= call->tolerance,
        .steps = (uint32_t)answer[ERG_MINIMUM_STEPS],
        .energy = status == ERG_OK ? answer[ERG_MINIMUM_ENERGY] : unsound,
        .rms_force = rms,
    };
    if (status == ERG_OK)
        move_atoms(codec, enter_frame(&codec->frames, call, frame),
                   (const double *)((const char *)record + ERG_MINIMUM_POSITIONS_AT), answer + ERG_MINIMUM_WORDS);
}
