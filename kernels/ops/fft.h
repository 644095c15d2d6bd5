/* The discrete Fourier transform of many lines at once, in a worker's own memory. Lanes take different lines, so any
 * length works: Stockham's passes, with a butterfly for each factor up to 8 and a plain sum for what is left. */

#define LARGEST_BUTTERFLY 8

/* Point p of line l lies at p * pitch + l among the real parts, and `part` further among the imaginary ones. */
struct lines {
    uint32_t length, count, pitch, part;
    uint32_t now, spare; /* where the values are in the worker's memory, and where the next pass writes them */
    uint32_t roots;      /* among the reals: exp(-2 pi i k / length) */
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
    struct lines lines = { mesh->size[axis], count, pitch, part, 0, 2 * part, mesh->roots[axis] };
    return lines;
}

ERG_FN scalar *point_of(const struct erg_job *job, const struct lines *lines, uint32_t point, uint32_t line)
{
    return (scalar *)worker_memory(job) + (lines->now + point * lines->pitch + line);
}

ERG_FN struct complex_lanes load_point(const struct erg_job *job, const struct lines *lines, uint32_t point,
                                       uint32_t line)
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

ERG_FN struct complex_lanes root_of(const scalar *roots, uint32_t k)
{
    struct complex_lanes root = { splat(roots[2 * k]), splat(roots[2 * k + 1]) };
    return root;
}

ERG_FN struct complex_lanes times(struct complex_lanes a, struct complex_lanes b)
{
    struct complex_lanes product = { fused(a.re, b.re, -(a.im * b.im)), fused(a.re, b.im, a.im * b.re) };
    return product;
}

/* Inputs j and radix - j share a cosine and a sine, and so do the outputs. `small` has the roots up to radix / 2. */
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
            real cosine = small[folded_power].re,
                 sine = power == folded_power ? small[folded_power].im : -small[folded_power].im;
            even.re = fused(cosine, in[j].re + in[radix - j].re, even.re);
            even.im = fused(cosine, in[j].im + in[radix - j].im, even.im);
            if (2 * power % radix) {
                odd.re = fused(-sine, in[j].im - in[radix - j].im, odd.re);
                odd.im = fused(sine, in[j].re - in[radix - j].re, odd.im);
            }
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

/* The last pass, where the length has a factor with no butterfly. */
ERG_FN void plain_pass(const struct erg_job *job, const struct lines *lines, uint32_t span, uint32_t rest)
{
    EACH_CELL (point, lines->length, line, lines->count, LANES) {
        const uint32_t k = point - quotient(point, span) * span;
        real re = K(0), im = K(0);
        for (uint32_t t = 0, power = 0; t < rest; t++, power = on_ring(power + point, lines->length)) {
            struct complex_lanes term =
                times(load_point(job, lines, k + t * span, line), root_of(reals_of(job) + lines->roots, power));
            re = re + term.re;
            im = im + term.im;
        }
        store_next(job, lines, point, line, re, im);
    }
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
    PASS_IF_FACTOR(2)
    plain_pass(job, lines, span, rest);
    return rest;
}

/* The whole worker calls it. Returns where the result is. */
ERG_APART uint32_t transformed(const struct erg_job *job, struct lines lines)
{
    worker_sync();
    for (uint32_t span = 1, rest = lines.length; rest > 1;) {
        uint32_t factor = make_pass(job, &lines, span, rest), written = lines.spare;
        lines.spare = lines.now;
        lines.now = written;
        span *= factor;
        rest = quotient(rest, factor);
        worker_sync();
    }
    return lines.now;
}

ERG_FN void transform(const struct erg_job *job, struct lines *lines)
{
    lines->now = transformed(job, *lines);
    lines->spare = 2 * lines->part - lines->now;
}
