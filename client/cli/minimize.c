/* erg minimize. The frames go through in batches, so memory does not grow with the file. */
#include "client/cli/interrupt.h"
#include "client/cli/print.h"
#include "client/cli/run.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define BATCH_ATOMS (1 << 20) /* enough that the last frames of a batch seldom keep the other workers waiting */
#define MAX_BATCH_FRAMES 16384

struct tally {
    size_t frames, first; /* `first` is a chosen frame */
};

struct minimizing {
    struct run *run;
    size_t room, first, frames; /* of the batch */
    struct erg_minimum *minima;
    size_t reported;
    struct tally unconverged, unreached;
};

static void count(struct tally *tally, size_t chosen)
{
    if (!tally->frames++)
        tally->first = chosen;
}

static void print_json(const struct run *run, size_t frame, const struct erg_minimum *minimum)
{
    bool ok = minimum->status == ERG_OK;
    fprintf(run->report, "{\"frame\":%zu,\"status\":\"%s\"", frame, erg_status_name(minimum->status));
    run_print_number(run, ",\"total\"", ok ? minimum->energy / run->options->units->energy : NAN);
    run_print_number(run, ",\"rms_force\"", ok ? minimum->rms_force / run->options->units->force : NAN);
    fprintf(run->report, ",\"steps\":%" PRIu32 ",\"converged\":%s}\n", minimum->steps,
            minimum->converged ? "true" : "false");
}

static void print_row(const struct run *run, size_t frame, const struct erg_minimum *minimum, bool is_first)
{
    const struct units *units = run->options->units;
    bool ok = minimum->status == ERG_OK;
    if (is_first)
        fprintf(run->report, "Energies in %s, forces in %s\n%7s %7s %*s %*s %9s %9s\n", units->energy_name,
                units->force_name, "frame", "status", CELL_WIDTH, "total", CELL_WIDTH, "rms_force", "steps",
                "converged");
    fprintf(run->report, "%7zu %7s", frame, erg_status_name(minimum->status));
    run_print_cell(run, ok ? minimum->energy / units->energy : NAN);
    run_print_cell(run, ok ? minimum->rms_force / units->force : NAN);
    fprintf(run->report, " %9" PRIu32 " %9s\n", minimum->steps, minimum->converged ? "yes" : "no");
}

static void report(struct minimizing *work, size_t chosen, const struct erg_minimum *minimum)
{
    const struct run *run = work->run;
    if (is_interrupted() && !minimum->steps && isnan(minimum->energy)) {
        count(&work->unreached, chosen);
        return;
    }
    if (!minimum->converged)
        count(&work->unconverged, chosen);
    if (run->options->format == AS_JSON)
        print_json(run, source_frame(&run->source, chosen), minimum);
    else
        print_row(run, source_frame(&run->source, chosen), minimum, source_is_first(&run->source, work->reported));
    work->reported++;
}

static void read_batch(struct minimizing *work)
{
    struct run *run = work->run;
    work->first += work->frames;
    work->frames = cursor_read(&run->cursor, work->first, work->room, run->positions, run->boxes);
    for (size_t frame = 0; frame < work->frames; frame++)
        work->minima[frame] = (struct erg_minimum){ .energy = NAN };
    run->leg.first = (double)work->first;
    run->leg.count = (double)work->frames;
    bool is_all = work->first == 0 && work->frames < work->room;
    run->writer.has_one_frame = is_all && run->source.earlier + work->frames + run->source.later == 1;
    run->leg.from_share = run->leg.to_share;
    run->leg.to_share = is_all ? 1 : cursor_progress(&run->cursor);
}

static int fail_in_batch(struct minimizing *work)
{
    struct run *run = work->run;
    static const char prefix[] = "frame ";
    progress_erase(&run->progress);
    if (strncmp(erg_message(), prefix, strlen(prefix)) != 0)
        return fail("%s: %s", run->source.path, erg_message());
    char failure[FAILURE_SIZE];
    source_blame(&run->source, failure, work->first, strtoul(erg_message() + strlen(prefix), NULL, 10));
    return fail("%s", failure);
}

static int minimize_batch(struct minimizing *work)
{
    struct run *run = work->run;
    const struct erg_minimization call = {
        .frames = work->frames,
        .positions = run->positions,
        .boxes = run_boxes(run),
        .frozen = run->frozen,
        .tolerance = run->options->tolerance,
        .most_steps = (uint32_t)run->options->steps,
        .minima = work->minima,
        .watcher = run_watcher(run),
    };
    int result = is_interrupted() ? 0 : erg_minimize(run->handle, &call);
    if (result < 0 && result != ERG_E_CANCELLED)
        return fail_in_batch(work);
    progress_erase(&run->progress);
    int status = 0;
    for (size_t frame = 0; frame < work->frames && !status; frame++) {
        report(work, work->first + frame, &work->minima[frame]);
        status = writer_add(&run->writer, run_frame(run, frame, work->minima[frame].energy));
    }
    return status ? status : run_flush(run);
}

static void sum_up(const struct minimizing *work)
{
    const struct run *run = work->run;
    if (is_interrupted())
        fail("interrupted: %s holds the state reached, with %zu frames minimised, %zu under way and %zu as they were",
             run->options->out, work->reported - work->unconverged.frames, work->unconverged.frames,
             work->unreached.frames);
    else if (work->unconverged.frames)
        fail("warning: %zu of %zu frames did not converge; the first is frame %zu", work->unconverged.frames,
             work->reported, source_frame(&run->source, work->unconverged.first));
}

static int minimize_batches(struct minimizing *work)
{
    struct run *run = work->run;
    /* After Ctrl-C, a file that replaces the input must still get the rest of its frames. */
    bool replaces_input = is_same_file(run->options->out, run->source.path);
    int status = 0;
    do {
        read_batch(work);
        if (!run->handle && !*run->cursor.failure && (status = run_start(run)))
            return status;
        if (*run->cursor.failure)
            return fail("%s", run->cursor.failure);
        if (work->frames && (status = minimize_batch(work)))
            return status;
    } while (work->frames == work->room && (!is_interrupted() || replaces_input));
    if (!(status = writer_finish(&run->writer)))
        sum_up(work);
    return status;
}

static int minimize(struct run *run)
{
    if (source_is_empty(&run->source))
        return writer_finish(&run->writer);
    struct minimizing work = { .run = run, .room = MIN(BATCH_ATOMS / run->source.atoms + 1, MAX_BATCH_FRAMES) };
    run->progress = progress_begin("frames");
    work.minima = calloc(work.room, sizeof *work.minima);
    if (!work.minima)
        return fail("out of memory");
    int status = run_make_room(run, work.room);
    if (!status)
        status = minimize_batches(&work);
    free(work.minima);
    return status;
}

int run_minimize(const struct options *options)
{
    return with_run(options, minimize);
}
