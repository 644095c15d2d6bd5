/* Counts of durations in fixed memory: 256 bins to each doubling, so a percentile is right to 0.2%. */
#ifndef ERG_CLI_HISTOGRAM_H
#define ERG_CLI_HISTOGRAM_H

#include <stddef.h>
#include <stdint.h>

#define HISTOGRAM_BITS 8
#define HISTOGRAM_STEPS (1U << HISTOGRAM_BITS)
#define HISTOGRAM_BINS ((64 - HISTOGRAM_BITS + 1) * HISTOGRAM_STEPS)

struct histogram {
    uint64_t count, bins[HISTOGRAM_BINS];
};

static inline void histogram_add(struct histogram *histogram, uint64_t value)
{
    unsigned shift = 63 - HISTOGRAM_BITS - (unsigned)__builtin_clzll(value | HISTOGRAM_STEPS);
    histogram->bins[shift * HISTOGRAM_STEPS + (value >> shift)]++;
    histogram->count++;
}

static inline void histogram_merge(struct histogram *sum, const struct histogram *part)
{
    for (size_t bin = 0; bin < HISTOGRAM_BINS; bin++)
        sum->bins[bin] += part->bins[bin];
    sum->count += part->count;
}

/* The middle of the first bin by which `share` of the values have been counted. */
static inline double histogram_percentile(const struct histogram *histogram, double share)
{
    size_t bin = 0;
    for (uint64_t seen = histogram->bins[0]; (double)seen < share * (double)histogram->count;)
        seen += histogram->bins[++bin];
    size_t shift = bin < HISTOGRAM_STEPS ? 0 : bin / HISTOGRAM_STEPS - 1;
    double width = (double)(UINT64_C(1) << shift);
    return (double)(bin - shift * HISTOGRAM_STEPS) * width + (width - 1) / 2;
}

#endif
