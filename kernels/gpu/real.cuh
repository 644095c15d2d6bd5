/* The arithmetic of terms/ and ops/ for CUDA, where each thread holds one lane. Included once for each precision. */

#undef K
#define K(value) ((scalar)(value))
#define LANES 1
#define LANE(value, lane) (value)
#define EACH_LANE_WHERE(lane, condition) if (condition)

typedef bool mask;
typedef int64_t integers;

#if ERG_DOUBLES
typedef double scalar;
typedef uint64_t word;
typedef int64_t signed_word;
typedef double2 two_scalars;

ERG_FN double to_real(word steps)
{
    return (double)(int64_t)steps;
}

/* These have no branch, unlike the library's, so several pairs can fill each other's waits. The hardware gives
 * an inverse or its root to 20 bits, and one step of the third order does the rest. At 0 and infinity that step is NaN.
 */
ERG_FN double reciprocal(double x)
{
    double rough;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(rough) : "d"(x));
    const double miss = fma(-x, rough, 1.), refined = fma(fma(miss, miss, miss), rough, rough);
    return isnan(refined) ? rough : refined;
}

ERG_FN double rough_inverse_root(double x)
{
    double rough;
    asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(rough) : "d"(x));
    return rough;
}

ERG_FN double refined_inverse_root(double x, double rough)
{
    const double miss = fma(-x * rough, rough, 1.);
    return fma(fma(0.375, miss, 0.5) * miss, rough, rough);
}

ERG_FN double inverse_root(double x)
{
    const double rough = rough_inverse_root(x), refined = refined_inverse_root(x, rough);
    return isnan(refined) ? rough : refined;
}

/* 0 where it is not wanted. It spares a loop over pairs the test for NaN, so x must be positive and finite. */
ERG_FN double inverse_root_where(bool wanted, double x)
{
    return refined_inverse_root(x, __hiloint2double(wanted ? __double2hiint(rough_inverse_root(x)) : 0, 0));
}

/* To 20 bits, of two that are not negative. */
ERG_FN double roughly_larger(double a, double b)
{
    return __hiloint2double(max(__double2hiint(a), __double2hiint(b)), 0);
}

/* For a product that is not positive. Adding the bias leaves the power of two in the low bits. */
ERG_FN double exponential_of_product(double constant, double x)
{
    const double bias = 0x1.8p52, power = constant * x < -700 ? -700 : constant * x, biased = fma(power, M_LOG2E, bias);
    const double rest = fma(bias - biased, M_LN2, power);
    double sum = 1. / 479001600, term = sum; /* of Taylor's series, from 1 / 12! down */
    UNROLLED
    for (int n = 12; n > 0; n--)
        sum = fma(sum, rest, term *= n);
    return __hiloint2double(__double2hiint(sum) + (__double2loint(biased) << 20), __double2loint(sum));
}

ERG_FN double exponential(double x)
{
    return exp(x);
}

ERG_FN double real_of_bits(word bits)
{
    return __longlong_as_double((long long)bits);
}

ERG_FN double logarithm(double x)
{
    return log(x);
}

ERG_FN word bits_of_real(double x)
{
    return (word)__double_as_longlong(x);
}

ERG_FN double divided(double a, double b)
{
    return a / b;
}

ERG_FN double square_root(double x)
{
    return sqrt(x);
}
#else
typedef float scalar;
typedef uint32_t word;
typedef int32_t signed_word;
typedef float2 two_scalars;

ERG_FN float to_real(word steps)
{
    return (float)(int32_t)steps;
}

ERG_FN float reciprocal(float x)
{
    return __fdividef(1, x);
}

ERG_FN float inverse_root(float x)
{
    return rsqrtf(x);
}

ERG_FN float inverse_root_where(bool wanted, float x)
{
    return wanted ? rsqrtf(x) : 0;
}

ERG_FN float roughly_larger(float a, float b)
{
    return fmaxf(a, b);
}

ERG_FN float exponential(float x)
{
    return __expf(x);
}

ERG_FN float exponential_of_product(float constant, float x)
{
    return exp2f(constant * (float)M_LOG2E * x);
}

ERG_FN float real_of_bits(word bits)
{
    return __uint_as_float(bits);
}

ERG_FN float logarithm(float x)
{
    return __logf(x);
}

ERG_FN word bits_of_real(float x)
{
    return __float_as_uint(x);
}

/* These two have no branch, unlike the library's. One step of Newton's method makes them exact where they can be. */
ERG_FN float divided(float a, float b)
{
    const float inverse = reciprocal(b), rough = a * inverse, refined = fmaf(fmaf(-b, rough, a), inverse, rough);
    return isnan(refined) ? rough : refined;
}

ERG_FN float square_root(float x)
{
    const float inverse = rsqrtf(x), rough = x * inverse;
    return x == 0 || x == INFINITY ? x : fmaf(fmaf(-rough, rough, x), 0.5F * inverse, rough);
}
#endif

typedef scalar real;
typedef word word_lanes;

