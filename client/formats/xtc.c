/* GROMACS's XTC, in nm: the framing. xtc_packing.c decodes the positions. */
#include "client/formats/binary.h"
#include "client/formats/xtc_packing.h"

#include <math.h>

#define MAGIC 1995
#define LONG_MAGIC 2023 /* the count of packed bytes has 64 bits */
#define MAX_UNPACKED_ATOMS 9

enum { MAGIC_WORD, ATOMS, BOX = 4, ATOMS_AGAIN = 13, HEADER_WORDS };
enum { PRECISION, LOWEST, HIGHEST = 4, STEP_BITS = 7, BYTES, PACKING_WORDS };

_Static_assert(ERG_XTC_MAX_BYTES_AN_ATOM <= ERG_SCRATCH_AN_ATOM && ERG_XTC_OVERRUN + 4 <= ERG_SCRATCH_SPARE,
               "a packed frame must fit the scratch space");

static bool has_magic(const void *words)
{
    return erg__xdr_int(words, MAGIC_WORD) == MAGIC || erg__xdr_int(words, MAGIC_WORD) == LONG_MAGIC;
}

static bool recognises(const struct erg_head *head)
{
    return head->bytes >= 4 && has_magic(head->text);
}

static int read_packed(struct erg_reader *reader, double *positions, bool long_count)
{
    struct erg_input *input = &reader->lines.input;
    uint32_t words[PACKING_WORDS + 1];
    int err = erg__input_take(input, words, sizeof *words * (PACKING_WORDS + long_count));
    if (err)
        return err;
    struct erg_xtc_packing packing = {
        .precision = erg__load_float(&words[PRECISION], true),
        .step_bits = erg__xdr_int(words, STEP_BITS),
        .bytes = reader->scratch,
        .size = long_count ? erg__load64(&words[BYTES], true) : erg__load32(&words[BYTES], true),
    };
    for (size_t axis = 0; axis < 3; axis++) {
        packing.lowest[axis] = erg__xdr_int(words, LOWEST + axis);
        packing.highest[axis] = erg__xdr_int(words, HIGHEST + axis);
    }
    if (packing.size > reader->atoms * ERG_XTC_MAX_BYTES_AN_ATOM || !isnormal(packing.precision) ||
        packing.precision < 0)
        return ERG_FAIL(ERG_E_FILE, "the XTC data is corrupt: the frame's size or precision is impossible");
    err = erg__input_take(input, positions ? reader->scratch : NULL, ERG_ROUND_UP(packing.size, 4));
    return err || !positions ? err : erg__xtc_unpack(positions, reader->atoms, &packing);
}

static int read_frame(struct erg_reader *reader, double *positions, double box[9])
{
    uint32_t words[HEADER_WORDS];
    int result = erg__input_take_next(&reader->lines.input, words, sizeof words);
    if (result <= 0)
        return result;
    if (!has_magic(words) || words[ATOMS] != words[ATOMS_AGAIN])
        return ERG_FAIL(ERG_E_FILE, "the XTC data is corrupt: no frame starts where one should");
    int err = erg__reader_check_count(reader, erg__xdr_int(words, ATOMS));
    if (err)
        return err;
    for (int i = 0; box && i < 9; i++)
        box[i] = erg__load_float(&words[BOX + i], true);
    if (reader->atoms <= MAX_UNPACKED_ATOMS)
        err = erg__take_xdr_reals(reader, positions, 3 * reader->atoms, sizeof(float), 1);
    else
        err = read_packed(reader, positions, erg__xdr_int(words, MAGIC_WORD) == LONG_MAGIC);
    return err ? err : 1;
}

const struct erg_format erg__xtc_format = { .recognises = recognises, .read_frame = read_frame };
