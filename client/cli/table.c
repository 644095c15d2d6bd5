#include "client/cli/table.h"

#include "client/cli/spell.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static const struct {
    const char *title, *within, *key;    /* `within` names an object in the row, or is NULL */
    struct spelt (*spell)(double value); /* NULL for text */
} columns[] = {
    [USER] = { "USER", NULL, "uid", spell_user },
    [PID] = { "PID", NULL, "pid", spell_whole },
    [HANDLE] = { "HANDLE", NULL, "handle", NULL },
    [MODEL] = { "MODEL", NULL, "model", NULL },
    [USE] = { "USE", NULL, "use", NULL },
    [ATOMS] = { "ATOMS", NULL, "atoms", spell_whole },
    [PRECISION] = { "PRECISION", NULL, "precision", NULL },
    [CLIENTS] = { "CLIENTS", NULL, "clients", spell_whole },
    [HANDLES] = { "HANDLES", NULL, "handles", spell_whole },
    [PINNED] = { "PINNED", NULL, "pinned_bytes", spell_bytes },
    [DEVICE] = { "DEVICE", NULL, "device_bytes", spell_bytes },
    [REQUESTS] = { "REQUESTS", NULL, "requests", spell_count },
    [FRAMES] = { "FRAMES", NULL, "frames", spell_count },
    [BUSY] = { "BUSY", NULL, "busy_s", spell_seconds },
    [P50] = { "P50", "latency_us", "p50", spell_microseconds },
    [P99] = { "P99", "latency_us", "p99", spell_microseconds },
    [SHARE] = { "SHARE", "recent", "share", spell_share },
    [REQUEST_RATE] = { "REQ/S", "recent", "requests_per_s", spell_count },
    [FRAME_RATE] = { "FRAMES/S", "recent", "frames_per_s", spell_count },
};

struct row {
    double rank;
    size_t place; /* in the list, which settles ties */
    const cJSON *values;
};

static int by_rank(const void *first, const void *second)
{
    const struct row *a = first, *b = second;
    return a->rank > b->rank ? -1 : a->rank < b->rank ? 1 : (a->place > b->place) - (a->place < b->place);
}

static double number_in_cell(enum column column, const cJSON *values)
{
    return number_of(columns[column].within ? member_of(values, columns[column].within) : values, columns[column].key);
}

/* With no values, the column's title. */
static struct spelt spell_cell(enum column column, const cJSON *values)
{
    if (!values || !columns[column].spell)
        return spell_text(values ? text_in(values, columns[column].key) : columns[column].title);
    return columns[column].spell(number_in_cell(column, values));
}

static void print_row(FILE *out, const struct table *table, const int *widths, const cJSON *values)
{
    for (const enum column *column = table->columns; *column; column++, widths++) {
        bool is_text = !columns[*column].spell || *column == USER, is_last = !column[1];
        int width = !is_text ? *widths : is_last ? 0 : -*widths;
        fprintf(out, "%*s%s", width, spell_cell(*column, values).text, is_last ? "\n" : "  ");
    }
}

static void print_rows(FILE *out, const struct table *table, const struct row *rows, size_t count)
{
    int widths[MAX_COLUMNS] = { 0 };
    for (size_t k = 0; table->columns[k]; k++)
        for (size_t i = 0; i <= count; i++) {
            int width = (int)strlen(spell_cell(table->columns[k], i < count ? rows[i].values : NULL).text);
            widths[k] = MAX(widths[k], width);
        }
    fputc('\n', out);
    print_row(out, table, widths, NULL);
    for (size_t i = 0; i < count; i++)
        print_row(out, table, widths, rows[i].values);
}

void print_table(FILE *out, const struct table *table, const cJSON *report, size_t most_rows)
{
    const cJSON *list = member_of(report, table->list), *values = NULL;
    size_t count = 0, size = (size_t)cJSON_GetArraySize(list);
    struct row *rows = size && most_rows ? calloc(size, sizeof *rows) : NULL;
    if (!rows)
        return;
    cJSON_ArrayForEach (values, list) {
        rows[count] = (struct row){ number_in_cell(table->ranked_by, values), count, values };
        count++;
    }
    qsort(rows, count, sizeof *rows, by_rank);
    size_t shown = count <= most_rows ? count : most_rows - 1;
    print_rows(out, table, rows, shown);
    if (shown < count)
        fprintf(out, "and %zu more\n", count - shown);
    free(rows);
}
