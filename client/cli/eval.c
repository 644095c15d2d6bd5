/* erg eval. Two batches take turns: while the daemon has one, the other is printed and then refilled. */
#include "client/cli/batch.h"
#include "client/cli/print.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BATCH_ATOMS 8192 /* about what a lane holds, so that a batch needs no tending while it runs */
#define UNANSWERED (-1)

struct evaluation {
    struct source source;
    struct batch batches[2];
    size_t batch_frames;
    struct printer printer;
    erg_handle *handle;
};

static int prepare(struct evaluation *run, const struct options *options)
{
    const struct source *source = &run->source;
    struct printer *printer = &run->printer;
    *printer = (struct printer){ .options = options, .atoms = source->atoms, .terms = erg_model_terms(source->model) };
    printer->term_names = calloc(printer->terms + 1, sizeof *printer->term_names);
    if (!printer->term_names)
        return fail("out of memory");
    for (size_t term = 0; term < printer->terms; term++)
        printer->term_names[term] = erg_model_term_name(source->model, term);
    run->batch_frames = BATCH_ATOMS / source->atoms + 1;
    int status = 0;
    for (int i = 0; i < 2 && !status; i++)
        status = batch_create(&run->batches[i], source, run->batch_frames, run->batch_frames, true, options->forces);
    return status;
}

static int open_handle(struct evaluation *run, const struct options *options)
{
    erg_client *client = NULL;
    if (erg_connect(&client, options->socket, options->engine) < 0)
        return fail_with_library_message();
    int status = 0;
    if (erg_open(&run->handle, client, run->source.model, options->precision) < 0)
        status = fail("%s: %s", options->operands[0], erg_message());
    erg_disconnect(client);
    return status;
}

static void fill(struct evaluation *run, struct batch *batch)
{
    batch->request.frames = source_read(&run->source, run->batch_frames, batch->positions, batch->boxes);
    for (size_t frame = 0; frame < batch->request.frames; frame++)
        batch->request.statuses[frame] = UNANSWERED;
}

/* Prints the answers that a failed request got, and reports the failure against the file's own frame number. */
static int fail_in_batch(struct evaluation *run, const struct erg_request *request)
{
    size_t answered = 0;
    while (answered < request->frames && request->statuses[answered] != UNANSWERED)
        answered++;
    print_answers(&run->printer, request, answered);
    char place_in_batch[32];
    size_t length = (size_t)snprintf(place_in_batch, sizeof place_in_batch, "frame %zu: ", answered);
    const char *cause = erg_message();
    if (strncmp(cause, place_in_batch, length) == 0)
        cause += length;
    return fail("%s: frame %zu: %s", run->source.path, run->printer.frames_printed, cause);
}

/* The first batch is already filled. A write error ends the loop, and main() reports it. */
static int stream(struct evaluation *run)
{
    struct batch *current = &run->batches[0], *other = &run->batches[1];
    other->request.frames = 0;
    while (current->request.frames && !ferror(stdout)) {
        int submitted = erg_submit(run->handle, &current->request);
        print_answers(&run->printer, &other->request, other->request.frames);
        if (submitted < 0)
            return fail_in_batch(run, &current->request);
        fill(run, other);
        if (erg_wait(run->handle, -1) < 0)
            return fail_in_batch(run, &current->request);
        struct batch *answered = current;
        current = other;
        other = answered;
    }
    print_answers(&run->printer, &other->request, other->request.frames);
    return source_check(&run->source);
}

static int evaluate(struct evaluation *run, const struct options *options)
{
    /* Read first, so that files which do not belong together start no daemon. */
    fill(run, &run->batches[0]);
    if (run->batches[0].request.frames == 0)
        return source_check(&run->source);
    int status = open_handle(run, options);
    if (status)
        return status;
    status = stream(run);
    erg_close(run->handle);
    return status;
}

int run_eval(const struct options *options)
{
    struct evaluation run = { 0 };
    int status = source_open(&run.source, options);
    if (!status)
        status = prepare(&run, options);
    if (!status)
        status = evaluate(&run, options);
    batch_free(&run.batches[0]);
    batch_free(&run.batches[1]);
    free(run.printer.term_names);
    source_close(&run.source);
    return status;
}
