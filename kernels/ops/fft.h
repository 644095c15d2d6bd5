/* The discrete Fourier transform of many lines at once, in a worker's own memory. Lanes take different lines, so any
 * length works: Stockham's passes, first for each prime factor above 7, and then with a butterfly for each up to 8. */

#define LARGEST_BUTTERFLY 8
#define LEAST_LARGE_PRIME 11
#define PAIRS_AT_ONCE 3 /* of a large prime's outputs, which share their loads */

/* Point p of line l lies at p * pitch + l among the real parts, and `part` further among the imaginary ones. */
struct lines {
    uint32_t length, count, pitch, part;
    uint32_t now, spare; /* where the values are in the worker's memory, and where the next pass writes them */
    uint32_t roots;      /* among the reals: exp(-2 pi i k / length) */
    uint32_t rough;      /* as in struct erg_mesh */
};

struct complex_lanes {
    real re, im;
};

/* The most lines of a length that fit at once. */
ERG_FN uint32_t lines_that_fit(const struct erg_job *job, uint32_t length)
{
    return most_lines(job->binding.plan.worker_bytes / (4 * length * (uint32_t)sizeof(scalar)));
}

ERG_FN struct lines lines_along(const struct erg_mesh *mesh, int axis, uint32_t count)
{
    uint32_t pitch = pitch_of(count), part = pitch * mesh->size[axis];
    struct lines lines = { mesh->size[axis], count, pitch, part, 0, 2 * part, mesh->roots[axis], mesh->rough[axis] };
    return lines;
}

/* A CPU's loops are vectorised only where no index can wrap. A device's shared addresses have 32 bits. */
#ifdef __CUDACC__
typedef uint32_t table_index;
#else
typedef size_t table_index;
#endif

ERG_FN scalar *point_of(const struct erg_job *job, const struct lines *lines, table_index point, table_index line)
{
    return (scalar *)worker_memory(job) + (lines->now + point * lines->pitch + line);
}

ERG_FN struct complex_lanes load_point(const struct erg_job *job, const struct lines *lines, table_index point,
                                       table_index line)
{
    const scalar *at = point_of(job, lines, point, line);
    struct complex_lanes value = { load_real(at), load_real(at + lines->part) };
    return value;
}

ERG_FN void store_next(const struct erg_job *job, const struct lines *lines, uint32_t point, uint32_t line, real re,
                       real im)
{
    scalar *at = (scalar *)worker_memory(job) + (lines->spare + point * lines->pitch + line);
    store_real(at, re);
    store_real(at + lines->part, im);
}

ERG_FN struct complex_lanes root_of(const scalar *roots, table_index k)
{
    struct complex_lanes root = { splat(roots[2 * k]), splat(roots[2 * k + 1]) };
    return root;
}

ERG_FN struct complex_lanes times(struct complex_lanes a, struct complex_lanes b)
{
    struct complex_lanes product = { fused(a.re, b.re, -(a.im * b.im)), fused(a.re, b.im, a.im * b.re) };
    return product;
}

ERG_FN void swap_tables(struct lines *lines)
{
    const uint32_t written = lines->spare;
    lines->spare = lines->now;
    lines->now = written;
}

/* Inputs j and radix - j share a cosine and a sine. So do two outputs, which are `even` plus and minus `odd`. */
ERG_FN void add_mirrored(struct complex_lanes *even, struct complex_lanes *odd, struct complex_lanes a,
                         struct complex_lanes b, struct complex_lanes root)
{
    even->re = fused(root.re, a.re + b.re, even->re);
    even->im = fused(root.re, a.im + b.im, even->im);
    odd->re = fused(root.im, b.im - a.im, odd->re);
    odd->im = fused(root.im, a.re - b.re, odd->im);
}

