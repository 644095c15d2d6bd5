#include "protocol/frame.h"

#include "protocol/fixed.h"
#include "protocol/lane.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The most that a narrow word may span. Its step is then 6e-8 nm, which bond forces can just afford. */
#define NARROW_MAX_SPAN_NM 256.0
/* Separations reach twice as far as positions do, and have a sign. */
#define SPAN_IN_REACHES 4

int erg__codec_init(struct erg_codec *codec, const struct erg_model *model)
{
    bool pairs = model->tables[ERG_NONBONDED].count || model->tables[ERG_GB].count;
    *codec = (struct erg_codec){
        .periodic = erg__model_is_periodic(model),
        .cutoff = pairs ? model->settings[ERG_CUTOFF] : 0,
    };
    memcpy(codec->model_box, model->box, sizeof model->box);
    int error = erg__topology_init(&codec->topology, model);
    if (error || !codec->topology.steps)
        return error;
    codec->walked = calloc(codec->topology.steps, sizeof *codec->walked);
    codec->whole = calloc(codec->topology.sites - model->atoms, sizeof *codec->whole);
    if (codec->walked && codec->whole)
        return 0;
    erg__codec_fini(codec);
    return ERG_NO_MEMORY();
}

void erg__codec_fini(struct erg_codec *codec)
{
    erg__topology_fini(&codec->topology);
    free(codec->walked);
    free(codec->whole);
}

static bool same_box(const double a[9], const double b[9])
{
    bool same = true;
    for (int k = 0; k < 9; k++)
        same &= a[k] == b[k];
    return same;
}

int erg__codec_use_box(struct erg_codec *codec, const double *box)
{
    if (!box)
        box = codec->model_box;
    if (!codec->periodic || (codec->has_cell && same_box(box, codec->box)))
        return 0;
    if (same_box(box, (const double[9]){ 0 }))
        return ERG_FAIL(ERG_E_BOX, "the model is periodic, and there is no box: give one");
    int error = erg__cell_init(&codec->cell, box, codec->cutoff);
    if (error)
        return error;
    memcpy(codec->box, box, sizeof codec->box);
    codec->has_cell = true;
    return 0;
}

/* Joins each molecule up along its bonds, from where its first atom was given. */
static void make_whole(struct erg_codec *codec, const double (*positions)[3])
{
    const struct erg_topology *topology = &codec->topology;
    for (size_t step = 0; step < topology->steps; step++) {
        int32_t atom = topology->walk[step].atom, from = topology->walk[step].from;
        double *place = codec->walked[step];
        if (from < 0) {
            erg__cell_turn(&codec->cell, positions[atom], place);
        } else {
            const double *a = positions[atom], *b = positions[topology->walk[from].atom];
            erg__cell_nearest(&codec->cell, (double[]){ a[0] - b[0], a[1] - b[1], a[2] - b[2] }, place);
            for (int k = 0; k < 3; k++)
                place[k] += codec->walked[from][k];
        }
        if (topology->copy_site[atom])
            memcpy(codec->whole[(size_t)topology->copy_site[atom] - topology->atoms], place, sizeof *codec->whole);
    }
}

static bool cell_fits_narrow(const struct erg_cell *cell, const double *first, double reach)
{
    bool fits = true;
    for (int v = 0; v < 3; v++) {
        double fraction = 0;
        for (int k = 0; k < 3; k++)
            fraction += (fabs(first[k]) + reach) * fabs(cell->fractions[k][v]);
        fits &= cell->vectors[v][v] <= NARROW_MAX_SPAN_NM && fraction < ERG_NARROW_MAX_FRACTION;
    }
    return fits;
}

enum erg_fit erg__frame_survey(struct erg_codec *codec, const double *positions)
{
    const struct erg_topology *topology = &codec->topology;
    codec->reach = erg__reach(positions, topology->atoms);
    if (isinf(codec->reach))
        return ERG_FITS_NOT;
    bool narrow = codec->periodic ? cell_fits_narrow(&codec->cell, positions, codec->reach)
                                  : SPAN_IN_REACHES * codec->reach <= NARROW_MAX_SPAN_NM;
    if (topology->steps) {
        make_whole(codec, (const double(*)[3])positions);
        codec->whole_reach = erg__reach(*codec->whole, topology->sites - topology->atoms);
        if (isinf(codec->whole_reach))
            return ERG_FITS_NOT;
        narrow &= SPAN_IN_REACHES * codec->whole_reach <= NARROW_MAX_SPAN_NM;
    }
    return narrow ? ERG_FITS_NARROW : ERG_FITS_WIDE;
}

