/* erg score. Ranking needs every pose's energies, but no pose's positions are kept. */
#include "client/cli/complex.h"
#include "client/cli/print.h"
#include "client/cli/whole_file.h"
#include "protocol/model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct score {
    double interaction, internal;
    size_t chosen;
    int32_t status;
};

struct scoring {
    struct complex_run *run;
    size_t numbers; /* of a pose */
    struct score *scores;
    double *forces;
    size_t count, room, force_room;
};

static int keep_scores(struct scoring *work, struct erg_poses *call)
{
    const bool forces = work->run->options->forces;
    int status = grow_array(&work->scores, &work->room, work->count + call->count, sizeof *work->scores);
    if (status || (status = grow_array(&work->forces, &work->force_room, forces ? work->count + call->count : 0,
                                       work->numbers * sizeof(double))))
        return status;
    call->forces = forces ? work->forces + work->count * work->numbers : NULL;
    if (erg_score(work->run->handle, call) < 0)
        return fail_with_library_message();
    for (size_t k = 0; k < call->count; k++, work->count++)
        work->scores[work->count] =
            (struct score){ call->interactions[k], call->internals[k], work->count, call->statuses[k] };
    return 0;
}

static int score_poses(struct scoring *work, const double *positions, size_t count)
{
    struct erg_poses call = {
        .count = count,
        .positions = positions,
        .interactions = calloc(count + 1, sizeof(double)),
        .internals = calloc(count + 1, sizeof(double)),
        .statuses = calloc(count + 1, sizeof(int32_t)),
    };
    int status =
        call.interactions && call.internals && call.statuses ? keep_scores(work, &call) : fail("out of memory");
    free(call.interactions);
    free(call.internals);
    free(call.statuses);
    return status;
}

/* Gives its enum erg_status in `outcome`. */
static int set_receptor(const struct scoring *work, const struct frame_batch *batch, size_t frame, int *outcome)
{
    const struct source *source = batch->cursor.source;
    *outcome = erg_set_receptor(work->run->handle, batch->positions + 3 * source->atoms * frame,
                                source->frames_have_boxes ? batch->boxes + 9 * frame : NULL, NULL);
    if (*outcome >= 0)
        return 0;
    char failure[FAILURE_SIZE];
    source_blame(source, failure, batch->first, frame);
    return fail("%s", failure);
}

static bool has_same_receptor(const struct complex_run *run, const struct frame_batch *batch, size_t a, size_t b)
{
    const size_t atoms = run->source.atoms;
    bool same = true;
    for (size_t k = 0; k < 9; k++)
        same &= batch->boxes[9 * a + k] == batch->boxes[9 * b + k];
    for (size_t atom = 0, next = 0; same && atom < atoms; atom++) {
        const bool of_ligand = next < run->ligand.count && (size_t)run->ligand.atoms[next] == atom;
        next += of_ligand;
        for (size_t k = 0; !of_ligand && k < 3; k++)
            same &= batch->positions[3 * (atoms * a + atom) + k] == batch->positions[3 * (atoms * b + atom) + k];
    }
    return same;
}

/* Frames in a row that share their receptor are one call. */
static int take_whole_frames(void *context, const struct frame_batch *batch)
{
    struct scoring *work = context;
    const struct complex_run *run = work->run;
    double *poses = calloc(batch->room, work->numbers * sizeof(double));
    if (!poses)
        return fail("out of memory");
    for (size_t frame = 0; frame < batch->frames; frame++)
        for (size_t k = 0; k < run->ligand.count; k++)
            memcpy(poses + frame * work->numbers + 3 * k,
                   batch->positions + 3 * (frame * run->source.atoms + (size_t)run->ligand.atoms[k]),
                   sizeof(double[3]));
    int status = 0, outcome = 0;
    for (size_t first = 0, end = 0; first < batch->frames && !status; first = end) {
        for (end = first + 1; end < batch->frames && has_same_receptor(run, batch, first, end);)
            end++;
        if (!(status = set_receptor(work, batch, first, &outcome)))
            status = score_poses(work, poses + first * work->numbers, end - first);
    }
    free(poses);
    return status;
}

static int take_receptor(void *context, const struct frame_batch *batch)
{
    int outcome = 0, status = set_receptor(context, batch, 0, &outcome);
    if (status || outcome == ERG_OK)
        return status;
    return fail("%s: the receptor's own status is \"%s\", so no pose can be scored against it",
                batch->cursor.source->path, erg_status_name(outcome));
}

static int take_poses(void *context, const struct frame_batch *batch)
{
    return score_poses(context, batch->positions, batch->frames);
}

/* A pipe is left alone, since reading it could wait for ever. */
static bool has_whole_frames(const char *path, size_t atoms)
{
    erg_reader *reader = NULL;
    double box[9], *positions = calloc(atoms, sizeof(double[3]));
    const bool fits = positions && is_regular_file(path) && erg_reader_open(&reader, path, atoms) >= 0 &&
                      erg_reader_next(reader, positions, box) > 0;
    erg_reader_close(reader);
    free(positions);
    return fits;
}

