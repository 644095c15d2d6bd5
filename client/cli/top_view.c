#include "client/cli/top_view.h"

#include "client/cli/spell.h"
#include "client/cli/summary.h"
#include "client/cli/table.h"

#define TOP_LINES (SUMMARY_LINES + 2)
#define TABLES 3

static const struct table tables[TABLES] = {
    { "users", SHARE, { USER, SHARE, REQUEST_RATE, FRAME_RATE, CLIENTS, HANDLES, PINNED, DEVICE } },
    { "open_handles", SHARE, { USER, PID, SHARE, REQUEST_RATE, FRAME_RATE, ATOMS, PRECISION, MODEL } },
    { "resident_models", SHARE, { MODEL, USE, SHARE, REQUEST_RATE, FRAME_RATE, ATOMS, HANDLES, DEVICE } },
};

/* The tables take a row each in turn. One starts with two, since its last may only say that there are more. */
static void share_lines(size_t rows[TABLES], const cJSON *report, size_t lines)
{
    size_t wanted[TABLES];
    for (size_t i = 0; i < TABLES; i++)
        wanted[i] = (size_t)cJSON_GetArraySize(member_of(report, tables[i].list));
    for (size_t before = 0; before != lines;) {
        before = lines;
        for (size_t i = 0; i < TABLES; i++) {
            size_t more = !rows[i] && wanted[i] > 1 ? 2 : 1, cost = more + (rows[i] ? 0 : TABLE_EXTRA_LINES);
            if (rows[i] < wanted[i] && cost <= lines) {
                rows[i] += more;
                lines -= cost;
            }
        }
    }
}

void print_top(FILE *out, const cJSON *report, size_t most_lines)
{
    const cJSON *recent = member_of(report, "recent");
    print_summary(out, report);
    fprintf(out, LABEL "%s busy, %s requests/s, %s frames/s, over the last %s\n", "load",
            spell_share(number_of(recent, "share")).text, spell_count(number_of(recent, "requests_per_s")).text,
            spell_count(number_of(recent, "frames_per_s")).text, spell_seconds(number_of(recent, "seconds")).text);
    print_latency(out, recent);
    size_t rows[TABLES] = { 0 };
    share_lines(rows, report, most_lines > TOP_LINES ? most_lines - TOP_LINES : 0);
    for (size_t i = 0; i < TABLES; i++)
        print_table(out, &tables[i], report, rows[i]);
}
