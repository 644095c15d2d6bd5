#include "protocol/frame.h"

#include "protocol/compiled.h"
#include "protocol/fixed.h"
#include "protocol/lane.h"
#include "protocol/lane_copy.h"
#include "protocol/model_rules.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NEAR_NM 8.0 /* A float holds such a coordinate to 2.4e-7 nm. */

/* With no `located` it only counts. One member stands for a centroid. */
static size_t list_located(int32_t *located, const struct erg_model *model)
{
    size_t count = 0;
    for (size_t k = 0; k < model->custom_count; k++) {
        const struct erg_custom *given = &model->customs[k].given;
        const size_t points = model->customs[k].compiled->reads_coordinates ? given->rows * given->width : 0;
        for (size_t point = 0; located && point < points; point++)
            located[count + point] = given->kind == ERG_CUSTOM_CENTROID_BOND ? given->sets[given->atoms[point]].atoms[0]
                                                                             : given->atoms[point];
        count += points;
    }
    return count;
}

static int find_located(struct erg_codec *codec, const struct erg_model *model)
{
    const size_t count = list_located(NULL, model);
    if (!count)
        return 0;
    if (!(codec->located = calloc(count, sizeof *codec->located)))
        return ERG_NO_MEMORY();
    codec->located_count = list_located(codec->located, model);
    return 0;
}

int erg__codec_init(struct erg_codec *codec, const struct erg_model *model)
{
    *codec = (struct erg_codec){
        .periodic = erg__model_is_periodic(model),
        .cutoff = erg__model_reach(model),
    };
    memcpy(codec->model_box, model->box, sizeof model->box);
    int error = erg__topology_init(&codec->topology, model);
    if (!error)
        error = erg__virtual_create(&codec->virtual_sites, model);
    if (!error)
        error = find_located(codec, model);
    if (!error)
        error = erg__balance_init(&codec->balance, model);
    if (!error && codec->topology.steps) {
        codec->walked = calloc(codec->topology.steps, sizeof *codec->walked);
        codec->whole = calloc(codec->topology.sites - model->atoms, sizeof *codec->whole);
        codec->copy_forces = calloc(codec->topology.sites - model->atoms, sizeof *codec->whole);
        error = codec->walked && codec->whole && codec->copy_forces ? 0 : ERG_NO_MEMORY();
    }
    if (error)
        erg__codec_fini(codec);
    return error;
}

void erg__codec_fini(struct erg_codec *codec)
{
    erg__topology_fini(&codec->topology);
    erg__virtual_free(codec->virtual_sites);
    erg__balance_fini(&codec->balance);
    free(codec->located);
    free(codec->walked);
    free(codec->whole);
    free(codec->copy_forces);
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
    struct erg_cell cell;
    int error = erg__cell_init(&cell, box, codec->cutoff);
    if (error)
        return error;
    if (cell.turned && codec->located)
        return ERG_FAIL(ERG_E_BOX,
                        "a custom force reads coordinates, so the box needs a along x and b in the xy plane");
    codec->cell = cell;
    memcpy(codec->box, box, sizeof codec->box);
    codec->has_cell = true;
    return 0;
}

