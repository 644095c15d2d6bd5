#include "client/cli/clashes.h"

#include "client/cli/label.h"
#include "client/cli/print.h"
#include "client/cli/selection.h"

#include <stdlib.h>

/* A search that fails, perhaps for a quota, must not cost the frames their energies. */
void clashes_look_into(struct clashes *clashes, const struct source *source, erg_handle *handle,
                       const struct erg_request *request, size_t first)
{
    for (size_t k = 0; k < request->frames && !clashes->has_ended; k++) {
        if (request->statuses[k] != ERG_CLASH)
            continue;
        const size_t frame = source_frame(source, first + k);
        if ((clashes->has_ended = clashes->looked_at++ == MOST_NAMED_CLASHES)) {
            fail("warning: only the first %d clashes have their atoms named; for the rest, give --frames %zu:",
                 MOST_NAMED_CLASHES, frame);
            return;
        }
        struct clash clash = { .chosen = first + k };
        const int found = erg_worst_pair(handle, request->positions + 3 * source->atoms * k,
                                         request->boxes ? request->boxes + 9 * k : NULL, &clash.pair);
        if ((clashes->has_ended = found < 0))
            fail("warning: clashes from frame %zu on do not have their atoms named: %s", frame, erg_message());
        if (found <= 0)
            continue;
        clashes->named[clashes->count] = clash;
        __atomic_store_n(&clashes->count, clashes->count + 1, __ATOMIC_RELEASE);
    }
}

static int by_frame(const void *chosen, const void *clash)
{
    const size_t a = *(const size_t *)chosen, b = ((const struct clash *)clash)->chosen;
    return (a > b) - (a < b);
}

const struct erg_contact *clashes_find(const struct clashes *clashes, size_t chosen)
{
    const size_t count = __atomic_load_n(&clashes->count, __ATOMIC_ACQUIRE);
    const struct clash *clash = bsearch(&chosen, clashes->named, count, sizeof *clash, by_frame);
    return clash ? &clash->pair : NULL;
}

static void print_json_label(FILE *out, char before, const struct source *source, int32_t atom)
{
    char *label = label_for(AS_JSON, "", spell_atom(source, (size_t)atom).text);
    fprintf(out, "%c%s", before, label ? label : "null");
    free(label);
}

void print_clash(FILE *out, const struct source *source, size_t frame, const struct erg_contact *pair)
{
    if (source->options->format == AS_JSON) {
        fprintf(out, ",\"clash\":{\"atoms\":[%d,%d],\"names\":", pair->i, pair->j);
        print_json_label(out, '[', source, pair->i);
        print_json_label(out, ',', source, pair->j);
        fputs("],\"distance\"", out);
        print_exact(out, ':', pair->distance);
        putc('}', out);
        return;
    }
    char text[3 * sizeof(struct spelt)];
    snprintf(text, sizeof text, "atoms %d (%s) and %d (%s) are %.3g nm apart", pair->i,
             spell_atom(source, (size_t)pair->i).text, pair->j, spell_atom(source, (size_t)pair->j).text,
             pair->distance);
    if (source->options->format == AS_TABLE)
        fprintf(out, "  %s", text);
    else
        fail("frame %zu is a clash: %s", frame, text);
}
