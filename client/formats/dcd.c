/* DCD, in angstroms: Fortran records, each with its length before and after it, in the writer's byte order.
 * The header's count of frames is often stale, so the file's length decides. */
#include "client/formats/binary.h"
#include "client/formats/unit_cell.h"
#include "protocol/vectorised.h"

#include <inttypes.h>
#include <math.h>

#define SIGNATURE "CORD"
#define LAST_VERSION_WITH_ANGLES 25 /* NAMD, VMD and OpenMM all claim to be CHARMM 24 */

/* The words of the first record. */
enum { FIXED_ATOMS = 9, HAS_CELL = 11, HAS_FOURTH_AXIS, HAS_CHARGES, VERSION = 20, HEADER_WORDS };

struct dcd {
    bool big_endian, has_cell;
    size_t marker_bytes;
    uint32_t version;  /* of CHARMM; 0 for X-PLOR */
    size_t free_atoms; /* after the first frame, only these are stored */
    size_t extra_records;
    /* In the scratch space, in the file's byte order. */
    uint32_t *axes[3];    /* [atoms] floats */
    uint32_t *free_index; /* [free_atoms], from 1 */
    uint32_t *free_axis;  /* [free_atoms] floats */
};

/* Returns 4 or 8, or 0 for another format. */
static size_t marker_bytes(const char *head, size_t bytes)
{
    for (size_t marker = 4; marker <= 8 && bytes >= marker + 4; marker += 4)
        if (memcmp(head + marker, SIGNATURE, 4) == 0 && memchr(head, 0, marker))
            return marker;
    return 0;
}

static bool recognises(const struct erg_head *head)
{
    return marker_bytes(head->text, head->bytes);
}

static uint64_t marker_value(const struct dcd *dcd, const void *marker)
{
    return dcd->marker_bytes == 4 ? erg__load32(marker, dcd->big_endian) : erg__load64(marker, dcd->big_endian);
}

static int check_marker(const struct dcd *dcd, const void *marker, uint64_t bytes)
{
    if (marker_value(dcd, marker) == bytes)
        return 0;
    return ERG_FAIL(ERG_E_FILE, "the DCD data is corrupt: a record has %" PRIu64 " bytes where %" PRIu64 " are due",
                    marker_value(dcd, marker), bytes);
}

/* Reads a record whose first marker is already read. `buffer` may be NULL. */
static int finish_record(struct erg_reader *reader, uint64_t marker, void *buffer, uint64_t bytes)
{
    const struct dcd *dcd = reader->state;
    int err = 0;
    if ((err = check_marker(dcd, &marker, bytes)) || (err = erg__input_take(&reader->lines.input, buffer, bytes)) ||
        (err = erg__input_take(&reader->lines.input, &marker, dcd->marker_bytes)))
        return err;
    return check_marker(dcd, &marker, bytes);
}

static int read_record(struct erg_reader *reader, void *buffer, uint64_t bytes)
{
    const struct dcd *dcd = reader->state;
    uint64_t marker = 0;
    int err = erg__input_take(&reader->lines.input, &marker, dcd->marker_bytes);
    return err ? err : finish_record(reader, marker, buffer, bytes);
}

static int skip_record(struct erg_reader *reader)
{
    const struct dcd *dcd = reader->state;
    uint64_t marker = 0;
    int err = erg__input_take(&reader->lines.input, &marker, dcd->marker_bytes);
    return err ? err : finish_record(reader, marker, NULL, marker_value(dcd, &marker));
}

static int read_free_atoms(struct erg_reader *reader, struct dcd *dcd, size_t fixed)
{
    if (fixed > reader->atoms)
        return ERG_FAIL(ERG_E_FILE, "the DCD data is corrupt: it has more fixed atoms than atoms");
    dcd->free_atoms = reader->atoms - fixed;
    int err = fixed ? read_record(reader, dcd->free_index, 4 * dcd->free_atoms) : 0;
    for (size_t i = 0; fixed && !err && i < dcd->free_atoms; i++)
        if (erg__load32(&dcd->free_index[i], dcd->big_endian) - 1 >= reader->atoms)
            err = ERG_FAIL(ERG_E_FILE, "the DCD data is corrupt: its list of free atoms names one that does not exist");
    return err;
}

static int read_header(struct erg_reader *reader)
{
    struct dcd *dcd = reader->state;
    const struct erg_input *input = &reader->lines.input;
    dcd->marker_bytes = marker_bytes(input->head + input->offset, input->head_bytes - input->offset);
    dcd->big_endian = input->head[input->offset] == 0;
    uint32_t words[HEADER_WORDS], atoms = 0, *scratch = (uint32_t *)reader->scratch;
    int err = 0;
    if ((err = read_record(reader, words, sizeof words)) || (err = skip_record(reader)) ||
        (err = read_record(reader, &atoms, sizeof atoms)) ||
        (err = erg__reader_check_count(reader, (int32_t)erg__load32(&atoms, dcd->big_endian))))
        return err;
    dcd->version = erg__load32(&words[VERSION], dcd->big_endian);
    dcd->has_cell = dcd->version && words[HAS_CELL]; /* X-PLOR has half of its time step there. */
    dcd->extra_records = dcd->version ? (words[HAS_FOURTH_AXIS] != 0) + (words[HAS_CHARGES] != 0) : 0;
    for (size_t axis = 0; axis < 3; axis++)
        dcd->axes[axis] = scratch + axis * reader->atoms;
    dcd->free_index = scratch + 3 * reader->atoms;
    dcd->free_axis = scratch + 4 * reader->atoms;
    return read_free_atoms(reader, dcd, erg__load32(&words[FIXED_ATOMS], dcd->big_endian));
}

