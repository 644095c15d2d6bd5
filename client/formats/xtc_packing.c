/* Positions are points of a grid, in a stream of bits that holds groups of atoms. A group is:
 *
 *   an anchor      a point, counted from the grid's lowest corner
 *   a flag         if set, five more bits: 3 * (steps in a group from now on) + (1 + the coming change in step_bits)
 *   the steps      each leads from the point before it to another atom, and takes step_bits
 *
 * The atom of the first step comes before its anchor in the frame, which suits water. A point or a step is one number
 * with three digits in mixed radix, stored from its lowest byte up. */
#include "client/formats/xtc_packing.h"

#include "client/formats/binary.h"
#include "protocol/vectorised.h"

#define MIN_STEP_BITS 9
#define MAX_JOINT_RADIX 0xFFFFFF /* on a larger grid, an anchor's x, y and z are stored apart */
#define RUN_BITS 5
#define MAX_LOADED_BITS 56     /* what one unaligned load always holds */
#define MAX_FAST_BITS 48       /* for which a product in doubles is nearer its quotient than half of 1 / divisor */
#define ROUNDING_BIAS 0x1.8p52 /* Adding it rounds a smaller number to a whole one. */
#define HOT static inline __attribute__((always_inline))

typedef unsigned __int128 uint128;
typedef double point __attribute__((vector_size(32))); /* x, y and z, which are whole numbers, and a spare */

/* For each step_bits from MIN_STEP_BITS: about 2^(step_bits / 3). The format fixes them, irregular ones included. */
static const uint32_t step_radices[] = {
    8,       10,      12,      16,      20,      25,      32,       40,       50,       64,      80,
    101,     128,     161,     203,     256,     322,     406,      512,      645,      812,     1024,
    1290,    1625,    2048,    2580,    3250,    4096,    5060,     6501,     8192,     10321,   13003,
    16384,   20642,   26007,   32768,   41285,   52015,   65536,    82570,    104031,   131072,  165140,
    208063,  262144,  330280,  416127,  524287,  660561,  832255,   1048576,  1321122,  1664510, 2097152,
    2642245, 3329021, 4194304, 5284491, 6658042, 8388607, 10568983, 13316085, 16777216,
};

struct stream {
    const unsigned char *bytes;
    uint64_t bit;
};

/* A number has whole bytes from the lowest up, and then the highest one to eight bits. */
struct width {
    unsigned bits, high_turn; /* the second, how far to the left the high bits must be rotated */
    uint64_t low_mask, high_mask;
};

/* How a number splits into three digits, each of which has an offset. x is whatever is left above y and z. */
struct code {
    point centres, inverses; /* of each digit's place value: half of one less, and the reciprocal */
    point radices, offsets;
    struct width width; /* only its `bits` if they are above MAX_FAST_BITS */
};

struct grid {
    struct code joint;
    unsigned bits_apart[3]; /* all 0 where `joint` applies */
};

static unsigned bit_length(uint128 number)
{
    uint64_t high = (uint64_t)(number >> 64);
    return high ? 128 - __builtin_clzll(high) : 64 - __builtin_clzll((uint64_t)number);
}

static struct width make_width(unsigned bits)
{
    const unsigned low_bits = (bits - 1) & ~7U;
    return (struct width){ .bits = bits,
                           .high_turn = (low_bits + bits) % 64,
                           .low_mask = (UINT64_C(1) << low_bits) - 1,
                           .high_mask = ((UINT64_C(1) << (bits - low_bits)) - 1) << (64 - bits) };
}

static void make_code(struct code *code, unsigned bits, double y_radix, double z_radix, const int32_t offsets[3])
{
    const point places = { y_radix * z_radix, z_radix, 1, 1 };
    *code = (struct code){ .centres = (places - 1) / 2,
                           .inverses = 1 / places,
                           .radices = { 0, y_radix, z_radix, 0 },
                           .offsets = { offsets[0], offsets[1], offsets[2], 0 },
                           .width = bits <= MAX_FAST_BITS ? make_width(bits) : (struct width){ .bits = bits } };
}

/* The next bits, at the top of the word. */
HOT uint64_t peek(const struct stream *stream)
{
    return erg__load64(stream->bytes + stream->bit / 8, true) << stream->bit % 8;
}

HOT uint64_t take_bits(struct stream *stream, unsigned count)
{
    uint64_t bits = peek(stream) >> (64 - count);
    stream->bit += count;
    return bits;
}

HOT uint64_t take_number(struct stream *stream, const struct width *width)
{
    const uint64_t word = peek(stream), high = word & width->high_mask;
    stream->bit += width->bits;
    return (__builtin_bswap64(word) & width->low_mask) | (high << width->high_turn | high >> (-width->high_turn & 63));
}

static void split_wide(double digits[3], struct stream stream, const struct code *code)
{
    const unsigned bits = code->width.bits;
    struct width width = make_width(ERG_MIN(bits, MAX_LOADED_BITS));
    uint128 number = take_number(&stream, &width);
    if (bits > MAX_LOADED_BITS) {
        width = make_width(bits - MAX_LOADED_BITS);
        number |= (uint128)take_number(&stream, &width) << MAX_LOADED_BITS;
    }
    const uint32_t y_radix = (uint32_t)code->radices[1], z_radix = (uint32_t)code->radices[2];
    const uint128 upper = number / z_radix;
    digits[0] = (uint32_t)(upper / y_radix);
    digits[1] = (uint32_t)(upper % y_radix);
    digits[2] = (uint32_t)(number % z_radix);
}