int erg__codec_check_boxes(struct erg_codec *codec, size_t frames, const double *boxes)
{
    for (size_t frame = 0; frame < frames; frame++) {
        int error = erg__codec_use_box(codec, boxes ? boxes + 9 * frame : NULL);
        if (error)
            return frames > 1 ? ERG_FAIL(error, "frame %zu: %s", frame, erg__message()) : error;
    }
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

void *erg__frame_site(void *frame, size_t site, bool wide)
{
    return (char *)frame + ((ERG_CELL_WORDS + 3 * site) * sizeof(float) << wide);
}

static enum erg_fit as_asked(bool wide)
{
    return wide ? ERG_FITS_WIDE : ERG_FITS_NARROW;
}

/* A power of two that no coordinate is past, for valid positions within `reach` of the first. */
static double reach_from_zero(const double *first, double reach)
{
    return exp2(ceil(log2(reach + fmax(fabs(first[0]), fmax(fabs(first[1]), fabs(first[2]))))));
}

/* Writes sites that never wrap, and gives the nanometres that a word then spans. */
static enum erg_fit write_open(void *words, const double *positions, size_t count, bool from_zero, bool wide,
                               double *span)
{
    static const double ZERO[3];
    const double reach = erg__reach(positions, count);
    if (isinf(reach))
        return ERG_FITS_NOT;
    *span = ERG_SPAN_IN_REACHES * (from_zero ? reach_from_zero(positions, reach) : reach);
    if (!wide && *span > ERG_NARROW_MAX_SPAN_NM)
        return ERG_FITS_WIDE;
    double scale = 1 / *span;
    (void)erg__fix_scaled(words, wide, positions, count, from_zero ? ZERO : positions,
                          (const double[]){ scale, scale, scale });
    return as_asked(wide);
}

/* Most frames are read only once: whatever lies within so many lengths of a box this small is valid. */
static enum erg_fit write_periodic(void *words, const double *positions, size_t count, const struct erg_cell *cell,
                                   bool wide)
{
    const double(*matrix)[4] = cell->fractions;
    const bool near = cell->sheared || cell->turned
                          ? erg__fix_mapped(words, wide, positions, count, matrix)
                          : erg__fix_scaled(words, wide, positions, count, (const double[3]){ 0 },
                                            (const double[]){ matrix[0][0], matrix[1][1], matrix[2][2] });
    if (near && cell->extent * ERG_NARROW_MAX_FRACTION <= ERG_MAX_COORDINATE)
        return as_asked(wide);
    return isinf(erg__reach(positions, count)) ? ERG_FITS_NOT : ERG_FITS_WIDE;
}

static void write_real(void *frame, enum erg_cell_word word, double value, bool wide)
{
    if (wide)
        ((double *)frame)[word] = value;
    else
        ((float *)frame)[word] = (float)value;
}

static void write_cell(void *frame, const struct erg_cell *cell, double step, bool wide)
{
    const double(*vectors)[3] = cell->vectors;
    double z_to_y = vectors[2][1] / vectors[1][1], y_to_x = vectors[1][0] / vectors[0][0];
    /* A rounded side stretches every pair alike, at the cost of the virial. So each makes up for those before it. */
    double stretch = 1;
    for (int k = 0; k < 3; k++) {
        const double side = vectors[k][k], rounded = wide ? side : (float)(side / stretch);
        write_real(frame, ERG_CELL_STEP_X + k, step * rounded, wide);
        stretch *= rounded / side;
    }
    write_real(frame, ERG_CELL_Z_TO_Y, z_to_y, wide);
    write_real(frame, ERG_CELL_Y_TO_X, y_to_x, wide);
    write_real(frame, ERG_CELL_Z_TO_X, vectors[2][0] / vectors[0][0] - z_to_y * y_to_x, wide);
    write_real(frame, ERG_CELL_INVERSE_VOLUME, 1 / erg__cell_volume(cell), wide);
}

/* The stated accuracy widens with the atoms, so a large model may fill its own room. */
bool erg__frame_is_far(const struct erg_codec *codec, const double *positions)
{
    double furthest = 0;
    for (size_t k = 0; k < 3 * codec->located_count; k++)
        furthest = ERG_MAX(furthest, fabs(positions[3 * (size_t)codec->located[k / 3] + k % 3]));
    return furthest > NEAR_NM && furthest * furthest * furthest > (double)codec->topology.atoms;
}

void erg__frame_write_open(void *to, bool wide, const double *positions, size_t atoms, const double origin[3],
                           double span)
{
    memset(to, 0, ERG_CELL_WORDS * sizeof(float) << wide);
    for (int k = 0; k < 3; k++)
        write_real(to, ERG_CELL_STEP_X + k, (wide ? 0x1p-64 : 0x1p-32) * span, wide);
    (void)erg__fix_scaled(erg__frame_site(to, 0, wide), wide, positions, atoms, origin,
                          (const double[]){ 1 / span, 1 / span, 1 / span });
}

void erg__frame_write_copies(const struct erg_codec *codec, void *to, bool wide, const double origin[3], double span)
{
    const size_t atoms = codec->topology.atoms;
    write_real(to, ERG_CELL_STEP_WHOLE, (wide ? 0x1p-64 : 0x1p-32) * span, wide);
    (void)erg__fix_scaled(erg__frame_site(to, atoms, wide), wide, *codec->whole, codec->topology.sites - atoms, origin,
                          (const double[]){ 1 / span, 1 / span, 1 / span });
}

enum erg_fit erg__frame_write(struct erg_codec *codec, const double *positions, bool wide, void *to)
{
    size_t atoms = codec->topology.atoms, copies = codec->topology.sites - atoms;
    double step = wide ? 0x1p-64 : 0x1p-32, span = 0;
    if (codec->virtual_sites)
        positions = erg__virtual_place(codec->virtual_sites, codec->periodic ? &codec->cell : NULL, positions);
    if (wide)
        memset(to, 0, ERG_CELL_WORDS * sizeof(double));
    else
        memset(to, 0, ERG_CELL_WORDS * sizeof(float));
    if (codec->located && !wide && erg__frame_is_far(codec, positions))
        return isinf(erg__reach(positions, atoms)) ? ERG_FITS_NOT : ERG_FITS_WIDE;
    if (!codec->periodic) {
        enum erg_fit fit = write_open(erg__frame_site(to, 0, wide), positions, atoms, codec->located, wide, &span);
        for (int k = 0; k < 3; k++)
            write_real(to, ERG_CELL_STEP_X + k, step * span, wide);
        return fit;
    }
    write_cell(to, &codec->cell, step, wide);
    enum erg_fit fit = write_periodic(erg__frame_site(to, 0, wide), positions, atoms, &codec->cell, wide);
    if (!copies || fit != as_asked(wide))
        return fit;
    make_whole(codec, (const double(*)[3])positions);
    fit = write_open(erg__frame_site(to, atoms, wide), *codec->whole, copies, codec->located, wide, &span);
    write_real(to, ERG_CELL_STEP_WHOLE, step * span, wide);
    return fit;
}

enum erg_fit erg__frame_write_fitting(struct erg_codec *codec, const double *positions, bool wide, void *to)
{
    const enum erg_fit fit = erg__frame_write(codec, positions, wide, to);
    return fit == ERG_FITS_WIDE && !wide ? erg__frame_write(codec, positions, true, to) : fit;
}

size_t erg__frame_write_many(const struct erg_codec *codec, const double *positions, size_t frames, void *to,
                             size_t stride)
{
    const bool simple = !codec->periodic && !codec->virtual_sites && !codec->located;
    return simple ? erg__fix_open_frames(to, stride, positions, codec->topology.atoms, frames) : 0;
}

bool erg__frame_take_forces(struct erg_codec *codec, void *from, bool wide, double *forces, struct erg_taken *taken)
{
    const struct erg_topology *topology = &codec->topology;
    size_t atoms = topology->atoms, copies = topology->sites - atoms;
    void *of_copies = (char *)from + (3 * atoms * sizeof(float) << wide);
    if (!erg__take_reals(forces, from, wide, 3 * atoms, &taken->atoms) ||
        (copies && !erg__take_reals(codec->copy_forces, of_copies, wide, 3 * copies, &taken->copies)))
        return false;
    for (size_t step = 0; step < topology->steps; step++) {
        size_t atom = (size_t)topology->walk[step].atom, site = (size_t)topology->copy_site[atom];
        for (size_t k = 0; site && k < 3; k++)
            forces[3 * atom + k] += codec->copy_forces[3 * (site - atoms) + k];
    }
    return true;
}

/* Each pass turns the rows and transposes. */
static void turn_tensor_back(const struct erg_cell *cell, double tensor[9])
{
    for (int pass = 0; pass < 2; pass++) {
        double rows[3][3];
        memcpy(rows, tensor, sizeof rows);
        for (int i = 0; i < 3; i++) {
            erg__cell_turn_back(cell, rows[i]);
            for (int j = 0; j < 3; j++)
                tensor[3 * j + i] = rows[i][j];
        }
    }
}

void erg__frame_finish_forces(const struct erg_codec *codec, const double *positions, double *forces, double virial[9])
{
    for (size_t atom = 0; codec->cell.turned && atom < codec->topology.atoms; atom++)
        erg__cell_turn_back(&codec->cell, forces + 3 * atom);
    if (virial && codec->cell.turned)
        turn_tensor_back(&codec->cell, virial);
    if (codec->virtual_sites)
        erg__virtual_pass_forces(codec->virtual_sites, codec->periodic ? &codec->cell : NULL, positions, forces,
                                 virial);
    for (int i = 0; virial && i < 3; i++) /* Those two keep it symmetric only to rounding. */
        for (int j = 0; j < i; j++)
            virial[3 * i + j] = virial[3 * j + i] = (virial[3 * i + j] + virial[3 * j + i]) / 2;
}
