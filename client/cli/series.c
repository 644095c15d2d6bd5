#include "client/cli/series.h"

#include <math.h>

/* Longer lags are sampled ever more thinly, so that a series that drifts does not take quadratic time. */
#define EXACT_LAGS 64

static double lagged_products(const double *values, size_t count, size_t stride, double mean, size_t lag)
{
    double sum = 0;
    for (size_t k = 0; k + lag < count; k++)
        sum += (values[k * stride] - mean) * (values[(k + lag) * stride] - mean);
    return sum;
}

/* The statistical inefficiency is 1 plus twice the autocorrelation, summed while it stays positive. */
struct estimate estimate_mean(const double *values, size_t count, size_t stride)
{
    double sum = 0;
    for (size_t k = 0; k < count; k++)
        sum += values[k * stride];
    const double mean = count ? sum / (double)count : NAN, squares = lagged_products(values, count, stride, mean, 0);
    if (count < 2)
        return (struct estimate){ mean, NAN, NAN, (double)count };
    double inefficiency = 1;
    for (size_t lag = 1, width = 1; lag < count && squares > 0; lag += width) {
        const double correlation = lagged_products(values, count, stride, mean, lag) / squares;
        if (correlation <= 0)
            break;
        width = 1 + lag / EXACT_LAGS;
        inefficiency += 2 * correlation * (double)width;
    }
    const double deviation = sqrt(squares / (double)(count - 1)), independent = (double)count / inefficiency;
    return (struct estimate){ mean, deviation, deviation / sqrt(independent), independent };
}
