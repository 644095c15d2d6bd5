/* The lines with which erg status and erg top begin. */
#ifndef ERG_CLI_SUMMARY_H
#define ERG_CLI_SUMMARY_H

#include "client/cli/report.h"

#define LABEL "%-10s"
#define SUMMARY_LINES 4

/* Which daemon it is, and what it holds. */
void print_summary(FILE *out, const cJSON *report);
/* One line, from an object's latency_us. */
void print_latency(FILE *out, const cJSON *counts);

#endif