/* The three divisions are one product, whose rounding to the nearest is rounding down once it is centred. */
HOT void add_digits(point *sum, struct stream *stream, const struct code *code)
{
    if (code->width.bits > MAX_FAST_BITS) {
        double digits[3];
        split_wide(digits, *stream, code);
        stream->bit += code->width.bits;
        *sum += (point){ digits[0], digits[1], digits[2], 0 } + code->offsets;
        return;
    }
    const double number = (double)(int64_t)take_number(stream, &code->width);
    const point above = (number - code->centres) * code->inverses + ROUNDING_BIAS - ROUNDING_BIAS;
    *sum += above + code->offsets - (point){ above[0], above[0], above[1], above[1] } * code->radices;
}

static bool make_grid(struct grid *grid, const struct erg_xtc_packing *packing)
{
    int64_t sizes[3];
    for (int axis = 0; axis < 3; axis++) {
        sizes[axis] = (int64_t)packing->highest[axis] - packing->lowest[axis] + 1;
        if (sizes[axis] < 1 || sizes[axis] > UINT32_MAX)
            return false;
    }
    *grid = (struct grid){ 0 };
    const bool joint = (sizes[0] | sizes[1] | sizes[2]) <= MAX_JOINT_RADIX;
    if (joint)
        make_code(&grid->joint, bit_length((uint128)sizes[0] * sizes[1] * sizes[2]), (double)sizes[1], (double)sizes[2],
                  packing->lowest);
    for (int axis = 0; !joint && axis < 3; axis++)
        grid->bits_apart[axis] = bit_length(sizes[axis]);
    return true;
}

HOT void take_anchor(point *anchor, struct stream *stream, const struct grid *grid, const int32_t lowest[3])
{
    if (grid->joint.width.bits) {
        *anchor = (point){ 0 };
        add_digits(anchor, stream, &grid->joint);
        return;
    }
    double apart[3];
    for (int axis = 0; axis < 3; axis++)
        apart[axis] = (double)((int64_t)take_bits(stream, grid->bits_apart[axis]) + lowest[axis]);
    *anchor = (point){ apart[0], apart[1], apart[2], 0 };
}

HOT void put(double position[3], const point *from, double spacing)
{
    const point scaled = *from * spacing;
    for (int axis = 0; axis < 3; axis++)
        position[axis] = scaled[axis];
}

/* Each code is made when it is first used, since that takes divisions. Returns NULL if there is no such code. */
HOT const struct code *find_step_code(struct code codes[], uint64_t *made, int64_t step_bits)
{
    uint64_t index = (uint64_t)(step_bits - MIN_STEP_BITS);
    if (index >= ERG_COUNT(step_radices))
        return NULL;
    if (!(*made >> index & 1)) {
        const int32_t radix = (int32_t)step_radices[index], back = -(radix / 2);
        make_code(&codes[index], (unsigned)step_bits, radix, radix, (int32_t[]){ back, back, back });
        *made |= UINT64_C(1) << index;
    }
    return &codes[index];
}

VECTORISED static bool unpack(double *positions, size_t atoms, const struct erg_xtc_packing *packing,
                              const struct grid *grid)
{
    struct code step_codes[ERG_COUNT(step_radices)];
    _Static_assert(ERG_COUNT(step_codes) <= 64, "a word has a bit for each");
    uint64_t codes_made = 0;
    struct stream stream = { .bytes = packing->bytes };
    const double spacing = 1 / packing->precision, *const end = positions + 3 * atoms;
    int64_t step_bits = packing->step_bits;
    const struct code *code = find_step_code(step_codes, &codes_made, step_bits);
    for (size_t steps = 0; positions < end; positions += 3 * (steps + 1)) {
        point at;
        take_anchor(&at, &stream, grid, packing->lowest);
        int change = 0;
        if (take_bits(&stream, 1)) {
            unsigned run = (unsigned)take_bits(&stream, RUN_BITS);
            steps = run / 3;
            change = (int)(run % 3) - 1;
        }
        if (3 * steps >= (size_t)(end - positions) || (steps && !code))
            return false;
        put(steps ? positions + 3 : positions, &at, spacing);
        for (size_t step = 0; step < steps; step++) {
            add_digits(&at, &stream, code);
            put(step ? positions + 3 * (step + 1) : positions, &at, spacing);
        }
        if (change)
            code = find_step_code(step_codes, &codes_made, step_bits += change);
        if (stream.bit > 8 * packing->size)
            return false;
    }
    return ERG_CEIL_DIV(stream.bit, 8) + 4 > packing->size; /* Damage seldom leaves the length as it was. */
}

int erg__xtc_unpack(double *positions, size_t atoms, const struct erg_xtc_packing *packing)
{
    struct grid grid;
    if (make_grid(&grid, packing) && unpack(positions, atoms, packing, &grid))
        return 0;
    return ERG_FAIL(ERG_E_FILE, "the XTC data is corrupt: the packed positions do not make %zu atoms", atoms);
}
