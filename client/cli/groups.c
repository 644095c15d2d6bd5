/* erg groups. The frames go through in batches, so memory does not grow with the file. */
#include "client/cli/grouping.h"
#include "client/cli/progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define BATCH_ATOMS (1 << 18)
#define BATCH_PAIRS (1 << 18)
#define MAX_BATCH_FRAMES 1024
#define FIRST_ROOM_A_GROUP 128
#define MAX_PAIRS (1 << 26) /* of one batch: 3 GB */

struct splitting {
    struct source source;
    struct cursor cursor;
    struct grouping grouping;
    struct progress progress;
    erg_handle *handle;
    double *positions, *boxes;
    struct erg_group_request request;
    size_t most_frames, first; /* of the batch */
    struct split sum;
};

static int make_room(struct splitting *work)
{
    const size_t atoms = work->source.atoms, groups = work->grouping.count;
    const size_t pairs = MIN(groups * (groups + 1) / 2, FIRST_ROOM_A_GROUP * groups) + 1;
    const size_t frames = work->most_frames = MIN(MIN(BATCH_ATOMS / atoms, BATCH_PAIRS / pairs) + 1, MAX_BATCH_FRAMES);
    const bool with_atoms = work->source.options->per_atom;
    work->positions = calloc(frames * atoms, 3 * sizeof(double));
    work->boxes = calloc(frames, 9 * sizeof(double));
    const struct erg_group_request *request = &work->request;
    work->request = (struct erg_group_request){
        .positions = work->positions,
        .boxes = work->source.frames_have_boxes ? work->boxes : NULL,
        .groups = groups,
        .group_of = work->grouping.group_of,
        .totals = calloc(frames, sizeof *request->totals),
        .remainders = calloc(frames, sizeof *request->remainders),
        .statuses = calloc(frames, sizeof *request->statuses),
        .pairs = calloc(frames * pairs, sizeof *request->pairs),
        .room = frames * pairs,
        .counts = calloc(frames, sizeof *request->counts),
        .atom_energies = with_atoms ? calloc(frames * atoms, sizeof *request->atom_energies) : NULL,
    };
    const bool whole = work->positions && work->boxes && request->totals && request->remainders && request->statuses &&
                       request->pairs && request->counts && (request->atom_energies || !with_atoms);
    return whole ? 0 : fail("out of memory");
}

static int fail_in_batch(struct splitting *work)
{
    static const char prefix[] = "frame ";
    const bool names_frame = strncmp(erg_message(), prefix, strlen(prefix)) == 0;
    char failure[FAILURE_SIZE];
    source_blame(&work->source, failure, work->first,
                 names_frame ? strtoul(erg_message() + strlen(prefix), NULL, 10) : 0);
    return fail("%s", failure);
}

static int split_batch(struct splitting *work)
{
    struct erg_group_request *request = &work->request;
    memset(request->counts, 0, request->frames * sizeof *request->counts);
    const int result = erg_groups(work->handle, request);
    progress_make_way(&work->progress);
    size_t pairs = 0;
    for (size_t frame = 0; frame < request->frames; frame++)
        pairs += request->counts[frame];
    if (result != ERG_E_LIMIT || pairs <= request->room)
        return result < 0 ? fail_in_batch(work) : 0;
    if (pairs > MAX_PAIRS)
        return fail("%zu pairs of groups interact, and the limit is %d; choose fewer groups, or a cutoff", pairs,
                    MAX_PAIRS);
    free(request->pairs);
    request->room = pairs + pairs / 8;
    if (!(request->pairs = calloc(request->room, sizeof *request->pairs)))
        return fail("out of memory");
    return erg_groups(work->handle, request) < 0 ? fail_in_batch(work) : 0;
}

static int report_batch(struct splitting *work)
{
    const struct erg_group_request *request = &work->request;
    int status = 0;
    for (size_t frame = 0, listed = 0; frame < request->frames && !status; listed += request->counts[frame++]) {
        const struct split split = {
            .frame = source_frame(&work->source, work->first + frame),
            .status = request->statuses[frame],
            .total = request->totals[frame],
            .remainder = request->remainders[frame],
            .pairs = request->pairs + listed,
            .count = request->counts[frame],
            .atom_energies = request->atom_energies ? request->atom_energies + frame * work->source.atoms : NULL,
        };
        if (!work->source.options->mean)
            status = print_split(&work->grouping, &split, source_is_first(&work->source, work->first + frame));
        else if (split.status == ERG_OK)
            status = split_add(&work->sum, &split, work->source.atoms);
    }
    return status ? status : fflush(stdout) != 0 || ferror(stdout) ? fail(CANNOT_WRITE) : 0;
}

static int report_means(struct splitting *work)
{
    if (!work->sum.frame)
        return fail("%s: every frame is a clash or invalid, so there are no means", work->source.path);
    if (work->sum.frame < work->first)
        fail("warning: the means leave out %zu of %zu frames, which are clashes or invalid",
             work->first - work->sum.frame, work->first);
    split_divide(&work->sum, work->source.atoms);
    return print_split(&work->grouping, &work->sum, true);
}

static int split_frames(struct splitting *work)
{
    struct erg_group_request *request = &work->request;
    int status = 0;
    while (!status && (request->frames =
                           cursor_read(&work->cursor, work->first, work->most_frames, work->positions, work->boxes))) {
        if ((work->handle || !(status = source_open_handle(&work->source, &work->handle))) &&
            !(status = split_batch(work)))
            status = report_batch(work);
        work->first += request->frames;
        if (request->frames < work->most_frames)
            break;
        progress_show(&work->progress, work->first, cursor_progress(&work->cursor));
    }
    progress_erase(&work->progress);
    if (!status && *work->cursor.failure)
        return fail("%s", work->cursor.failure);
    return status || !work->source.options->mean ? status : report_means(work);
}

static int check_options(const struct options *options)
{
    const bool has_groups = options->by || options->group_count;
    if (options->by && options->group_count)
        return USAGE_ERROR("give --by or --group, not both");
    if (!has_groups && !options->per_atom)
        return USAGE_ERROR("groups needs --by residue|molecule, --group SELECTION or --per-atom");
    if (has_groups && options->per_atom && options->format == AS_CSV)
        return USAGE_ERROR("CSV holds either groups or --per-atom; run the command once for each");
    return 0;
}

int run_groups(const struct options *options)
{
    int status = check_options(options);
    if (status)
        return status;
    struct splitting work = { .progress = progress_begin("frames") };
    work.cursor.source = &work.source;
    if (!(status = source_open(&work.source, options)) && !(status = grouping_make(&work.grouping, &work.source)) &&
        !(status = make_room(&work)))
        status = split_frames(&work);
    void *arrays[] = { work.positions,        work.boxes,         work.request.totals, work.request.remainders,
                       work.request.statuses, work.request.pairs, work.request.counts, work.request.atom_energies };
    for (size_t k = 0; k < sizeof arrays / sizeof *arrays; k++)
        free(arrays[k]);
    split_free(&work.sum);
    erg_close(work.handle);
    grouping_free(&work.grouping);
    cursor_close(&work.cursor);
    source_close(&work.source);
    return status;
}