static bool all_within(const double values[3], double low, double high)
{
    return fmin(values[0], fmin(values[1], values[2])) >= low && fmax(values[0], fmax(values[1], values[2])) <= high;
}

/* The six numbers are the lower triangle of a matrix. Its diagonal holds lengths and the rest cosines or degrees,
 * except that later versions of CHARMM store the box vectors, turned so that they make a symmetric matrix. */
static int make_box(double box[9], const struct dcd *dcd, const uint64_t cell[6])
{
    static const int triangle[9] = { 0, 1, 3, 1, 2, 4, 3, 4, 5 };
    double matrix[9];
    for (int i = 0; i < 9; i++)
        matrix[i] = erg__load_double(&cell[triangle[i]], dcd->big_endian);
    double lengths[3] = { matrix[0], matrix[4], matrix[8] }, angles[3] = { matrix[5], matrix[2], matrix[1] };
    bool cosines = all_within(angles, -1, 1);
    if (dcd->version > LAST_VERSION_WITH_ANGLES ? !all_within(angles, 45, 135)
                                                : !cosines && !all_within(angles, 0, INFINITY)) {
        for (int i = 0; i < 9; i++)
            box[i] = matrix[i] / ERG_ANGSTROMS_PER_NM;
        return 0;
    }
    for (int k = 0; cosines && k < 3; k++)
        angles[k] = 90 - asin(angles[k]) * 180 / M_PI;
    return erg__box_from_cell(box, lengths, ERG_ANGSTROMS_PER_NM, angles);
}

/* Fixed atoms keep their places from the first frame, which is therefore read even when it is skipped. */
static int read_axis(struct erg_reader *reader, uint64_t marker, uint32_t *axis, bool wanted)
{
    const struct dcd *dcd = reader->state;
    if (reader->frame == 0 || dcd->free_atoms == reader->atoms)
        return finish_record(reader, marker, wanted || reader->frame == 0 ? axis : NULL, 4 * reader->atoms);
    int err = finish_record(reader, marker, dcd->free_axis, 4 * dcd->free_atoms);
    for (size_t i = 0; !err && i < dcd->free_atoms; i++)
        axis[erg__load32(&dcd->free_index[i], dcd->big_endian) - 1] = dcd->free_axis[i];
    return err;
}

static inline void interleave(double *restrict positions, size_t atoms, const uint32_t *restrict x,
                              const uint32_t *restrict y, const uint32_t *restrict z, bool big_endian)
{
    for (size_t atom = 0; atom < atoms; atom++) {
        positions[3 * atom] = erg__load_float(&x[atom], big_endian) * (1 / ERG_ANGSTROMS_PER_NM);
        positions[3 * atom + 1] = erg__load_float(&y[atom], big_endian) * (1 / ERG_ANGSTROMS_PER_NM);
        positions[3 * atom + 2] = erg__load_float(&z[atom], big_endian) * (1 / ERG_ANGSTROMS_PER_NM);
    }
}

/* Only the usual byte order is vectorised. */
VECTORISED static void interleave_all(double *restrict positions, size_t atoms, const uint32_t *restrict x,
                                      const uint32_t *restrict y, const uint32_t *restrict z, bool big_endian)
{
    const size_t done = big_endian ? 0 : ERG_WHOLE_VECTORS(atoms);
    interleave(positions, ERG_WHOLE_VECTORS(done), x, y, z, false);
    interleave(positions + 3 * done, atoms - done, x + done, y + done, z + done, big_endian);
}

static int read_frame(struct erg_reader *reader, double *positions, double box[9])
{
    const struct dcd *dcd = reader->state;
    uint64_t marker = 0, cell[6];
    int result = erg__input_take_next(&reader->lines.input, &marker, dcd->marker_bytes);
    if (result <= 0)
        return result;
    int err = dcd->has_cell ? finish_record(reader, marker, cell, sizeof cell) : 0;
    if (!err && dcd->has_cell && box)
        err = make_box(box, dcd, cell);
    for (size_t axis = 0; axis < 3 && !err; axis++) {
        if (axis > 0 || dcd->has_cell)
            err = erg__input_take(&reader->lines.input, &marker, dcd->marker_bytes);
        if (!err)
            err = read_axis(reader, marker, dcd->axes[axis], positions);
    }
    for (size_t i = 0; i < dcd->extra_records && !err; i++)
        err = skip_record(reader);
    if (err)
        return err;
    if (positions)
        interleave_all(positions, reader->atoms, dcd->axes[0], dcd->axes[1], dcd->axes[2], dcd->big_endian);
    return 1;
}

const struct erg_format erg__dcd_format = {
    .recognises = recognises,
    .read_header = read_header,
    .read_frame = read_frame,
    .state_bytes = sizeof(struct dcd),
};