/* `small` has the roots up to radix / 2. */
ERG_FN void butterfly(struct complex_lanes *out, const struct complex_lanes *in, const struct complex_lanes *small,
                      const int radix)
{
    UNROLLED
    for (int k = 0; 2 * k <= radix; k++) {
        struct complex_lanes even = in[0], odd = { K(0), K(0) };
        if (radix % 2 == 0) {
            even.re = k % 2 ? even.re - in[radix / 2].re : even.re + in[radix / 2].re;
            even.im = k % 2 ? even.im - in[radix / 2].im : even.im + in[radix / 2].im;
        }
        UNROLLED
        for (int j = 1; 2 * j < radix; j++) {
            const int power = j * k % radix, folded_power = 2 * power <= radix ? power : radix - power;
            struct complex_lanes root = small[folded_power], unused = odd;
            root.im = power == folded_power ? root.im : -root.im;
            add_mirrored(&even, 2 * power % radix ? &odd : &unused, in[j], in[radix - j], root);
        }
        struct complex_lanes sum = { even.re + odd.re, even.im + odd.im },
                             difference = { even.re - odd.re, even.im - odd.im };
        out[k] = 2 * k % radix ? sum : even;
        if (2 * k % radix)
            out[radix - k] = difference;
    }
}

/* `span` is the product of the factors before this one, and `rest` of this one and those after it. */
ERG_FN void butterfly_pass(const struct erg_job *job, const struct lines *lines, uint32_t span, uint32_t rest,
                           const int radix)
{
    const scalar *roots = reals_of(job) + lines->roots;
    const uint32_t twiddle_step = rest / (uint32_t)radix, stride = twiddle_step * span;
    struct complex_lanes small[LARGEST_BUTTERFLY / 2 + 1];
    UNROLLED
    for (int k = 0; 2 * k <= radix; k++)
        small[k] = root_of(roots, (uint32_t)k * stride);
    EACH_CELL (j, stride, line, lines->count, LANES) {
        const uint32_t k = j - quotient(j, span) * span;
        struct complex_lanes in[LARGEST_BUTTERFLY], out[LARGEST_BUTTERFLY];
        UNROLLED
        for (uint32_t t = 0; t < (uint32_t)radix; t++) {
            in[t] = load_point(job, lines, j + t * stride, line);
            if (t && span > 1)
                in[t] = times(in[t], root_of(roots, t * k * twiddle_step));
        }
        butterfly(out, in, small, radix);
        UNROLLED
        for (uint32_t t = 0; t < (uint32_t)radix; t++)
            store_next(job, lines, (j - k) * (uint32_t)radix + k + t * span, line, out[t].re, out[t].im);
    }
}

/* What a butterfly's pass does as it loads. A first pass needs none. */
ERG_FN void twiddle_in_place(const struct erg_job *job, const struct lines *lines, uint32_t span, uint32_t stride)
{
    EACH_CELL (point, lines->length, line, lines->count, LANES) {
        const uint32_t power =
            quotient(point, stride) * (point - quotient(point, span) * span) * quotient(stride, span);
        const struct complex_lanes value =
            times(load_point(job, lines, point, line), root_of(reals_of(job) + lines->roots, power));
        store_real(point_of(job, lines, point, line), value.re);
        store_real(point_of(job, lines, point, line) + lines->part, value.im);
    }
    worker_sync();
}