static void write_sites(void *frame, size_t first_site, const double *positions, size_t count,
                        const struct erg_fixed_map *map, bool wide)
{
    size_t word = ERG_CELL_WORDS + 3 * first_site;
    if (wide)
        erg__fix_wide((uint64_t *)frame + word, positions, count, map);
    else
        erg__fix_narrow((uint32_t *)frame + word, positions, count, map);
}

/* Writes sites that never wrap, and returns the nanometres that a word then spans. */
static double write_open(void *frame, size_t first_site, const double *positions, size_t count, double reach, bool wide)
{
    double span = SPAN_IN_REACHES * reach, scale = 1 / span;
    struct erg_fixed_map map = {
        .origin = { positions[0], positions[1], positions[2] },
        .matrix = { { scale }, { 0, scale }, { 0, 0, scale } },
        .diagonal = true,
    };
    write_sites(frame, first_site, positions, count, &map, wide);
    return span;
}

static void describe_cell(double words[ERG_CELL_WORDS], const double (*vectors)[3], double step)
{
    for (int k = 0; k < 3; k++)
        words[ERG_CELL_STEP_X + k] = step * vectors[k][k];
    words[ERG_CELL_Z_TO_Y] = vectors[2][1] / vectors[1][1];
    words[ERG_CELL_Y_TO_X] = vectors[1][0] / vectors[0][0];
    words[ERG_CELL_Z_TO_X] = vectors[2][0] / vectors[0][0] - words[ERG_CELL_Z_TO_Y] * words[ERG_CELL_Y_TO_X];
    words[ERG_CELL_INVERSE_VOLUME] = 1 / (vectors[0][0] * vectors[1][1] * vectors[2][2]);
}

void erg__frame_write(const struct erg_codec *codec, const double *positions, bool wide, void *to)
{
    size_t atoms = codec->topology.atoms, copies = codec->topology.sites - atoms;
    double words[ERG_CELL_WORDS] = { 0 }, step = wide ? 0x1p-64 : 0x1p-32;
    if (codec->periodic) {
        struct erg_fixed_map map = { .diagonal = !codec->cell.sheared && !codec->cell.turned };
        memcpy(map.matrix, codec->cell.fractions, sizeof map.matrix);
        write_sites(to, 0, positions, atoms, &map, wide);
        describe_cell(words, codec->cell.vectors, step);
    } else {
        double span = write_open(to, 0, positions, atoms, codec->reach, wide);
        words[ERG_CELL_STEP_X] = words[ERG_CELL_STEP_Y] = words[ERG_CELL_STEP_Z] = step * span;
    }
    if (copies)
        words[ERG_CELL_STEP_WHOLE] = step * write_open(to, atoms, *codec->whole, copies, codec->whole_reach, wide);
    if (wide)
        memcpy(to, words, sizeof words);
    else
        for (int k = 0; k < ERG_CELL_WORDS; k++)
            ((float *)to)[k] = (float)words[k];
}

void erg__frame_read_forces(const struct erg_codec *codec, const void *from, bool wide, double *forces)
{
    const struct erg_topology *topology = &codec->topology;
    if (wide)
        memcpy(forces, from, 3 * topology->atoms * sizeof *forces);
    else
        erg__widen(forces, from, 3 * topology->atoms);
    for (size_t step = 0; step < topology->steps; step++) {
        size_t atom = (size_t)topology->walk[step].atom, site = (size_t)topology->copy_site[atom];
        for (size_t k = 0; site && k < 3; k++)
            forces[3 * atom + k] += wide ? ((const double *)from)[3 * site + k] : ((const float *)from)[3 * site + k];
    }
    for (size_t atom = 0; codec->cell.turned && atom < topology->atoms; atom++)
        erg__cell_turn_back(&codec->cell, forces + 3 * atom);
}
