/* GROMACS's TRR, in nm. Each frame's header gives the size in bytes of every block that may follow it. */
#include "client/formats/binary.h"

#define MAGIC 1993
#define LABEL "GMX_trn_file"

/* The words of a header. The time and lambda, as reals, come next. */
enum word {
    MAGIC_WORD,
    LABEL_START = 3,
    BOX_BYTES = 8,
    VIRIAL_BYTES,
    PRESSURE_BYTES,
    POSITION_BYTES = 13,
    VELOCITY_BYTES,
    FORCE_BYTES,
    ATOMS,
    HEADER_WORDS = 19
};

struct frame {
    uint32_t words[HEADER_WORDS];
    size_t real_bytes;
};

static bool is_header(const void *words)
{
    return erg__xdr_int(words, MAGIC_WORD) == MAGIC &&
           memcmp((const char *)words + 4 * LABEL_START, LABEL, strlen(LABEL)) == 0;
}

static bool recognises(const struct erg_head *head)
{
    return head->bytes >= 4 && erg__xdr_int(head->text, MAGIC_WORD) == MAGIC;
}

static size_t block_bytes(const struct frame *frame, enum word block)
{
    return (uint32_t)erg__xdr_int(frame->words, block);
}

/* Only the sizes of the blocks say whether the reals are floats or doubles. */
static int find_precision(struct frame *frame, size_t atoms)
{
    static const enum word blocks[] = { BOX_BYTES,      VIRIAL_BYTES,   PRESSURE_BYTES,
                                        POSITION_BYTES, VELOCITY_BYTES, FORCE_BYTES };
    bool consistent = true;
    frame->real_bytes = 0;
    for (size_t i = 0; i < ERG_COUNT(blocks); i++) {
        size_t bytes = block_bytes(frame, blocks[i]), reals = blocks[i] < POSITION_BYTES ? 9 : 3 * atoms;
        if (!frame->real_bytes)
            frame->real_bytes = bytes / reals;
        consistent &= bytes == 0 || bytes == reals * frame->real_bytes;
    }
    if (consistent && (frame->real_bytes == sizeof(float) || frame->real_bytes == sizeof(double)))
        return 0;
    return ERG_FAIL(ERG_E_FILE, "the TRR data is corrupt: its blocks' sizes fit neither floats nor doubles");
}

static int read_blocks(struct erg_reader *reader, struct frame *frame, double *positions, double box[9])
{
    struct erg_input *input = &reader->lines.input;
    if (!is_header(frame->words))
        return ERG_FAIL(ERG_E_FILE, "the TRR data is corrupt: no frame starts where one should");
    int err = 0;
    if ((err = erg__reader_check_count(reader, erg__xdr_int(frame->words, ATOMS))) ||
        (err = find_precision(frame, reader->atoms)))
        return err;
    size_t real = frame->real_bytes, coordinates = block_bytes(frame, POSITION_BYTES) / real;
    if ((err = erg__input_take(input, NULL, 2 * real)) ||
        (err = erg__take_xdr_reals(reader, coordinates ? box : NULL, block_bytes(frame, BOX_BYTES) / real, real, 1)) ||
        (err = erg__input_take(input, NULL, block_bytes(frame, VIRIAL_BYTES) + block_bytes(frame, PRESSURE_BYTES))) ||
        (err = erg__take_xdr_reals(reader, positions, coordinates, real, 1)))
        return err;
    return erg__input_take(input, NULL, block_bytes(frame, VELOCITY_BYTES) + block_bytes(frame, FORCE_BYTES));
}

/* Velocities and forces may be saved more often than positions. Steps without positions are not frames. */
static int read_frame(struct erg_reader *reader, double *positions, double box[9])
{
    struct frame frame;
    do {
        int result = erg__input_take_next(&reader->lines.input, frame.words, sizeof frame.words);
        if (result <= 0 || (result = read_blocks(reader, &frame, positions, box)))
            return result;
    } while (block_bytes(&frame, POSITION_BYTES) == 0);
    return 1;
}

const struct erg_format erg__trr_format = { .recognises = recognises, .read_frame = read_frame };
