#include "client/cli/workload.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define MIN_STARTS 16
#define MAX_FAR_FRAMES 64
#define MAX_CALL_ATOMS (1 << 24) /* 400 MB of positions */
#define NOISE 5e-4               /* nm, either way */

/* Repeats the first `period` frames until there are `frames`, and then moves every coordinate a little. */
static void spread(struct batch *batch, size_t atoms, size_t period, size_t frames)
{
    size_t coordinates = 3 * atoms;
    for (size_t frame = period; frame < frames; frame++) {
        memcpy(&batch->positions[frame * coordinates], &batch->positions[(frame - period) * coordinates],
               coordinates * sizeof(double));
        memcpy(&batch->boxes[frame * 9], &batch->boxes[(frame - period) * 9], 9 * sizeof(double));
    }
    unsigned short seed[3] = { 1 };
    for (size_t i = 0; i < frames * coordinates; i++)
        batch->positions[i] += NOISE * (2 * erand48(seed) - 1);
}

static int read_frames(struct workload *workload, bool far)
{
    struct source *source = &workload->source;
    struct batch *batch = &workload->batch;
    struct cursor cursor = { .source = source };
    size_t period = cursor_read(&cursor, 0, far ? MAX_FAR_FRAMES : 1, batch->positions, batch->boxes);
    cursor_close(&cursor);
    if (*cursor.failure || period == 0)
        return fail("%s", cursor.failure);
    if (far && period == 1)
        return fail("%s: --far needs two or more frames, and the file has one", source->path);
    workload->starts = (MIN_STARTS + period - 1) / period * period;
    spread(batch, source->atoms, period, workload->starts + batch->request.frames - 1);
    if (far || !batch->request.boxes)
        return 0;
    /* One box for every call is the model's own, as in a simulation at constant volume. */
    batch->request.boxes = NULL;
    return erg_model_set_box(source->model, batch->boxes) < 0
               ? fail("%s: frame %zu: %s", source->path, source_frame(source, 0), erg_message())
               : 0;
}

int workload_create(struct workload *workload, const struct options *options)
{
    *workload = (struct workload){ 0 };
    int status = source_open(&workload->source, options);
    if (status)
        return status;
    size_t frames = options->batch ? options->batch : 1,
           most = MAX_CALL_ATOMS / MAX(workload->source.atoms, workload->source.states.count);
    if (frames > most)
        return fail("--batch %zu is past the limit of %zu frames for this system", frames, most);
    size_t inputs = frames + (options->far ? MAX_FAR_FRAMES : MIN_STARTS);
    status = batch_create(&workload->batch, &workload->source, inputs, frames, false);
    return status ? status : read_frames(workload, options->far);
}

void workload_free(struct workload *workload)
{
    batch_free(&workload->batch);
    source_close(&workload->source);
}
