#include "protocol/chain_load.h"

#include "protocol/fixed.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The most that a narrow word may span. Its step is then 1.5e-8 nm, which a change of energy can afford. */
#define NARROW_SPAN_NM 64.0
/* Words that must not wrap stay this near the middle of their range, so that no difference of two does ... */
#define WALL 0.25
#define LOADED_WITHIN 0.1875    /* ... and they start with room to move. */
#define ORIGIN_GRAIN_NM 0x1p-10 /* A float holds its multiples exactly. */

static void find_whole_moves(struct erg_chain_loader *loader, const struct erg_model *model)
{
    const struct erg_topology *topology = &loader->codec.topology;
    const int32_t *of_atom = loader->molecules.of_atom;
    for (size_t step = 0; step < topology->steps; step++)
        loader->moves_whole[of_atom[topology->walk[step].atom]] = true;
    for (size_t force = 0; force < model->custom_count; force++) {
        const struct erg_custom *given = &model->customs[force].given;
        for (size_t set = 0; given->kind == ERG_CUSTOM_CENTROID_BOND && set < given->set_count; set++)
            for (size_t k = 0; k < given->sets[set].count; k++)
                loader->moves_whole[of_atom[given->sets[set].atoms[k]]] = true;
    }
}

int erg__chain_loader_init(struct erg_chain_loader *loader, const struct erg_model *model)
{
    *loader = (struct erg_chain_loader){ 0 };
    int error = erg__codec_init(&loader->codec, model);
    if (error) {
        loader->codec = (struct erg_codec){ 0 };
        return error;
    }
    error = erg__molecules_init(&loader->molecules, model);
    if (!error && (!(loader->positions = calloc(model->atoms, 3 * sizeof(double))) ||
                   !(loader->moves_whole = calloc(loader->molecules.count, sizeof(bool)))))
        error = ERG_NO_MEMORY();
    if (error)
        erg__chain_loader_fini(loader);
    else
        find_whole_moves(loader, model);
    return error;
}

void erg__chain_loader_fini(struct erg_chain_loader *loader)
{
    erg__codec_fini(&loader->codec);
    erg__molecules_fini(&loader->molecules);
    free(loader->moves_whole);
    free(loader->positions);
    *loader = (struct erg_chain_loader){ 0 };
}

size_t erg__chain_bytes(const struct erg_chain_loader *loader)
{
    return ERG_CHAIN_MOVERS_AT(loader->codec.topology.atoms, loader->codec.topology.sites);
}

static void *words_of(void *record, size_t site, bool wide)
{
    return erg__frame_site((char *)record + ERG_CHAIN_FRAME_AT, site, wide);
}

static uint8_t *bits_of(const struct erg_chain_loader *loader, void *record)
{
    return (uint8_t *)record + ERG_CHAIN_BITS_AT(loader->codec.topology.sites);
}

static bool is_present(const struct erg_chain_loader *loader, const struct erg_state *state, size_t atom)
{
    return !state->present || state->present[loader->molecules.of_atom[atom]];
}

/* Gives a frame with its sites placed, and every absent atom on top of a present one. */
static const double *tidy_frame(struct erg_chain_loader *loader, const struct erg_state *state)
{
    const struct erg_codec *codec = &loader->codec;
    const size_t atoms = codec->topology.atoms;
    const double *from = state->positions;
    if (codec->virtual_sites)
        from = erg__virtual_place(codec->virtual_sites, codec->periodic ? &codec->cell : NULL, from);
    size_t first = 0;
    while (first < atoms && !is_present(loader, state, first))
        first++;
    const double origin[3] = { 0 }, *stand_in = first < atoms ? from + 3 * first : origin;
    for (size_t atom = 0; atom < atoms; atom++)
        memcpy(loader->positions + 3 * atom, is_present(loader, state, atom) ? from + 3 * atom : stand_in,
               sizeof origin);
    return loader->positions;
}

