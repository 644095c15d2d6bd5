/* One of a report's lists, as a table for people. */
#ifndef ERG_CLI_TABLE_H
#define ERG_CLI_TABLE_H

#include "client/cli/report.h"

#define MAX_COLUMNS 12
#define TABLE_EXTRA_LINES 2 /* a blank one and the heading */

enum column {
    NO_COLUMN,
    USER,
    PID,
    HANDLE,
    MODEL,
    USE,
    ATOMS,
    PRECISION,
    CLIENTS,
    HANDLES,
    PINNED,
    DEVICE,
    REQUESTS,
    FRAMES,
    BUSY,
    P50,
    P99,
    SHARE, /* These three need add_rates(). */
    REQUEST_RATE,
    FRAME_RATE,
};

struct table {
    const char *list;      /* its key in the report */
    enum column ranked_by; /* The largest come first. */
    enum column columns[MAX_COLUMNS];
};

/* Prints nothing for an empty list. Where there are over `most_rows`, the last line says how many were left out. */
void print_table(FILE *out, const struct table *table, const cJSON *report, size_t most_rows);

#endif
