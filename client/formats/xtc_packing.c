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

#define MIN_STEP_BITS 9
#define MAX_JOINT_RADIX 0xFFFFFF /* on a larger grid, an anchor's x, y and z are stored apart */
#define RUN_BITS 5
#define MAX_FAST_BITS 56 /* what one unaligned load always holds */

typedef unsigned __int128 uint128;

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

/* How a number splits into three digits. x is whatever is left above y and z. */
struct code {
    unsigned bits;
    uint32_t y_radix, z_radix;
    uint64_t y_inverse, z_inverse; /* 2^64 / radix, rounded up; 0 where multiplying by it would not divide exactly */
};

struct grid {
    struct code joint;
    unsigned bits_apart[3]; /* all 0 where `joint` applies */
};

struct point {
    int64_t x, y, z;
};

static unsigned bit_length(uint128 number)
{
    uint64_t high = (uint64_t)(number >> 64);
    return high ? 128 - __builtin_clzll(high) : 64 - __builtin_clzll((uint64_t)number);
}

static inline struct code make_code(unsigned bits, uint32_t y_radix, uint32_t z_radix)
{
    struct code code = { .bits = bits, .y_radix = y_radix, .z_radix = z_radix };
    if (bits <= MAX_FAST_BITS && y_radix > 1 && z_radix > 1 && bits + bit_length(y_radix | z_radix) <= 64) {
        code.y_inverse = UINT64_MAX / y_radix + 1;
        code.z_inverse = UINT64_MAX / z_radix + 1;
    }
    return code;
}

/* The next bits, at the top of the word. */
static inline uint64_t peek(const struct stream *stream)
{
    return erg__load64(stream->bytes + stream->bit / 8, true) << stream->bit % 8;
}

static inline uint64_t take_bits(struct stream *stream, unsigned count)
{
    uint64_t bits = peek(stream) >> (64 - count);
    stream->bit += count;
    return bits;
}

/* Whole bytes from the lowest up, and then the highest one to eight bits. */
static inline uint64_t take_number(struct stream *stream, unsigned bits)
{
    unsigned low_bits = (bits - 1) & ~7U;
    uint64_t word = peek(stream);
    stream->bit += bits;
    return (__builtin_bswap64(word) & ((UINT64_C(1) << low_bits) - 1)) | word << low_bits >> (64 - (bits - low_bits))
                                                                                                 << low_bits;
}

static struct point split_wide(struct stream stream, const struct code *code)
{
    uint128 number = take_number(&stream, ERG_MIN(code->bits, MAX_FAST_BITS));
    if (code->bits > MAX_FAST_BITS)
        number |= (uint128)take_number(&stream, code->bits - MAX_FAST_BITS) << MAX_FAST_BITS;
    uint128 upper = number / code->z_radix;
    return (struct point){ (uint32_t)(upper / code->y_radix), (uint32_t)(upper % code->y_radix),
                           (uint32_t)(number % code->z_radix) };
}

static inline struct point take_digits(struct stream *stream, const struct code *code)
{
    if (!code->z_inverse) {
        struct point point = split_wide(*stream, code);
        stream->bit += code->bits;
        return point;
    }
    uint64_t number = take_number(stream, code->bits);
    uint64_t upper = (uint64_t)((uint128)number * code->z_inverse >> 64);
    uint64_t x = (uint64_t)((uint128)upper * code->y_inverse >> 64);
    return (struct point){ (int64_t)x, (int64_t)(upper - x * code->y_radix),
                           (int64_t)(number - upper * code->z_radix) };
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
    if ((sizes[0] | sizes[1] | sizes[2]) <= MAX_JOINT_RADIX)
        grid->joint = make_code(bit_length((uint128)sizes[0] * sizes[1] * sizes[2]), sizes[1], sizes[2]);
    else
        for (int axis = 0; axis < 3; axis++)
            grid->bits_apart[axis] = bit_length(sizes[axis]);
    return true;
}

static inline struct point take_anchor(struct stream *stream, const struct grid *grid, const int32_t lowest[3])
{
    struct point point;
    if (grid->joint.bits) {
        point = take_digits(stream, &grid->joint);
    } else {
        point.x = (int64_t)take_bits(stream, grid->bits_apart[0]);
        point.y = (int64_t)take_bits(stream, grid->bits_apart[1]);
        point.z = (int64_t)take_bits(stream, grid->bits_apart[2]);
    }
    return (struct point){ point.x + lowest[0], point.y + lowest[1], point.z + lowest[2] };
}

static inline struct point take_step(struct stream *stream, const struct code *code, struct point from)
{
    struct point step = take_digits(stream, code);
    int64_t middle = code->z_radix / 2;
    return (struct point){ from.x + step.x - middle, from.y + step.y - middle, from.z + step.z - middle };
}

static inline void put(double position[3], struct point point, double spacing)
{
    position[0] = (double)point.x * spacing;
    position[1] = (double)point.y * spacing;
    position[2] = (double)point.z * spacing;
}

/* Each code is made when it is first used, since that takes divisions. Returns NULL if there is no such code. */
static inline const struct code *find_step_code(struct code codes[], int64_t step_bits)
{
    uint64_t index = (uint64_t)(step_bits - MIN_STEP_BITS);
    if (index >= ERG_COUNT(step_radices))
        return NULL;
    if (!codes[index].bits)
        codes[index] = make_code((unsigned)step_bits, step_radices[index], step_radices[index]);
    return &codes[index];
}

static bool unpack(double *positions, size_t atoms, const struct erg_xtc_packing *packing, const struct grid *grid)
{
    struct code step_codes[ERG_COUNT(step_radices)] = { 0 };
    struct stream stream = { .bytes = packing->bytes };
    double spacing = 1 / packing->precision;
    int64_t step_bits = packing->step_bits;
    for (size_t atom = 0, steps = 0; atom < atoms; atom += steps + 1) {
        struct point point = take_anchor(&stream, grid, packing->lowest);
        int change = 0;
        if (take_bits(&stream, 1)) {
            unsigned run = (unsigned)take_bits(&stream, RUN_BITS);
            steps = run / 3;
            change = (int)(run % 3) - 1;
        }
        const struct code *code = find_step_code(step_codes, step_bits);
        if (atom + steps >= atoms || (steps && !code))
            return false;
        put(&positions[3 * (atom + (steps > 0))], point, spacing);
        for (size_t step = 0; step < steps; step++) {
            point = take_step(&stream, code, point);
            put(&positions[3 * (atom + step + (step > 0))], point, spacing);
        }
        step_bits += change;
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
