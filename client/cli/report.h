/* A daemon's report: its reply to `status`, which docs/daemon.md describes. A missing member reads as NaN or "". */
#ifndef ERG_CLI_REPORT_H
#define ERG_CLI_REPORT_H

#include "client/cli/cli.h"

#include <stdio.h>

#define SOCKET_SIZE 108

/* Asks over a connection of its own, so each call finds whichever daemon has the socket by then. An empty `socket` is
 * found as the options say, and filled in; only with `may_start` does that start a private daemon. Returns JSON to
 * free(), or NULL and leaves the cause in erg_message(). */
char *fetch_report(const struct options *options, char socket[SOCKET_SIZE], bool may_start);

static inline cJSON *member_of(const cJSON *object, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

static inline double number_of(const cJSON *object, const char *key)
{
    return cJSON_GetNumberValue(member_of(object, key));
}

static inline const char *text_in(const cJSON *object, const char *key)
{
    const char *text = cJSON_GetStringValue(member_of(object, key));
    return text ? text : "";
}

/* The latency_bins that end at or before `end_ns` hold so many requests. */
double requests_within(const cJSON *report, double end_ns);

/* Each prints one view of a report. */
void print_workers(const cJSON *report);                        /* workers.c */
void print_prometheus(const cJSON *report, const char *socket); /* prometheus.c */

#endif
