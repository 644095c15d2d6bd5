/* erg status --prometheus: the text format. Every series has the label `socket`, so that the output for several
 * daemons can go to one collector. */
#include "client/cli/report.h"
#include "client/cli/spell.h"

#include <locale.h>
#include <math.h>
#include <string.h>
#include <wchar.h>

/* Each power of two is the end of one of the daemon's bins, so the buckets are exact: 1 us to 17 s. */
#define FIRST_BUCKET_LOG2_NS 10
#define LAST_BUCKET_LOG2_NS 34
#define LATENCY "request_duration_seconds"
#define LAST_CODE_POINT 0x10ffff

/* A list of these ends with an empty one. A name that ends in _total is a counter, and any other a gauge. */
struct metric {
    const char *key, *name, *help;
};

static const struct metric of_daemon[] = {
    { "uptime_s", "uptime_seconds", "Time since the daemon started." },
    { "workers", "workers", "CPU threads or GPU blocks." },
    { "parked", "parked", "1 while the daemon sleeps for want of work." },
    { "draining", "draining", "1 once the daemon has been told to stop." },
    { "load", "load_ratio", "The share of the workers' time in use over about the last second." },
    { "clients", "clients", "Connections." },
    { "handles", "handles", "Open handles." },
    { "models", "models", "Distinct models in memory." },
    { "requests", "requests_total", "Requests completed. A long batch counts as several." },
    { "frames", "frames_total", "Frames evaluated." },
    { "busy_s", "busy_seconds_total", "The workers' time in use, divided by their number." },
    { "launches", "launches_total", "Times that the engine was started, as after parking." },
    { "evictions", "evictions_total", "Unused models that were dropped." },
    { 0 },
};

static const struct metric of_memory[] = {
    { "resident_bytes", "resident_bytes", "The daemon's resident memory." },
    { "pinned_bytes", "pinned_bytes", "Memory in lanes." },
    { "device_bytes", "device_bytes", "The engine's memory in models and scratch space." },
    { "device_total_bytes", "device_capacity_bytes", "All the memory that the device, or the host, has." },
    { 0 },
};

static const struct metric of_user[] = {
    { "clients", "user_clients", "A user's connections." },
    { "handles", "user_handles", "A user's open handles." },
    { "pinned_bytes", "user_pinned_bytes", "Memory in a user's lanes." },
    { "device_bytes", "user_device_bytes", "The engine's memory that counts against a user." },
    { "requests", "user_requests_total", "A user's requests completed." },
    { "frames", "user_frames_total", "A user's frames evaluated." },
    { "busy_s", "user_busy_seconds_total", "The workers' time that a user has had, divided by their number." },
    { 0 },
};

#define LABELS(...) ((const char *const[]){ __VA_ARGS__, NULL }) /* names and values in turn */

/* A byte that is no part of valid UTF-8 would fail the whole scrape, so it becomes '?'. */
static void print_escaped(const char *text)
{
    for (size_t length = 0; *text; text += length) {
        wchar_t code = 0;
        length = mbrtowc(&code, text, strlen(text), &(mbstate_t){ 0 });
        if (length > strlen(text) || code > LAST_CODE_POINT) {
            putchar('?');
            length = 1;
        } else if (strchr("\\\"\n", *text)) {
            printf("\\%c", *text == '\n' ? 'n' : *text);
        } else {
            fwrite(text, 1, length, stdout);
        }
    }
}

static void print_sample(const char *name, const char *const *labels, double value)
{
    if (isnan(value))
        return;
    printf("ergd_%s", name);
    for (const char *const *label = labels; *label; label += 2) {
        printf("%c%s=\"", label == labels ? '{' : ',', label[0]);
        print_escaped(label[1]);
        putchar('"');
    }
    printf("} %.16g\n", value);
}

static void print_typed_heading(const char *name, const char *type, const char *help)
{
    printf("# HELP ergd_%s %s\n# TYPE ergd_%s %s\n", name, help, name, type);
}

static void print_heading(const char *name, const char *help)
{
    print_typed_heading(name, strstr(name, "_total") ? "counter" : "gauge", help);
}

static void print_members(const struct metric *metric, const cJSON *object, const char *socket)
{
    for (; metric->key; metric++) {
        const cJSON *value = member_of(object, metric->key);
        print_heading(metric->name, metric->help);
        print_sample(metric->name, LABELS("socket", socket),
                     cJSON_IsBool(value) ? cJSON_IsTrue(value) : cJSON_GetNumberValue(value));
    }
}

static void print_by_limit(struct metric metric, const cJSON *report, const char *socket)
{
    const cJSON *limit = NULL;
    print_heading(metric.name, metric.help);
    cJSON_ArrayForEach (limit, member_of(report, metric.key))
        print_sample(metric.name, LABELS("socket", socket, "limit", limit->string), cJSON_GetNumberValue(limit));
}

static void print_by_user(const struct metric *metric, const cJSON *users, const char *socket)
{
    const cJSON *user = NULL;
    print_heading(metric->name, metric->help);
    cJSON_ArrayForEach (user, users) {
        struct spelt uid = spell_whole(number_of(user, "uid")), name = spell_user(number_of(user, "uid"));
        print_sample(metric->name, LABELS("socket", socket, "uid", uid.text, "user", name.text),
                     number_of(user, metric->key));
    }
}

static void print_latencies(const cJSON *report, const char *socket)
{
    print_typed_heading(LATENCY, "histogram", "From when the dispatcher took a request until its last worker ended.");
    for (int log2_ns = FIRST_BUCKET_LOG2_NS; log2_ns <= LAST_BUCKET_LOG2_NS; log2_ns++) {
        char bound[32];
        snprintf(bound, sizeof bound, "%.11g", ldexp(1e-9, log2_ns));
        print_sample(LATENCY "_bucket", LABELS("socket", socket, "le", bound),
                     requests_within(report, ldexp(1, log2_ns)));
    }
    double count = requests_within(report, INFINITY);
    print_sample(LATENCY "_bucket", LABELS("socket", socket, "le", "+Inf"), count);
    print_sample(LATENCY "_sum", LABELS("socket", socket), number_of(report, "latency_sum_s"));
    print_sample(LATENCY "_count", LABELS("socket", socket), count);
}

void print_prometheus(const cJSON *report, const char *socket)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    print_heading("info", "Always 1. The labels say what the daemon is.");
    print_sample("info",
                 LABELS("socket", socket, "version", text_in(report, "version"), "engine", text_in(report, "engine"),
                        "device", text_in(report, "device")),
                 1);
    print_members(of_daemon, report, socket);
    print_members(of_memory, member_of(report, "memory"), socket);
    print_by_limit((struct metric){ "limits", "limit", "The value of a limit." }, report, socket);
    print_by_limit((struct metric){ "refusals", "refusals_total", "Refusals for a limit." }, report, socket);
    print_latencies(report, socket);
    for (const struct metric *metric = of_user; metric->key; metric++)
        print_by_user(metric, member_of(report, "users"), socket);
}
