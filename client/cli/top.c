/* erg top. On a terminal a second thread fetches the reports, so that keys work while the daemon does not answer. */
#include "client/cli/rates.h"
#include "client/cli/screen.h"
#include "client/cli/spell.h"
#include "client/cli/top_view.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OVERDUE_MS 2000 /* past its interval, until the view says that it is old */

/* Smaller than PIPE_BUF, so that it passes between the threads in one piece. */
struct sample {
    cJSON *report; /* or NULL, with the cause in `failure` */
    char failure[512];
};

struct top {
    struct options options;
    char socket[SOCKET_SIZE];
    int samples[2]; /* a pipe */

    /* The main thread's. */
    cJSON *report;     /* the latest, with its rates */
    char failure[512]; /* why there is no later one, or empty */
    size_t taken;
};

static struct sample fetch(struct top *top)
{
    char *json = fetch_report(&top->options, top->socket, false);
    struct sample sample = { .report = cJSON_Parse(json) };
    if (!sample.report)
        snprintf(sample.failure, sizeof sample.failure, "%s", json ? "out of memory" : erg_message());
    free(json);
    return sample;
}

static struct sample fetch_next(struct top *top)
{
    int64_t ns = (int64_t)(top->options.interval * 1e9);
    nanosleep(&(struct timespec){ ns / 1000000000, ns % 1000000000 }, NULL);
    return fetch(top);
}

static void take(struct top *top, struct sample sample)
{
    memcpy(top->failure, sample.failure, sizeof top->failure);
    top->taken++;
    if (!sample.report)
        return;
    add_rates(sample.report, top->report);
    cJSON_Delete(top->report);
    top->report = sample.report;
}

/* The first sample only gives the second something to differ from. */
static bool wants_more(const struct top *top)
{
    return !top->options.count || top->taken <= top->options.count;
}

static int print_snapshot(const struct top *top)
{
    if (*top->failure)
        return fail("%s", top->failure);
    if (top->options.format == AS_JSON)
        return print_object(top->report);
    print_top(stdout, top->report, SIZE_MAX);
    fputs(wants_more(top) ? "\n" : "", stdout);
    return 0;
}

/* Its status is that of the last snapshot. */
static int print_snapshots(struct top *top)
{
    int status = 0;
    while (wants_more(top)) {
        take(top, fetch_next(top));
        status = print_snapshot(top);
        if (fflush(stdout) != 0)
            return fail(CANNOT_WRITE);
    }
    return status;
}

static void *keep_fetching(void *argument)
{
    struct top *top = argument;
    for (;;) {
        struct sample sample = fetch_next(top);
        if (write(top->samples[1], &sample, sizeof sample) < 0)
            return NULL;
    }
}

static void draw(const struct top *top, bool overdue)
{
    char *lines = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&lines, &size);
    if (!out)
        return;
    if (*top->failure || overdue)
        fprintf(out, "OUT OF DATE: %s\n", overdue ? "the daemon does not answer" : spell_text(top->failure).text);
    else
        fprintf(out, "erg top   %s (q quits)\n", spell_text(top->socket).text);
    print_top(out, top->report, screen_rows() - 1);
    if (fclose(out) == 0)
        screen_show(lines);
    free(lines);
}

static void watch(struct top *top, struct screen *screen)
{
    int patience_ms = (int)(top->options.interval * 1e3) + OVERDUE_MS;
    int64_t heard_ns = now_ns();
    for (enum screen_event event = SCREEN_STALE; event != SCREEN_QUIT;) {
        draw(top, (now_ns() - heard_ns) / 1000000 >= patience_ms);
        event = screen_wait(screen, top->samples[0], patience_ms);
        struct sample sample;
        if (event == SCREEN_INPUT && read(top->samples[0], &sample, sizeof sample) == sizeof sample) {
            take(top, sample);
            heard_ns = now_ns();
        }
    }
}

static int show_live(struct top *top)
{
    struct screen screen;
    if (pipe2(top->samples, O_CLOEXEC) < 0)
        return fail("cannot make a pipe: %m");
    int status = screen_open(&screen);
    if (status)
        return status;
    pthread_t fetcher;
    int error = pthread_create(&fetcher, NULL, keep_fetching, top);
    if (!error) {
        pthread_detach(fetcher);
        watch(top, &screen);
    }
    screen_close(&screen);
    return error ? fail("cannot start a thread: %s", strerror(error)) : 0;
}

int run_top(const struct options *options)
{
    static struct top top; /* The fetching thread may be waiting for the daemon, so it is left to the exit. */
    top.options = *options;
    take(&top, fetch(&top));
    if (!top.report)
        return fail("%s", top.failure);
    bool live = options->format == AS_TABLE && !options->count && screen_is_possible();
    return live ? show_live(&top) : print_snapshots(&top);
}
