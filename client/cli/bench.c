/* erg bench. The parent prepares the inputs and forks the clients. Each opens a handle and waits at a barrier; then
 * all warm up until one moment and measure until another. The parent sleeps throughout. */
#include "client/cli/histogram.h"
#include "client/cli/workload.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define WARM_UP_SHARE 0.1 /* of the time measured */

/* Written by one client, and read by the parent once that client has ended. */
struct result {
    char failure[1024];
    int64_t began_ns, ended_ns;
    struct histogram latencies; /* ns */
};

struct shared {
    int64_t start_ns, stop_ns; /* left at 0 to call the run off */
    struct result results[];
};

struct bench {
    const struct options *options;
    struct workload workload;
    erg_client *client;
    struct shared *shared;
    /* Barriers: nothing is written, and a read returns once every write end is closed, by a death too. */
    int ready[2], go[2];
};

struct client {
    const struct bench *bench;
    struct result *result;
    erg_handle *handle;
    size_t start; /* the next call's first frame */
};

static void pass_barrier(const int ends[2])
{
    char byte = 0;
    close(ends[1]);
    while (read(ends[0], &byte, 1) > 0)
        continue;
    close(ends[0]);
}

/* Returns an error, or the first status that is not ERG_OK. */
static int evaluate_batch(erg_handle *handle, const struct erg_request *request)
{
    int outcome = erg_evaluate(handle, request);
    for (size_t i = 0; i < request->frames * MAX(request->states, 1) && outcome >= 0; i++)
        if (request->statuses[i] != ERG_OK)
            return request->statuses[i];
    return outcome < 0 ? outcome : ERG_OK;
}

static bool record_failure(struct client *client, int outcome)
{
    char *failure = client->result->failure;
    if (outcome < 0)
        snprintf(failure, sizeof client->result->failure, "%s", erg_message());
    else
        snprintf(failure, sizeof client->result->failure, "%s: a frame's status is %s; only sound frames can be timed",
                 client->bench->workload.source.path, erg_status_name(outcome));
    return false;
}

static inline bool call(struct client *client)
{
    const struct workload *workload = &client->bench->workload;
    struct erg_request request = workload->batch.request;
    request.positions += client->start * workload->source.atoms * 3;
    if (request.boxes)
        request.boxes += client->start * 9;
    if (++client->start == workload->starts)
        client->start = 0;
    int outcome = client->bench->options->batch || request.states
                      ? evaluate_batch(client->handle, &request)
                      : erg_energy(client->handle, request.positions, request.boxes, request.energies, request.forces);
    return outcome == ERG_OK || record_failure(client, outcome);
}

/* One reading of the clock ends a call and begins the next, so the latencies add up to the whole time. */
static void measure(struct client *client, int64_t start_ns, int64_t stop_ns)
{
    while (now_ns() < start_ns)
        if (!call(client))
            return;
    struct result *result = client->result;
    int64_t now = result->began_ns = now_ns();
    do {
        int64_t before = now;
        if (!call(client))
            return;
        now = now_ns();
        histogram_add(&result->latencies, (uint64_t)(now - before));
    } while (now < stop_ns);
    result->ended_ns = now;
}

static _Noreturn void be_client(const struct bench *bench, struct result *result)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    struct client client = { .bench = bench, .result = result };
    int err = source_open_handle_of(&bench->workload.source, bench->client, &client.handle);
    bool sound = err < 0 ? record_failure(&client, err) : call(&client);
    close(bench->ready[1]);
    pass_barrier(bench->go);
    if (sound && bench->shared->stop_ns)
        measure(&client, bench->shared->start_ns, bench->shared->stop_ns);
    _exit(EXIT_SUCCESS); /* The daemon frees the handle. */
}

static const char *first_failure(const struct bench *bench)
{
    for (size_t i = 0; i < bench->options->clients; i++)
        if (*bench->shared->results[i].failure)
            return bench->shared->results[i].failure;
    return NULL;
}

static int await_word(void)
{
    puts("ready");
    fflush(stdout);
    return getchar() == EOF ? fail("standard input ended before the line that --hold waits for") : 0;
}

