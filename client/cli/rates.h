/* What happened between two reports. */
#ifndef ERG_CLI_RATES_H
#define ERG_CLI_RATES_H

#include "client/cli/report.h"

/* Gives the report, and each row of its lists, an object "recent" with requests_per_s, frames_per_s and share. The
 * report's own also has seconds and latency_us. If `before` is NULL or another daemon's, they run from the start. */
void add_rates(cJSON *report, const cJSON *before);

#endif
