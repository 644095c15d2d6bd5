/* The frames are cut into batches, which a few threads take in rotation. Each thread reads its batch,
 * evaluates it, spells the answers out and writes them. Evaluating and writing go by turns, in the batches' order; the
 * rest overlaps. Whoever has the turn to evaluate also submits the next batch, so that the engine has work while the
 * turn is passed. Where the file is seekable each thread has its own reader, and otherwise reading goes by turns too.
 */
#include "client/cli/pipeline.h"

#include "client/cli/progress.h"
#include "client/cli/turns.h"
#include "client/lib/handle.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define BATCH_ATOMS (1 << 17)    /* enough to outlast the pause between one thread's turn and the next's */
#define BATCH_ENERGIES (1 << 17) /* of states, terms and derivatives */
#define MAX_BATCH_FRAMES 2048
#define MIN_THREADS 2
#define MAX_THREADS 8
#define UNANSWERED (-1)

struct worker {
    struct evaluation *run;
    pthread_t thread;
    struct cursor cursor;
    size_t job;       /* the number of its batch */
    size_t jobs_read; /* atomic: one more than the number of the last batch that it read */
    bool submitted;   /* for whoever has the turn to evaluate */
    struct batch batch;
    double progress;
    char failure[FAILURE_SIZE]; /* what ended the batch early */
    FILE *spelling;             /* writes to `text` */
    char *text;
    size_t text_bytes;
};

struct evaluation {
    const struct source *source;
    const struct consumer *consumer;
    size_t batch_frames, threads;
    bool shares_reader;
    struct turns reading, evaluating, writing;
    erg_handle *handle;       /* for whoever has the turn to evaluate */
    struct progress progress; /* this and `status`: for whoever has the turn to write */
    int status;
    struct worker workers[MAX_THREADS];
};

/* Half of the cores, since a daemon on the CPU needs its share. */
static size_t choose_threads(void)
{
    cpu_set_t cores = { 0 };
    sched_getaffinity(0, sizeof cores, &cores);
    return MIN(MAX(CPU_COUNT(&cores) / 2, MIN_THREADS), MAX_THREADS);
}

static int prepare_worker(struct evaluation *run, size_t index)
{
    struct worker *worker = &run->workers[index];
    *worker = (struct worker){ .run = run, .cursor.source = run->source, .job = index };
    worker->spelling = open_memstream(&worker->text, &worker->text_bytes);
    if (!worker->spelling)
        return fail("out of memory");
    return batch_create(&worker->batch, run->source, run->batch_frames, run->batch_frames, run->consumer->wants_terms);
}

static void free_worker(struct worker *worker)
{
    cursor_close(&worker->cursor);
    batch_free(&worker->batch);
    if (worker->spelling)
        fclose(worker->spelling);
    free(worker->text);
}

static size_t first_frame(const struct worker *worker)
{
    return worker->job * worker->run->batch_frames;
}

static bool is_last(const struct worker *worker)
{
    return worker->batch.request.frames < worker->run->batch_frames || *worker->failure;
}

static void read_batch(struct worker *worker, struct cursor *cursor)
{
    struct batch *batch = &worker->batch;
    batch->request.frames =
        cursor_read(cursor, first_frame(worker), worker->run->batch_frames, batch->positions, batch->boxes);
    worker->progress = cursor_progress(cursor);
    memcpy(worker->failure, cursor->failure, FAILURE_SIZE);
    __atomic_store_n(&worker->jobs_read, worker->job + 1, __ATOMIC_RELEASE); /* Pairs with submit_next(). */
}

static bool read_next(struct worker *worker)
{
    struct evaluation *run = worker->run;
    if (!run->shares_reader) {
        read_batch(worker, &worker->cursor);
        return true;
    }
    if (!turn_await(&run->reading, worker->job))
        return false;
    read_batch(worker, &run->workers[0].cursor);
    turn_pass(&run->reading);
    return true;
}

static size_t count_statuses(const struct erg_request *request)
{
    return request->frames * MAX(request->states, 1);
}

static bool submit(struct worker *worker)
{
    struct erg_request *request = &worker->batch.request;
    for (size_t i = 0; i < count_statuses(request); i++)
        request->statuses[i] = UNANSWERED;
    return request->frames && erg_submit(worker->run->handle, request) >= 0;
}

/* Only if it has been read: a pipe may take any time. One that is refused is refused again in its own turn. */
static void submit_next(const struct worker *worker)
{
    struct worker *next = &worker->run->workers[(worker->job + 1) % worker->run->threads];
    if (!is_last(worker) && __atomic_load_n(&next->jobs_read, __ATOMIC_ACQUIRE) == worker->job + 2)
        next->submitted = submit(next);
}