/* For valid positions that must not wrap. */
static void choose_range(struct erg_mapping *mapping, const double *positions, size_t count, bool from_zero)
{
    for (size_t axis = 0; axis < 3; axis++) {
        double low = positions[axis], high = low;
        for (size_t k = axis; k < 3 * count; k += 3) {
            low = ERG_MIN(low, positions[k]);
            high = ERG_MAX(high, positions[k]);
        }
        mapping->origin[axis] = from_zero ? 0 : ORIGIN_GRAIN_NM * rint((low + high) / 2 / ORIGIN_GRAIN_NM);
        while ((from_zero ? fmax(high, -low) : (high - low) / 2) > LOADED_WITHIN * mapping->span)
            mapping->span *= 2;
    }
    mapping->wide |= mapping->span > NARROW_SPAN_NM;
}

static bool write_open(struct erg_mapping *mapping, char *frame, const double *positions, const struct erg_codec *codec)
{
    const size_t atoms = codec->topology.atoms;
    if (isinf(erg__reach(positions, atoms)))
        return false;
    choose_range(mapping, positions, atoms, codec->located);
    erg__frame_write_open(frame, mapping->wide, positions, atoms, mapping->origin, mapping->span);
    return true;
}

static bool write_wrapped(struct erg_mapping *mapping, char *frame, const double *positions, struct erg_codec *codec)
{
    if (!mapping->wide && erg__frame_write(codec, positions, false, frame) == ERG_FITS_NARROW)
        return true;
    mapping->wide = true;
    return erg__frame_write(codec, positions, true, frame) != ERG_FITS_NOT;
}

/* The copies' range holds the box, and so any step that a sweep may take. */
static bool write_periodic(struct erg_mapping *mapping, char *frame, const double *positions, struct erg_codec *codec)
{
    const size_t copies = codec->topology.sites - codec->topology.atoms;
    mapping->cell = codec->cell;
    for (size_t k = 0; k < 3; k++)
        while (codec->cell.vectors[k][k] > mapping->span)
            mapping->span *= 2;
    mapping->wide |= mapping->span > NARROW_SPAN_NM;
    const bool valid = write_wrapped(mapping, frame, positions, codec), was_wide = mapping->wide;
    if (!valid || !copies)
        return valid;
    choose_range(mapping, *codec->whole, copies, codec->located);
    if (mapping->wide != was_wide)
        (void)write_wrapped(mapping, frame, positions, codec);
    erg__frame_write_copies(codec, frame, mapping->wide, mapping->origin, mapping->span);
    return true;
}

/* Spreads absent atoms evenly, by the multiples of three irrational numbers, so that they crowd no cell of a search. */
static void scatter(void *record, size_t site, const struct erg_mapping *mapping)
{
    static const uint64_t STEPS[3] = { 0xd1b54a32d192ed03, 0xabc98388fb8fac03, 0x8cb92ba72f3d8dd7 };
    for (size_t axis = 0; axis < 3; axis++) {
        int64_t word = (int64_t)((site + 1) * STEPS[axis]) / (mapping->periodic ? 1 : 4);
        if (mapping->wide)
            ((int64_t *)words_of(record, site, true))[axis] = word;
        else
            ((uint32_t *)words_of(record, site, false))[axis] = (uint32_t)((uint64_t)word >> 32);
    }
}

/* True if every atom is present. */
static bool write_bits(const struct erg_chain_loader *loader, const struct erg_state *state, void *record,
                       const struct erg_mapping *mapping)
{
    const struct erg_topology *topology = &loader->codec.topology;
    uint8_t *bits = bits_of(loader, record);
    bool all = true;
    for (size_t atom = 0; atom < topology->atoms; atom++) {
        if (is_present(loader, state, atom)) {
            bits[atom / 8] |= 1U << atom % 8;
            continue;
        }
        all = false;
        scatter(record, atom, mapping);
    }
    return all;
}

