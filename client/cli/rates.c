#include "client/cli/rates.h"

#include <math.h>

static bool same_daemon(const cJSON *report, const cJSON *before)
{
    return number_of(before, "pid") == number_of(report, "pid") &&
           number_of(before, "uptime_s") <= number_of(report, "uptime_s");
}

/* What is new has all its counts from this interval. */
static double rate(const cJSON *now, const cJSON *before, const char *key, double seconds)
{
    return seconds > 0 ? (number_of(now, key) - (before ? number_of(before, key) : 0)) / seconds : 0;
}

/* A worker's time is counted when it reports, so an interval can get a little that belongs to the one before. */
static cJSON *add_recent(cJSON *row, double requests_per_s, double frames_per_s, double share)
{
    cJSON *recent = cJSON_AddObjectToObject(row, "recent");
    cJSON_AddNumberToObject(recent, "requests_per_s", requests_per_s);
    cJSON_AddNumberToObject(recent, "frames_per_s", frames_per_s);
    cJSON_AddNumberToObject(recent, "share", share > 1 ? 1 : share);
    return recent;
}

static cJSON *add_difference(cJSON *row, const cJSON *before, double seconds)
{
    return add_recent(row, rate(row, before, "requests", seconds), rate(row, before, "frames", seconds),
                      rate(row, before, "busy_s", seconds));
}

static bool agree(const cJSON *a, const cJSON *b, const char *key)
{
    return cJSON_Compare(member_of(a, key), member_of(b, key), true);
}

/* Rows keep their order from one report to the next, so each search goes on from the last find. */
static void add_to_list(cJSON *report, const cJSON *before, const char *list, const char *id, double seconds)
{
    const cJSON *old_rows = member_of(before, list), *old = NULL;
    int count = cJSON_GetArraySize(old_rows);
    cJSON *row = NULL;
    cJSON_ArrayForEach (row, member_of(report, list)) {
        bool found = false;
        for (int tried = 0; tried < count && !found; tried++) {
            old = old && old->next ? old->next : old_rows->child;
            found = agree(row, old, id);
        }
        add_difference(row, found ? old : NULL, seconds);
    }
}

static void add_to_model(cJSON *model, const cJSON *handles)
{
    double requests_per_s = 0, frames_per_s = 0, share = 0;
    const cJSON *handle = NULL;
    cJSON_ArrayForEach (handle, handles) {
        if (!agree(handle, model, "model") || !agree(handle, model, "use"))
            continue;
        const cJSON *recent = member_of(handle, "recent");
        requests_per_s += number_of(recent, "requests_per_s");
        frames_per_s += number_of(recent, "frames_per_s");
        share += number_of(recent, "share");
    }
    add_recent(model, requests_per_s, frames_per_s, share);
}

static double new_within(const cJSON *report, const cJSON *before, double end_ns)
{
    return requests_within(report, end_ns) - requests_within(before, end_ns);
}

/* The end of the first bin by which `share` of the interval's requests had ended. */
static double percentile_us(const cJSON *report, const cJSON *before, double share)
{
    double wanted = share * new_within(report, before, INFINITY);
    const cJSON *bin = NULL;
    cJSON_ArrayForEach (bin, member_of(report, "latency_bins")) {
        double end_ns = cJSON_GetNumberValue(bin->child);
        if (wanted > 0 && new_within(report, before, end_ns) >= wanted)
            return end_ns / 1e3;
    }
    return NAN; /* which JSON shows as null */
}

void add_rates(cJSON *report, const cJSON *before)
{
    if (!same_daemon(report, before))
        before = NULL;
    double seconds = rate(report, before, "uptime_s", 1);
    cJSON *recent = add_difference(report, before, seconds), *model = NULL;
    cJSON_AddNumberToObject(recent, "seconds", seconds);
    cJSON *latency = cJSON_AddObjectToObject(recent, "latency_us");
    cJSON_AddNumberToObject(latency, "p50", percentile_us(report, before, 0.5));
    cJSON_AddNumberToObject(latency, "p99", percentile_us(report, before, 0.99));
    cJSON_AddNumberToObject(latency, "p999", percentile_us(report, before, 0.999));
    add_to_list(report, before, "users", "uid", seconds);
    add_to_list(report, before, "open_handles", "handle", seconds);
    cJSON_ArrayForEach (model, member_of(report, "resident_models"))
        add_to_model(model, member_of(report, "open_handles"));
}