/* The sums of butterfly(), for any odd radix. A cell takes a few pairs of outputs, and repeats the last to fill up. */
ERG_FN void prime_pass(const struct erg_job *job, const struct lines *lines, uint32_t span, uint32_t radix)
{
    const scalar *roots = reals_of(job) + lines->roots;
    const uint32_t stride = quotient(lines->length, radix), half = radix / 2;
    if (span > 1)
        twiddle_in_place(job, lines, span, stride);
    EACH_CELL (share, stride * (half / PAIRS_AT_ONCE + 1), line, lines->count, LANES) {
        const uint32_t first = quotient(share, stride) * PAIRS_AT_ONCE, j = share - quotient(share, stride) * stride;
        struct complex_lanes even[PAIRS_AT_ONCE], odd[PAIRS_AT_ONCE];
        uint32_t step[PAIRS_AT_ONCE], power[PAIRS_AT_ONCE];
        UNROLLED
        for (uint32_t n = 0; n < PAIRS_AT_ONCE; n++) {
            even[n] = load_point(job, lines, j, line);
            odd[n].re = odd[n].im = K(0);
            power[n] = step[n] = ERG_MIN(first + n, half) * stride;
        }
        UNROLLED_TWICE
        for (table_index t = 1; t <= half; t++) {
            const struct complex_lanes a = load_point(job, lines, j + t * stride, line),
                                       b = load_point(job, lines, j + (radix - t) * stride, line);
            UNROLLED
            for (uint32_t n = 0; n < PAIRS_AT_ONCE; n++) {
                add_mirrored(&even[n], &odd[n], a, b, root_of(roots, power[n]));
                power[n] = ERG_MIN(power[n] + step[n], power[n] + step[n] - lines->length);
            }
        }
        const uint32_t k = j - quotient(j, span) * span, start = (j - k) * radix + k;
        UNROLLED
        for (uint32_t n = 0; n < PAIRS_AT_ONCE; n++) {
            const uint32_t out = ERG_MIN(first + n, half);
            store_next(job, lines, start + on_ring(radix - out, radix) * span, line, even[n].re - odd[n].re,
                       even[n].im - odd[n].im);
            store_next(job, lines, start + out * span, line, even[n].re + odd[n].re, even[n].im + odd[n].im);
        }
    }
}

/* For a number with no factor under LEAST_LARGE_PRIME. */
ERG_FN uint32_t least_factor(uint32_t number)
{
    for (uint32_t factor = LEAST_LARGE_PRIME; factor * factor <= number; factor += 2)
        if (quotient(number, factor) * factor == number)
            return factor;
    return number;
}

/* The whole worker calls it. Returns where the result is. It is apart so as to cost other lengths no registers. */
ERG_INNER uint32_t after_prime_passes(const struct erg_job *job, struct lines lines)
{
    for (uint32_t span = 1; span < lines.rough;) {
        const uint32_t factor = least_factor(quotient(lines.rough, span));
        worker_sync();
        prime_pass(job, &lines, span, factor);
        swap_tables(&lines);
        span *= factor;
    }
    return lines.now;
}

#define PASS_IF_FACTOR(radix)                                                                                          \
    if (rest % (radix) == 0) {                                                                                         \
        butterfly_pass(job, lines, span, rest, radix);                                                                 \
        return radix;                                                                                                  \
    }

/* Returns the factor that it took. */
ERG_FN uint32_t make_pass(const struct erg_job *job, const struct lines *lines, uint32_t span, uint32_t rest)
{
    PASS_IF_FACTOR(8)
    PASS_IF_FACTOR(7)
    PASS_IF_FACTOR(6)
    PASS_IF_FACTOR(5)
    PASS_IF_FACTOR(4)
    PASS_IF_FACTOR(3)
    butterfly_pass(job, lines, span, rest, 2);
    return 2;
}

/* The same for the passes that follow those. */
ERG_INNER uint32_t after_butterflies(const struct erg_job *job, struct lines lines)
{
    worker_sync();
    for (uint32_t span = lines.rough, rest = quotient(lines.length, span); rest > 1;) {
        const uint32_t factor = make_pass(job, &lines, span, rest);
        swap_tables(&lines);
        span *= factor;
        rest = quotient(rest, factor);
        worker_sync();
    }
    return lines.now;
}

ERG_FN void move_to(struct lines *lines, uint32_t now)
{
    lines->now = now;
    lines->spare = 2 * lines->part - now;
}

ERG_FN void transform(const struct erg_job *job, struct lines *lines)
{
    if (lines->rough > 1)
        move_to(lines, after_prime_passes(job, *lines));
    move_to(lines, after_butterflies(job, *lines));
}