int erg__chain_load(struct erg_chain_loader *loader, const struct erg_state *state, bool wide, void *record,
                    struct erg_mapping *mapping)
{
    struct erg_codec *codec = &loader->codec;
    int error = erg__codec_use_box(codec, state->box);
    if (error)
        return error;
    const double *positions = tidy_frame(loader, state);
    char *frame = (char *)record + ERG_CHAIN_FRAME_AT;
    *mapping = (struct erg_mapping){
        .wide = wide || erg__frame_is_far(codec, positions),
        .periodic = codec->periodic,
        .span = NARROW_SPAN_NM,
    };
    memset(record, 0, erg__chain_bytes(loader));
    if (codec->periodic ? !write_periodic(mapping, frame, positions, codec)
                        : !write_open(mapping, frame, positions, codec))
        return ERG_INVALID;
    struct erg_chain_record *head = record;
    head->wishes = ERG_LOADS;
    head->all_present = write_bits(loader, state, record, mapping);
    return ERG_OK;
}

void erg__chain_amend(const struct erg_chain_loader *loader, void *record, bool wide, const void *entries, size_t count)
{
    const size_t word_bytes = sizeof(uint32_t) << wide;
    uint8_t *bits = bits_of(loader, record);
    for (size_t k = 0; k < count; k++) {
        uint64_t last = wide ? ((const uint64_t *)entries)[4 * k + 3] : ((const uint32_t *)entries)[4 * k + 3];
        size_t atom = last % ERG_ABSENT_AFTER;
        memcpy(words_of(record, atom, wide), (const char *)entries + 4 * k * word_bytes, 3 * word_bytes);
        bits[atom / 8] = (uint8_t)((bits[atom / 8] & ~(1U << atom % 8)) | (unsigned)(last == atom) << atom % 8);
        ((struct erg_chain_record *)record)->all_present &= last == atom;
    }
}

uint8_t erg__mapping_flags(const struct erg_mapping *mapping)
{
    return (mapping->wide ? ERG_WIDE : 0) | (mapping->cell.sheared ? ERG_SHEARED : 0);
}

double erg__mapping_inverse_volume(const struct erg_mapping *mapping)
{
    return mapping->periodic ? 1 / erg__cell_volume(&mapping->cell) : 0;
}

double erg__mapping_longest_side(const struct erg_mapping *mapping)
{
    return mapping->periodic ? erg__cell_longest_side(&mapping->cell) : mapping->span;
}

bool erg__mapping_words(const struct erg_mapping *mapping, const double position[3], void *words)
{
    if (mapping->periodic)
        return erg__fix_mapped(words, mapping->wide, position, 1, mapping->cell.fractions) || mapping->wide;
    for (size_t axis = 0; axis < 3; axis++)
        if (!(fabs(position[axis] - mapping->origin[axis]) < WALL * mapping->span))
            return false;
    const double scale = 1 / mapping->span;
    return erg__fix_scaled(words, mapping->wide, position, 1, mapping->origin, (const double[]){ scale, scale, scale });
}

static void find_position(const struct erg_mapping *mapping, bool wraps, const double fractions[3], double position[3])
{
    const double(*vectors)[3] = mapping->cell.vectors;
    double place[3];
    for (size_t k = 0; k < 3; k++)
        place[k] = wraps ? fractions[0] * vectors[0][k] + fractions[1] * vectors[1][k] + fractions[2] * vectors[2][k]
                         : mapping->origin[k] + fractions[k] * mapping->span;
    if (mapping->cell.turned)
        erg__cell_turn_back(&mapping->cell, place);
    memcpy(position, place, sizeof place);
}

void erg__mapping_position(const struct erg_mapping *mapping, const double fractions[3], double position[3])
{
    find_position(mapping, mapping->periodic, fractions, position);
}

void erg__mapping_copy(const struct erg_mapping *mapping, const double fractions[3], double position[3])
{
    find_position(mapping, false, fractions, position);
}
