/* The mean of a series whose neighbouring values may be correlated, and how well it is known. */
#ifndef ERG_CLI_SERIES_H
#define ERG_CLI_SERIES_H

#include <stddef.h>

/* What too few values cannot tell is NaN. */
struct estimate {
    double mean, deviation, error;
    double independent; /* how many independent values the series is worth */
};

/* The values lie `stride` apart. */
struct estimate estimate_mean(const double *values, size_t count, size_t stride);

#endif
