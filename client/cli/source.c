#include "client/cli/source.h"

#include "client/cli/selection.h"
#include "client/cli/shard.h"
#include "client/cli/whole_file.h"
#include "client/formats/reader.h"
#include "protocol/cell.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NO_SUCH_FRAME "%s: there is no frame %zu: the last is frame %zu, counting from 0"
#define RECORD_FAILURE(cursor, ...) (snprintf((cursor)->failure, FAILURE_SIZE, __VA_ARGS__), false)

int source_open(struct source *source, const struct options *options)
{
    *source = (struct source){ .options = options, .path = options->operands[1], .frames = options->frames };
    int status = read_system(&source->model, options);
    if (status)
        return status;
    source->atoms = erg_model_atoms(source->model);
    source->frames_have_boxes = erg_model_is_periodic(source->model) == 1 && options->box_source == BOX_OF_FRAME;
    if ((status = source_find_names(source)) || (!options->poses && (status = source_take_shard(source))))
        return status;
    return options->states ? states_read(&source->states, source->model, options) : 0;
}

void source_close(struct source *source)
{
    free(source->states.values);
    erg_model_free(source->model);
}

int source_check_pressure(const struct source *source)
{
    const struct options *options = source->options;
    if (options->has_pressure && erg_model_is_periodic(source->model) != 1)
        return fail("%s: the system is not periodic, so it has no volume; leave out --pressure", options->operands[0]);
    return 0;
}

size_t source_frame(const struct source *source, size_t chosen)
{
    return source->frames.start + chosen * source->frames.step;
}

bool source_is_empty(const struct source *source)
{
    return source->frames.stop == 0;
}

bool source_is_first(const struct source *source, size_t chosen)
{
    return source->earlier + chosen == 0;
}

int source_open_handle_of(const struct source *source, erg_client *client, erg_handle **handle)
{
    const struct options *options = source->options;
    int error = erg_open(handle, client, source->model, options->precision);
    for (size_t i = 0; i < options->assignment_count && error >= 0; i++)
        error = erg_set_parameter(*handle, options->assignments[i].name, options->assignments[i].value);
    return error;
}

int source_open_handle(const struct source *source, erg_handle **handle)
{
    const struct options *options = source->options;
    erg_client *client = NULL;
    if (erg_connect(&client, options->socket, options->engine) < 0)
        return fail_with_library_message();
    int status = 0;
    if (source_open_handle_of(source, client, handle) < 0)
        status = fail("%s: %s", options->operands[0], erg_message());
    erg_disconnect(client);
    return status;
}

void source_blame(const struct source *source, char failure[FAILURE_SIZE], size_t first, size_t in_batch)
{
    char place[32];
    size_t length = (size_t)snprintf(place, sizeof place, "frame %zu: ", in_batch);
    const char *cause = erg_message();
    if (strncmp(cause, place, length) == 0)
        cause += length;
    if (source->states.count && strncmp(cause, "state ", strlen("state ")) == 0)
        snprintf(failure, FAILURE_SIZE, "%s: %s", source->options->states, cause);
    else
        snprintf(failure, FAILURE_SIZE, "%s: frame %zu: %s", source->path, source_frame(source, first + in_batch),
                 cause);
}

double volume_of(const double *box)
{
    struct erg_cell cell;
    return box && erg__cell_init(&cell, box, 0) == 0 ? erg__cell_volume(&cell) : NAN;
}

static bool is_absent(const double box[9])
{
    for (int i = 0; i < 9; i++)
        if (box[i] != 0)
            return false;
    return true;
}

static int open_reader(struct cursor *cursor)
{
    const struct source *source = cursor->source;
    unsigned flags = (source->frames_have_boxes ? 0 : ERG_IGNORE_BOXES) |
                     (source->options->ignore_elements ? ERG_IGNORE_ELEMENTS : 0);
    return erg_reader_open_for(&cursor->reader, source->path, source->model, flags);
}

