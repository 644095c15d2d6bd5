#include "client/cli/complex.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define BATCH_ATOMS (1 << 19)

int with_complex(const struct options *options, int (*body)(struct complex_run *run))
{
    struct complex_run run = { .options = options, .progress = progress_begin("frames") };
    int status = source_open(&run.source, options);
    if (!status && !(status = select_atoms(&run.ligand, &run.source, "--ligand", options->ligand)))
        status = body(&run);
    erg_close(run.handle);
    free(run.ligand.atoms);
    source_close(&run.source);
    return status;
}

static int fail_for_ligand(const struct complex_run *run)
{
    static const char marker[] = "between atoms ";
    const char *path = run->options->operands[0], *bond = strstr(erg_message(), marker);
    if (!bond)
        return fail("%s: --ligand: %s", path, erg_message());
    char *rest = NULL;
    const size_t own = strtoul(bond + strlen(marker), &rest, 10), other = strtoul(rest + strlen(" and"), NULL, 10);
    return fail("%s: --ligand: %s is bonded to %s of the receptor (atoms %zu and %zu, counting from 0); select whole "
                "molecules",
                path, spell_atom(&run->source, own).text, spell_atom(&run->source, other).text, own, other);
}

int complex_start(struct complex_run *run)
{
    if (run->handle)
        return 0;
    int status = source_open_handle(&run->source, &run->handle);
    if (!status && erg_set_ligand(run->handle, run->ligand.count, run->ligand.atoms) < 0)
        status = fail_for_ligand(run);
    return status;
}

static int take_batches(struct complex_run *run, struct frame_batch *batch,
                        int (*take)(void *context, const struct frame_batch *batch), void *context)
{
    int status = 0;
    do {
        batch->first += batch->frames;
        batch->frames = cursor_read(&batch->cursor, batch->first, batch->room, batch->positions, batch->boxes);
        progress_erase(&run->progress);
        if (*batch->cursor.failure)
            return fail("%s", batch->cursor.failure);
        if ((status = complex_start(run)) || (status = take(context, batch)))
            return status;
        progress_show(&run->progress, batch->first + batch->frames, cursor_progress(&batch->cursor));
    } while (batch->frames == batch->room);
    progress_erase(&run->progress);
    return 0;
}

int each_batch(struct complex_run *run, const struct source *source,
               int (*take)(void *context, const struct frame_batch *batch), void *context)
{
    if (source_is_empty(source))
        return 0;
    struct frame_batch batch = { .cursor.source = source, .room = BATCH_ATOMS / source->atoms + 1 };
    batch.positions = calloc(batch.room, source->atoms * sizeof(double[3]));
    batch.boxes = calloc(batch.room, sizeof(double[9]));
    int status = batch.positions && batch.boxes ? take_batches(run, &batch, take, context) : fail("out of memory");
    cursor_close(&batch.cursor);
    free(batch.positions);
    free(batch.boxes);
    return status;
}

int grow_array(void *place, size_t *room, size_t count, size_t size)
{
    if (count <= *room)
        return 0;
    void *items = NULL;
    memcpy(&items, place, sizeof items);
    count = MAX(count, 2 * *room);
    if (!(items = reallocarray(items, count, size)))
        return fail("out of memory");
    memcpy(place, &items, sizeof items);
    *room = count;
    return 0;
}