/* The reader checks the file of poses against a model that has only the ligand's elements. */
static int score_file_of_poses(struct scoring *work)
{
    struct complex_run *run = work->run;
    struct source receptor = run->source;
    struct source poses = { .options = run->options, .path = run->options->poses, .atoms = run->ligand.count };
    receptor.frames = (struct frame_range){ 0, 1, 1 };
    poses.frames = run->options->frames;
    if (erg_model_create(&poses.model, poses.atoms) < 0)
        return fail_with_library_message();
    poses.model->elements = run->source.model->elements ? malloc(poses.atoms) : NULL;
    for (size_t k = 0; poses.model->elements && k < poses.atoms; k++)
        poses.model->elements[k] = (uint8_t)erg_model_element(run->source.model, (size_t)run->ligand.atoms[k]);
    int status = source_take_shard(&poses);
    run->source.frames = poses.frames; /* The ranking numbers the poses. */
    run->source.earlier = poses.earlier;
    if (!status && !source_is_empty(&poses) && !(status = each_batch(run, &receptor, take_receptor, work)))
        status = each_batch(run, &poses, take_poses, work);
    if (status && has_whole_frames(poses.path, run->source.atoms))
        fail("%s has the whole complex, and --poses takes only the ligand's %zu atoms; give it as COORDS instead",
             poses.path, poses.atoms);
    erg_model_free(poses.model);
    return status;
}

static int best_first(const void *left, const void *right)
{
    const struct score *a = left, *b = right;
    if (a->status != b->status)
        return a->status - b->status;
    if (a->status == ERG_OK && a->interaction != b->interaction)
        return a->interaction < b->interaction ? -1 : 1;
    return a->chosen < b->chosen ? -1 : 1;
}

static void print_forces(const struct scoring *work, const struct score *score)
{
    fputs(",\"forces\":[", stdout);
    for (size_t k = 0; k < work->numbers; k++) {
        fputs(k && k % 3 == 0 ? "]," : "", stdout);
        print_exact(stdout, k % 3 ? ',' : '[',
                    work->forces[score->chosen * work->numbers + k] / work->run->options->units->force);
    }
    fputs("]]", stdout);
}

/* A shard cannot know a pose's rank among all. */
static void print_score(const struct scoring *work, size_t rank)
{
    static const char *const KEYS[] = { "interaction", "internal", "total" };
    const struct options *options = work->run->options;
    const struct score *score = &work->scores[rank];
    const double energies[] = { score->interaction, score->internal, score->interaction + score->internal };
    const bool ok = score->status == ERG_OK;
    char place[24];
    snprintf(place, sizeof place, "%zu", rank + 1);
    const char *unknown = options->format == AS_JSON ? "null" : options->format == AS_CSV ? "" : "-";
    printf(options->format == AS_JSON  ? "{\"rank\":%s,\"frame\":%zu,\"status\":\"%s\""
           : options->format == AS_CSV ? "%s,%zu,%s"
                                       : "%7s %7zu %7s",
           options->shard.count ? unknown : place, source_frame(&work->run->source, score->chosen),
           erg_status_name(score->status));
    for (size_t k = 0; k < ERG_COUNT(KEYS); k++) {
        const double energy = energies[k] / options->units->energy;
        if (options->format == AS_JSON) {
            printf(",\"%s\"", KEYS[k]);
            print_json_number(stdout, ':', energy);
        } else if (options->format == AS_CSV) {
            ok ? print_exact(stdout, ',', energy) : (void)putchar(',');
        } else {
            ok ? print_cell(stdout, energy) : (void)printf(" %*s", CELL_WIDTH, "-");
        }
    }
    if (options->forces && ok)
        print_forces(work, score);
    puts(options->format == AS_JSON ? "}" : "");
}

static void print_ranking(const struct scoring *work)
{
    const struct options *options = work->run->options;
    const bool has_heading = source_is_first(&work->run->source, 0);
    if (has_heading && options->format == AS_CSV)
        puts("rank,frame,status,interaction,internal,total");
    if (has_heading && options->format == AS_TABLE)
        printf("Energies in %s\n%7s %7s %7s %*s %*s %*s\n", options->units->energy_name, "rank", "frame", "status",
               CELL_WIDTH, "interaction", CELL_WIDTH, "internal", CELL_WIDTH, "total");
    for (size_t rank = 0; rank < work->count && (!options->top || rank < options->top); rank++)
        print_score(work, rank);
}

static int score(struct complex_run *run)
{
    struct scoring work = { .run = run, .numbers = 3 * run->ligand.count };
    int status =
        run->options->poses ? score_file_of_poses(&work) : each_batch(run, &run->source, take_whole_frames, &work);
    if (!status && work.scores) {
        qsort(work.scores, work.count, sizeof *work.scores, best_first);
        print_ranking(&work);
    }
    free(work.scores);
    free(work.forces);
    return status;
}

int run_score(const struct options *options)
{
    return with_complex(options, score);
}