/* A failure cuts the batch down to the frames that were answered, and is put down to the file's own frame number. */
static void evaluate_batch(struct worker *worker)
{
    const struct source *source = worker->run->source;
    struct erg_request *request = &worker->batch.request;
    const size_t a_frame = MAX(request->states, 1), statuses = count_statuses(request);
    const bool submitted = worker->submitted || submit(worker);
    worker->submitted = false;
    if (submitted)
        submit_next(worker);
    if (request->frames == 0 || (submitted && erg__handle_finish_oldest(worker->run->handle) == 0))
        return;
    size_t answered = 0;
    while (answered < statuses && request->statuses[answered] != UNANSWERED)
        answered++;
    request->frames = answered / a_frame;
    source_blame(source, worker->failure, first_frame(worker), request->frames);
}

static void spell_batch(struct worker *worker)
{
    const struct consumer *consumer = worker->run->consumer;
    rewind(worker->spelling);
    if (consumer->print)
        consumer->print(worker->spelling, consumer->context, &worker->batch.request, first_frame(worker));
    if (fflush(worker->spelling) != 0 || ferror(worker->spelling)) {
        worker->text_bytes = 0;
        snprintf(worker->failure, FAILURE_SIZE, "out of memory");
    }
}

/* Returns whether the run goes on. */
static bool write_batch(struct worker *worker)
{
    struct evaluation *run = worker->run;
    progress_make_way(&run->progress);
    if (fwrite(worker->text, 1, worker->text_bytes, stdout) != worker->text_bytes || fflush(stdout) != 0)
        snprintf(worker->failure, FAILURE_SIZE, CANNOT_WRITE);
    if (run->consumer->keep && !*worker->failure)
        run->status = run->consumer->keep(run->consumer->context, &worker->batch.request);
    if (!is_last(worker) && !run->status) {
        progress_show(&run->progress, first_frame(worker) + run->batch_frames, worker->progress);
        return true;
    }
    progress_erase(&run->progress);
    if (*worker->failure)
        run->status = fail("%s", worker->failure);
    return false;
}

static void call_off(struct evaluation *run)
{
    turns_close(&run->reading);
    turns_close(&run->evaluating);
    turns_close(&run->writing);
}

/* Takes a batch that was read through the other stages. Returns whether the run goes on. */
static bool finish_batch(struct worker *worker)
{
    struct evaluation *run = worker->run;
    if (!turn_await(&run->evaluating, worker->job))
        return false;
    evaluate_batch(worker);
    if (run->consumer->clashes)
        clashes_look_into(run->consumer->clashes, run->source, run->handle, &worker->batch.request,
                          first_frame(worker));
    (is_last(worker) ? turns_close : turn_pass)(&run->evaluating);
    spell_batch(worker);
    if (!turn_await(&run->writing, worker->job))
        return false;
    if (!write_batch(worker)) {
        call_off(run);
        return false;
    }
    turn_pass(&run->writing);
    worker->job += run->threads;
    return true;
}

static void *work(void *worker)
{
    while (read_next(worker) && finish_batch(worker))
        continue;
    return NULL;
}

/* This thread is worker 0, whose first batch is already read. */
static int run_workers(struct evaluation *run)
{
    int status = 0;
    size_t started = 1;
    while (started < run->threads && !(status = prepare_worker(run, started))) {
        int err = pthread_create(&run->workers[started].thread, NULL, work, &run->workers[started]);
        if (err) {
            status = fail("cannot start a thread: %s", strerror(err));
            break;
        }
        started++;
    }
    if (status)
        call_off(run);
    else if (finish_batch(&run->workers[0]))
        work(&run->workers[0]);
    while (--started > 0)
        pthread_join(run->workers[started].thread, NULL);
    return status ? status : run->status;
}

static size_t choose_batch_frames(const struct source *source)
{
    size_t energies = source->states.count ? source->states.count
                                           : 1 + erg_model_terms(source->model) + erg_model_parameters(source->model);
    return MIN(MIN(BATCH_ATOMS / source->atoms, BATCH_ENERGIES / energies) + 1, MAX_BATCH_FRAMES);
}

static int evaluate(struct evaluation *run)
{
    struct worker *first = &run->workers[0];
    run->batch_frames = choose_batch_frames(run->source);
    int status = prepare_worker(run, 0);
    if (status)
        return status;
    read_batch(first, &first->cursor); /* First, so that files which do not belong together start no daemon. */
    if (first->batch.request.frames == 0)
        return fail("%s", first->failure);
    status = source_open_handle(run->source, &run->handle);
    if (status)
        return status;
    turn_pass(&run->reading);
    run->shares_reader = !erg_reader_is_seekable(first->cursor.reader);
    run->threads = is_last(first) ? 1 : choose_threads();
    run->progress = progress_begin("frames");
    return run_workers(run);
}

int run_pipeline(const struct source *source, const struct consumer *consumer)
{
    struct evaluation run = {
        .source = source, .consumer = consumer, .reading = TURNS_INIT, .evaluating = TURNS_INIT, .writing = TURNS_INIT
    };
    int status = source_is_empty(source) ? 0 : evaluate(&run);
    erg_close(run.handle);
    for (size_t i = 0; i < MAX_THREADS; i++)
        free_worker(&run.workers[i]);
    return status;
}
