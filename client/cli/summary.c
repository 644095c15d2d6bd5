#include "client/cli/summary.h"

#include "client/cli/spell.h"

#include <string.h>

static void print_counted(FILE *out, const cJSON *report, const char *plural, const char *then)
{
    double count = number_of(report, plural);
    fprintf(out, "%s %.*s%s", spell_whole(count).text, (int)strlen(plural) - (count == 1), plural, then);
}

static void print_memory(FILE *out, const cJSON *memory)
{
    fprintf(out, LABEL "%s resident, %s pinned, %s of the device's %s\n", "memory",
            spell_bytes(number_of(memory, "resident_bytes")).text, spell_bytes(number_of(memory, "pinned_bytes")).text,
            spell_bytes(number_of(memory, "device_bytes")).text,
            spell_bytes(number_of(memory, "device_total_bytes")).text);
}

void print_summary(FILE *out, const cJSON *report)
{
    const char *state = cJSON_IsTrue(member_of(report, "draining")) ? "draining"
                        : cJSON_IsTrue(member_of(report, "parked")) ? "parked"
                                                                    : "awake";
    fprintf(out, LABEL "ergd %s, pid %s, up %s, %s\n", "daemon", spell_text(text_in(report, "version")).text,
            spell_whole(number_of(report, "pid")).text, spell_seconds(number_of(report, "uptime_s")).text, state);
    fprintf(out, LABEL "%s: %s, ", "engine", spell_text(text_in(report, "engine")).text,
            spell_text(text_in(report, "device")).text);
    print_counted(out, report, "workers", "\n");
    print_memory(out, member_of(report, "memory"));
    fprintf(out, LABEL, "holds");
    print_counted(out, report, "clients", ", ");
    print_counted(out, report, "handles", ", ");
    print_counted(out, report, "models", "\n");
}

void print_latency(FILE *out, const cJSON *counts)
{
    const cJSON *latency = member_of(counts, "latency_us");
    fprintf(out, LABEL "p50 %s, p99 %s, p99.9 %s\n", "latency", spell_microseconds(number_of(latency, "p50")).text,
            spell_microseconds(number_of(latency, "p99")).text, spell_microseconds(number_of(latency, "p999")).text);
}
