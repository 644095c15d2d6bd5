/* The arithmetic of terms/ and ops/ for CUDA, where each thread holds one lane. Included once for each precision. */

#undef K
#define K(value) ((scalar)(value))
#define LANES 1
#define LANE(value, lane) (value)

typedef bool mask;
typedef int64_t integers;

#if ERG_DOUBLES
typedef double scalar;
typedef uint64_t word;

ERG_FN double to_real(word steps)
{
    return (double)(int64_t)steps;
}

ERG_FN double reciprocal(double x)
{
    return 1 / x;
}

ERG_FN double exponential(double x)
{
    return exp(x);
}

ERG_FN double logarithm(double x)
{
    return log(x);
}
#else
typedef float scalar;
typedef uint32_t word;

ERG_FN float to_real(word steps)
{
    return (float)(int32_t)steps;
}

ERG_FN float reciprocal(float x)
{
    return __fdividef(1, x);
}

ERG_FN float exponential(float x)
{
    return __expf(x);
}

ERG_FN float logarithm(float x)
{
    return __logf(x);
}
#endif

typedef scalar real;

#define splat(value) (value)
#define fused(a, b, c) fma(a, b, c)
#define inverse_root(x) rsqrt(x)
#define arc_tangent(y, x) atan2(y, x)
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