static int run_clients(struct bench *bench)
{
    int status = 0;
    for (size_t i = 0; i < bench->options->clients && !status; i++) {
        pid_t pid = fork();
        if (pid == 0)
            be_client(bench, &bench->shared->results[i]);
        if (pid < 0)
            status = fail("cannot start client %zu: %m", i);
    }
    pass_barrier(bench->ready);
    if (!status && !first_failure(bench) && bench->options->hold)
        status = await_word();
    if (!status && !first_failure(bench)) {
        double measured_ns = bench->options->seconds * 1e9;
        bench->shared->start_ns = now_ns() + (int64_t)(WARM_UP_SHARE * measured_ns);
        bench->shared->stop_ns = bench->shared->start_ns + (int64_t)measured_ns;
    }
    close(bench->go[0]);
    close(bench->go[1]);
    while (wait(NULL) > 0)
        continue;
    return !status && first_failure(bench) ? fail("%s", first_failure(bench)) : status;
}

static void print_summary(const struct bench *bench, const struct result *all)
{
    const struct options *options = bench->options;
    size_t frames = bench->workload.batch.request.frames;
    double seconds = (double)(all->ended_ns - all->began_ns) / 1e9;
    double per_second = (double)(all->latencies.count * frames) / seconds;
    double p50 = histogram_percentile(&all->latencies, 0.5) / 1e3;
    double p99 = histogram_percentile(&all->latencies, 0.99) / 1e3;
    double p999 = histogram_percentile(&all->latencies, 0.999) / 1e3;
    const char *engine = erg_engine(bench->client);
    if (options->format == AS_JSON) {
        printf("{\"engine\":\"%s\",\"p50_us\":%.3f,\"p99_us\":%.3f,\"per_second\":%.8g,\"p999_us\":%.3f}\n", engine,
               p50, p99, per_second, p999);
        return;
    }
    printf("engine         %s, %s precision\n", engine, options->precision == ERG_DOUBLE ? "double" : "mixed");
    printf("asked for      %s of %zu atoms\n", options->forces ? "energy and forces" : "energy",
           bench->workload.source.atoms);
    printf("clients        %zu\nframes a call  %zu\n", options->clients, frames);
    if (options->states)
        printf("states         %zu\n", bench->workload.source.states.count);
    printf("calls          %zu in %.2f s\n", (size_t)all->latencies.count, seconds);
    printf("median         %.2f us a call\np99            %.2f us a call\n", p50, p99);
    printf("p99.9          %.2f us a call\n", p999);
    printf("throughput     %.1f frames/s\n", per_second);
}

/* Gathers every client's result into the first's. */
static int summarise(const struct bench *bench)
{
    struct result *all = bench->shared->results;
    for (size_t i = 0; i < bench->options->clients; i++)
        if (!all[i].ended_ns)
            return fail("client %zu was killed before it finished", i);
    for (const struct result *other = all + 1; other < all + bench->options->clients; other++) {
        histogram_merge(&all->latencies, &other->latencies);
        all->began_ns = MIN(all->began_ns, other->began_ns);
        all->ended_ns = MAX(all->ended_ns, other->ended_ns);
    }
    print_summary(bench, all);
    return 0;
}

static int run_connected(struct bench *bench)
{
    size_t bytes = sizeof(struct shared) + bench->options->clients * sizeof(struct result);
    bench->shared = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (bench->shared == MAP_FAILED || pipe2(bench->ready, O_CLOEXEC) < 0 || pipe2(bench->go, O_CLOEXEC) < 0)
        return fail("cannot prepare the clients: %m");
    int status = run_clients(bench);
    if (!status)
        status = summarise(bench);
    munmap(bench->shared, bytes);
    return status;
}

int run_bench(const struct options *options)
{
    struct bench bench = { .options = options };
    int status = workload_create(&bench.workload, options);
    if (!status && erg_connect(&bench.client, options->socket, options->engine) < 0)
        status = fail_with_library_message();
    if (!status) {
        status = run_connected(&bench);
        erg_disconnect(bench.client);
    }
    workload_free(&bench.workload);
    return status;
}