#define splat(value) (value)
#define fused(a, b, c) fma(a, b, c)
#define arc_tangent(y, x) atan2(y, x)
#define complementary_error(x) erfc(x)
#define LIBRARY(name) name
#define splat_word(value) ((word)(value))
#define whole_part(x) ((word)(uint32_t)(x))
#define load_indices(from) ((word)(uint32_t) * (from))
#define gather_real(array, index) ((array)[(uint32_t)(index)])
#define below(a, b) ((word)(a) < (word)(b))
#define lesser_word(a, b) min((word)(a), (word)(b))
#define word_if(condition, value) ((condition) ? (value) : 0)
#define has_bit(bits, bit) (((bits)&1U << (bit)) != 0)
#define lane_numbers() ((word)thread_rank())
#define gather_words(array, index) ((array)[(uint32_t)(index)])
#define size_of(x) fabs(x)
#define larger(a, b) fmax(a, b)
#define smaller(a, b) fmin(a, b)
#define less(a, b) ((a) < (b))
#define some(condition) (condition)
#define every(condition) (condition)
#define to_integer(x) llrint(x)
#define to_integers(x) llrint(x)
#define load_real(from) (*(from))
#define load_integers(from) ((scalar) * (from))
#define store_real(to, value) (*(to) = (value))
#define add_lines add_words
#define add_at_site(job, to, site, stride, values, count) add_words(job, (to) + (site), stride, values, count)

ERG_FN real either(mask condition, real yes, real no)
{
    return condition ? yes : no;
}

ERG_FN real kept_if(mask condition, real value)
{
    return condition ? value : K(0);
}

ERG_FN scalar total_of(real lanes)
{
    return warp_total(lanes, WARP);
}

struct position {
    word x, y, z;
};

ERG_FN struct position load_positions(const word *from)
{
    return { from[0], from[1], from[2] };
}

ERG_FN struct position gather_positions(const word *positions, const int32_t *sites)
{
    return load_positions(positions + 3 * *sites);
}

/* The lowest bit is the atom's in a window of 64 atoms, or 0: PTX shifts past the width give zero. */
ERG_FN uint32_t window_from(const uint32_t window[2], word atom, uint32_t window_start)
{
    uint32_t low;
    asm("{ .reg .b64 bits; mov.b64 bits, {%1, %2}; shr.b64 bits, bits, %3; cvt.u32.u64 %0, bits; }"
        : "=r"(low)
        : "r"(window[0]), "r"(window[1]), "r"((uint32_t)atom - window_start));
    return low;
}

/* Whether a lane's atom is `allowed` and has no bit in the window. */
ERG_FN mask outside_window(mask allowed, const uint32_t window[2], word atom, uint32_t window_start)
{
    return allowed & !(window_from(window, atom, window_start) & 1);
}

/* Four words that lie together in memory. */
struct alignas(16) quads {
    word part[4];
};

/* A thread loads each of these words where it is used. */
#define FETCH_WORDS(name, array, index) const word *const name = (array), name##_index = (index)
#define FETCHED_WORD(name, k) gather_words((name) + (k), name##_index)
#define FETCH_LINE(name, array, start, offsets)                                                                        \
    const scalar *const name = (array);                                                                                \
    const word *const name##_offsets = (offsets), name##_start = (start)
#define FETCHED_POINT(name, k) gather_real(name, name##_start + name##_offsets[k])

ERG_FN struct quads load_ascending_quads(const word *array, word index)
{
    return ((const struct quads *)array)[(uint32_t)index];
}

ERG_FN struct quads gather_quads(const word *array, const int32_t *indices)
{
    return ((const struct quads *)array)[(uint32_t)*indices];
}

/* The first three of the quad that starts at real `index`. */
ERG_FN struct quads gather_three(const scalar *array, word index)
{
    return *(const struct quads *)(array + (uint32_t)index);
}

ERG_FN void store_quad(void *to, const void *from)
{
    struct quads quad;
    memcpy(&quad, from, sizeof quad);
    *(struct quads *)to = quad;
}

struct two {
    scalar first, second;
};

ERG_FN struct two load_two(const scalar *from)
{
    two_scalars both = *(const two_scalars *)from;
    return { both.x, both.y };
}

ERG_FN void store_two(scalar *to, scalar first, scalar second)
{
    *(two_scalars *)to = { first, second };
}

/* Each exchange halves the parts that a lane still carries, until lane m has only the total of part m. */
#define ONE_OF_EIGHT(totals, m) ((totals)[0])
ERG_FN void totals_of_eight(scalar *totals, real *parts)
{
    UNROLLED
    for (int half = ERG_CLUSTER / 2; half; half /= 2) {
        const bool upper = thread_rank() & half;
        UNROLLED
        for (int m = 0; m < half; m++)
            parts[m] = (upper ? parts[m + half] : parts[m]) +
                       __shfl_xor_sync(WHOLE_WARP, upper ? parts[m] : parts[m + half], half);
    }
    UNROLLED
    for (int distance = ERG_CLUSTER; distance < WARP; distance *= 2)
        parts[0] += __shfl_xor_sync(WHOLE_WARP, parts[0], distance);
    totals[0] = parts[0];
}

/* Adds up each run of lanes that have equal keys, into the lanes that it returns. */
ERG_FN mask fold_runs(word keys, real *values, const int count)
{
    const uint32_t key = (uint32_t)keys, lane = thread_rank();
    const uint32_t ends = threads_where(__shfl_down_sync(WHOLE_WARP, key, 1) != key) | 1U << (WARP - 1);
    const uint32_t ahead = lowest_bit(ends >> lane);
    UNROLLED
    for (uint32_t distance = 1; distance < WARP; distance *= 2) {
        UNROLLED
        for (int k = 0; k < count; k++) {
            const real later = __shfl_down_sync(WHOLE_WARP, values[k], distance);
            values[k] += distance <= ahead ? later : K(0);
        }
    }
    return (ends << 1 | 1) >> lane & 1;
}

/* Rounds each lane's value and adds it to a word of the block's memory. */
ERG_FN void add_rounded(signed_word *array, word index, real value, mask wanted)
{
    if (!wanted)
        return;
#if ERG_DOUBLES
    add_total(array + (uint32_t)index, to_integer(value));
#else
    atomicAdd(array + index, __float2int_rn(value));
#endif
}
