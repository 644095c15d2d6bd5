#include "client/cli/run.h"

#include "client/cli/interrupt.h"
#include "client/cli/print.h"
#include "client/cli/selection.h"
#include "client/cli/values.h"

#include <math.h>
#include <stdlib.h>

static int freeze_selection(struct run *run)
{
    struct selection selection;
    int status = select_atoms(&selection, &run->source, "--freeze", run->options->frozen);
    for (size_t k = 0; k < selection.count; k++)
        run->frozen[selection.atoms[k]] = 1;
    free(selection.atoms);
    return status;
}

static int choose_frozen(struct run *run)
{
    const char *ranges = run->options->frozen;
    if (!ranges)
        return 0;
    if (!(run->frozen = calloc(run->source.atoms, 1)))
        return fail("out of memory");
    if (!looks_like_ranges(ranges))
        return freeze_selection(run);
    if (!parse_atoms(run->frozen, run->source.atoms, ranges))
        return fail("--freeze %s goes past the last atom of %s, which is %zu, counting from 0", ranges,
                    run->options->operands[0], run->source.atoms - 1);
    return 0;
}

int with_run(const struct options *options, int (*body)(struct run *run))
{
    struct run run = { .options = options, .report = is_standard_output(options->out) ? stderr : stdout };
    int status = source_open(&run.source, options);
    if (!status && !(status = choose_frozen(&run)) && !(status = writer_open(&run.writer, &run.source))) {
        run.cursor = (struct cursor){ .source = &run.source };
        if (!options->names &&
            !is_regular_file(run.source.path)) /* A pipe is read once, so it has named nothing yet. */
            run.cursor.names = run.writer.names;
        status = body(&run);
        if (status && run.handle && *run.writer.file.target)
            fail("nothing was written to %s", options->out);
    }
    erg_close(run.handle);
    cursor_close(&run.cursor);
    writer_close(&run.writer);
    source_close(&run.source);
    free(run.frozen);
    free(run.positions);
    free(run.boxes);
    interrupt_deliver();
    return status;
}

int run_make_room(struct run *run, size_t frames)
{
    run->positions = calloc(frames, run->source.atoms * sizeof(double[3]));
    run->boxes = calloc(frames, sizeof(double[9]));
    return run->positions && run->boxes ? 0 : fail("out of memory");
}

int run_start(struct run *run)
{
    int status = writer_begin(&run->writer, run_frame(run, 0, NAN));
    if (status || (status = source_open_handle(&run->source, &run->handle)))
        return status;
    interrupt_defer();
    return 0;
}

static int watch(void *context, double share_done)
{
    struct run *run = context;
    progress_show(&run->progress, (size_t)(run->leg.first + share_done * run->leg.count),
                  run->leg.from_share + share_done * (run->leg.to_share - run->leg.from_share));
    return is_interrupted();
}

struct erg_watcher run_watcher(struct run *run)
{
    return (struct erg_watcher){ watch, run };
}

double *run_boxes(const struct run *run)
{
    return run->source.frames_have_boxes || run->options->has_pressure ? run->boxes : NULL;
}

struct frame run_frame(const struct run *run, size_t index, double energy)
{
    return (struct frame){
        .positions = &run->positions[index * run->source.atoms * 3],
        .box = run_boxes(run) ? &run->boxes[index * 9] : NULL,
        .energy = energy,
    };
}

void run_print_number(const struct run *run, const char *before, double value)
{
    fputs(before, run->report);
    print_json_number(run->report, ':', value);
}

void run_print_cell(const struct run *run, double value)
{
    if (isfinite(value))
        print_cell(run->report, value);
    else
        fprintf(run->report, " %*s", CELL_WIDTH, "-");
}

int run_flush(struct run *run)
{
    return fflush(run->report) != 0 || ferror(run->report) ? fail(CANNOT_WRITE) : 0;
}
