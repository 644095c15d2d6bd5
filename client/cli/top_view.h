/* What erg top shows. */
#ifndef ERG_CLI_TOP_VIEW_H
#define ERG_CLI_TOP_VIEW_H

#include "client/cli/report.h"

/* The report has its rates. The tables lose their least busy rows, to keep within `most_lines`. */
void print_top(FILE *out, const cJSON *report, size_t most_lines);

#endif
