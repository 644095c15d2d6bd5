/* erg status. */
#include "client/cli/spell.h"
#include "client/cli/summary.h"
#include "client/cli/table.h"

#include <stdlib.h>

static const struct table tables[] = {
    { "users", BUSY, { USER, CLIENTS, HANDLES, PINNED, DEVICE, REQUESTS, FRAMES, BUSY, P50, P99 } },
    { "open_handles", BUSY, { HANDLE, USER, PID, MODEL, USE, PRECISION, REQUESTS, FRAMES, BUSY, P50, P99 } },
    { "resident_models", DEVICE, { MODEL, USE, ATOMS, HANDLES, DEVICE } },
};

static void print_refusals(const cJSON *report)
{
    const cJSON *limit = NULL;
    size_t shown = 0;
    printf(LABEL, "refused");
    cJSON_ArrayForEach (limit, member_of(report, "refusals"))
        if (limit->valuedouble > 0)
            printf("%s%s by %s", shown++ ? ", " : "", spell_whole(limit->valuedouble).text,
                   spell_text(limit->string).text);
    puts(shown ? "" : "nothing");
}

static void print_for_people(const cJSON *report, const char *socket)
{
    printf(LABEL "%s\n", "socket", spell_text(socket).text);
    print_summary(stdout, report);
    printf(LABEL "%s now; busy for %s in all\n", "load", spell_share(number_of(report, "load")).text,
           spell_seconds(number_of(report, "busy_s")).text);
    printf(LABEL "requests %s, frames %s, launches %s, evictions %s\n", "done",
           spell_count(number_of(report, "requests")).text, spell_count(number_of(report, "frames")).text,
           spell_count(number_of(report, "launches")).text, spell_count(number_of(report, "evictions")).text);
    print_latency(stdout, report);
    print_refusals(report);
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++)
        print_table(stdout, &tables[i], report, SIZE_MAX);
    if (number_of(report, "omitted") > 0)
        printf("\n%.0f more rows did not fit in the daemon's reply.\n", number_of(report, "omitted"));
}

static int print_view(const char *json, const char *socket, enum output_format format)
{
    cJSON *report = cJSON_Parse(json);
    if (!report)
        return fail("out of memory");
    if (format == AS_PROMETHEUS)
        print_prometheus(report, socket);
    else if (format == AS_WORKERS)
        print_workers(report);
    else
        print_for_people(report, socket);
    cJSON_Delete(report);
    return 0;
}

int run_status(const struct options *options)
{
    char socket[SOCKET_SIZE] = "";
    bool only_watches = options->format == AS_WORKERS || options->format == AS_PROMETHEUS;
    char *json = fetch_report(options, socket, !only_watches);
    if (!json)
        return fail_with_library_message();
    int status = options->format == AS_JSON ? print_listing(json, AS_JSON) : print_view(json, socket, options->format);
    free(json);
    return status;
}
