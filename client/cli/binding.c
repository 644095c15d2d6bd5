/* erg binding. Each frame's terms are kept, since their correlations need the whole series. */
#include "client/cli/complex.h"
#include "client/cli/print.h"
#include "client/cli/series.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FEW_INDEPENDENT 10

struct averaging {
    struct complex_run *run;
    size_t terms;
    double *rows; /* of the frames that are ERG_OK: each term and then the total, in the units asked for */
    size_t count, room, left_out, first_left_out;
};

static const char *column_name(const struct averaging *work, size_t column)
{
    return column < work->terms ? erg_binding_term_name(work->run->source.model, column) : "total";
}

static void print_csv_row(const struct averaging *work, size_t chosen, int status, const double *row)
{
    if (source_is_first(&work->run->source, chosen)) {
        fputs("frame,status", stdout);
        for (size_t column = 0; column <= work->terms; column++)
            printf(",%s", column_name(work, column));
        putchar('\n');
    }
    printf("%zu,%s", source_frame(&work->run->source, chosen), erg_status_name(status));
    for (size_t column = 0; column <= work->terms; column++)
        status == ERG_OK ? print_exact(stdout, ',', row[column]) : (void)putchar(',');
    putchar('\n');
}

static int keep_rows(struct averaging *work, const struct frame_batch *batch, const struct erg_complexes *call)
{
    const struct options *options = work->run->options;
    static const char prefix[] = "frame ";
    int status = grow_array(&work->rows, &work->room, work->count + call->frames, (work->terms + 1) * sizeof(double));
    if (status)
        return status;
    if (erg_binding_energies(work->run->handle, call) < 0) {
        char failure[FAILURE_SIZE];
        const bool names_frame = strncmp(erg_message(), prefix, strlen(prefix)) == 0;
        if (!names_frame)
            return fail("%s: %s", work->run->source.path, erg_message());
        source_blame(&work->run->source, failure, batch->first, strtoul(erg_message() + strlen(prefix), NULL, 10));
        return fail("%s", failure);
    }
    for (size_t frame = 0; frame < call->frames; frame++) {
        double *row = work->rows + work->count * (work->terms + 1);
        for (size_t term = 0; term < work->terms; term++)
            row[term] = call->terms[frame * work->terms + term] / options->units->energy;
        row[work->terms] = call->interactions[frame] / options->units->energy;
        if (options->format == AS_CSV)
            print_csv_row(work, batch->first + frame, call->statuses[frame], row);
        else if (call->statuses[frame] == ERG_OK)
            work->count++;
        else if (!work->left_out++)
            work->first_left_out = batch->first + frame;
    }
    return 0;
}

static int take_frames(void *context, const struct frame_batch *batch)
{
    struct averaging *work = context;
    const struct erg_complexes call = {
        .frames = batch->frames,
        .positions = batch->positions,
        .boxes = work->run->source.frames_have_boxes ? batch->boxes : NULL,
        .interactions = calloc(batch->room, sizeof(double)),
        .statuses = calloc(batch->room, sizeof(int32_t)),
        .terms = calloc(batch->room, (work->terms + 1) * sizeof(double)),
    };
    int status =
        call.interactions && call.statuses && call.terms ? keep_rows(work, batch, &call) : fail("out of memory");
    free(call.interactions);
    free(call.statuses);
    free(call.terms);
    return status;
}

static struct estimate estimate_of(const struct averaging *work, size_t column)
{
    return estimate_mean(work->rows + column, work->count, work->terms + 1);
}

static void print_estimate(const struct averaging *work, size_t column)
{
    static const char *const KEYS[] = { "mean", "deviation", "error", "independent" };
    const struct estimate estimate = estimate_of(work, column);
    const double values[] = { estimate.mean, estimate.deviation, estimate.error, estimate.independent };
    const bool json = work->run->options->format == AS_JSON;
    printf(json ? "\"%s\":" : "%-13s", column_name(work, column));
    for (size_t k = 0; k < sizeof values / sizeof *values; k++) {
        if (json) {
            printf("%c\"%s\"", k ? ',' : '{', KEYS[k]);
            print_json_number(stdout, ':', values[k]);
        } else {
            isfinite(values[k]) ? print_cell(stdout, values[k]) : (void)printf(" %*s", CELL_WIDTH, "-");
        }
    }
    putchar(json ? '}' : '\n');
}

static void print_json(const struct averaging *work)
{
    printf("{\"frames\":%zu,\"left_out\":%zu,", work->count, work->left_out);
    print_estimate(work, work->terms);
    fputs(",\"terms\":{", stdout);
    for (size_t term = 0; term < work->terms; term++) {
        fputs(term ? "," : "", stdout);
        print_estimate(work, term);
    }
    puts("}}");
}

/* A term that acts only within each of the two cancels, and is not shown. */
static void print_table(const struct averaging *work)
{
    const double negligible = 5e-5;
    printf("Complex minus receptor minus ligand over %zu frame%s, in %s\n%-13s %*s %*s %*s %*s\n", work->count,
           work->count == 1 ? "" : "s", work->run->options->units->energy_name, "term", CELL_WIDTH, "mean", CELL_WIDTH,
           "deviation", CELL_WIDTH, "std. error", CELL_WIDTH, "independent");
    for (size_t column = 0; column <= work->terms; column++) {
        bool shown = column == work->terms;
        for (size_t frame = 0; frame < work->count && !shown; frame++)
            shown = fabs(work->rows[frame * (work->terms + 1) + column]) >= negligible;
        if (shown)
            print_estimate(work, column);
    }
}

static int report(const struct averaging *work)
{
    const struct source *source = &work->run->source;
    if (!work->count)
        return fail("%s: every frame is a clash or invalid, so there is no mean", source->path);
    work->run->options->format == AS_JSON ? print_json(work) : print_table(work);
    if (work->left_out)
        fail("warning: %zu of %zu frames are clashes or invalid, and were left out; the first is frame %zu",
             work->left_out, work->left_out + work->count, source_frame(source, work->first_left_out));
    if (work->count > 1 && estimate_of(work, work->terms).independent < FEW_INDEPENDENT)
        fail("warning: the frames are worth fewer than %d independent ones, so the standard error is itself uncertain",
             FEW_INDEPENDENT);
    return 0;
}

static int average(struct complex_run *run)
{
    struct averaging work = { .run = run };
    while (erg_binding_term_name(run->source.model, work.terms))
        work.terms++;
    int status = each_batch(run, &run->source, take_frames, &work);
    if (!status && run->options->format != AS_CSV)
        status = report(&work);
    free(work.rows);
    return status;
}

int run_binding(const struct options *options)
{
    return with_complex(options, average);
}