/* Returns as erg_reader_next() does. */
static int read_at(struct cursor *cursor, size_t frame, double *positions, double box[9])
{
    int result = cursor->reader ? 0 : open_reader(cursor);
    while (result >= 0 && cursor->frame <= frame) {
        cursor->reader->names = cursor->frame == source_frame(cursor->source, 0) ? cursor->names : NULL;
        result =
            cursor->frame < frame ? erg_reader_skip(cursor->reader) : erg_reader_next(cursor->reader, positions, box);
        if (result <= 0)
            break;
        cursor->frame++;
    }
    return result;
}

static bool read_frame(struct cursor *cursor, size_t chosen, double *positions, double box[9])
{
    const struct source *source = cursor->source;
    size_t frame = source_frame(source, chosen);
    int result = frame < source->frames.stop ? read_at(cursor, frame, positions, box) : 0;
    if (result < 0)
        return RECORD_FAILURE(cursor, "%s", erg_message());
    if (result == 0 && (chosen == 0 || (source->options->shard.count && frame < source->frames.stop)))
        return RECORD_FAILURE(cursor, NO_SUCH_FRAME, source->path, frame, cursor->frame - 1);
    if (result && source->frames_have_boxes && is_absent(box))
        return RECORD_FAILURE(cursor,
                              "%s: frame %zu has no box, or only a placeholder such as a CRYST1 of 1 1 1, and the "
                              "system is periodic; use --box system or --box A,B,C (in nm), or a file with boxes",
                              source->path, frame);
    return result;
}

size_t cursor_read(struct cursor *cursor, size_t first, size_t count, double *positions, double *boxes)
{
    size_t done = 0;
    while (done < count && !*cursor->failure && !source_is_empty(cursor->source) &&
           read_frame(cursor, first + done, &positions[done * cursor->source->atoms * 3], &boxes[done * 9]))
        done++;
    return done;
}

double cursor_progress(const struct cursor *cursor)
{
    const struct frame_range *frames = &cursor->source->frames;
    if (cursor->source->options->shard.count)
        return ((double)cursor->frame - (double)frames->start) / (double)(frames->stop - frames->start);
    double of_file = erg_reader_progress(cursor->reader);
    return frames->stop == SIZE_MAX ? of_file : fmax(of_file, (double)cursor->frame / (double)frames->stop);
}

void cursor_close(struct cursor *cursor)
{
    erg_reader_close(cursor->reader);
}

/* Every task must come to the same count, so one that cannot reach the end does not guess. */
static int count_frames(const struct source *source, size_t *count)
{
    if (!is_regular_file(source->path) && access(source->path, F_OK) == 0)
        return fail("%s: --shard needs a file, since it counts the frames before it reads its own", source->path);
    struct cursor cursor = { .source = source };
    int result = open_reader(&cursor);
    while (result >= 0 && *count < source->frames.stop && (result = erg_reader_skip(cursor.reader)) > 0)
        ++*count;
    int status = result < 0 ? fail_with_library_message() : 0;
    if (status && *count > source->frames.start)
        fail("no shard was done; to share out the frames before that one, end --frames at %zu", *count);
    cursor_close(&cursor);
    return status;
}

int source_take_shard(struct source *source)
{
    const struct shard *shard = &source->options->shard;
    const struct frame_range all = source->frames;
    size_t count = 0;
    int status = shard->count ? count_frames(source, &count) : 0;
    if (status || !shard->count)
        return status;
    if (count <= all.start)
        return fail(NO_SUCH_FRAME, source->path, all.start, count - 1);
    const size_t chosen = ERG_CEIL_DIV(count - all.start, all.step);
    const size_t first = shard_start(shard, shard->index, chosen), end = shard_start(shard, shard->index + 1, chosen);
    source->earlier = first;
    source->later = chosen - end;
    source->frames = (struct frame_range){ 0 };
    if (first < end)
        source->frames =
            (struct frame_range){ all.start + first * all.step, all.start + (end - 1) * all.step + 1, all.step };
    return 0;
}
