/* For bench/round_trip.py, times three things by turns: an "evaluate" sent with libnng, messages of the same sizes to a
 * bare nng echo in another process, and the same evaluation by liberg. */
#include "erg.h"
#include "protocol/message.h"

#include <nng/nng.h>
#include <nng/protocol/reqrep0/rep.h>
#include <nng/protocol/reqrep0/req.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define USAGE "usage: round-trip-timer SOCKET SYSTEM COORDS MODEL_ID SECONDS\n"
#define ROUNDS 10
#define WARM_CALLS 2
#define MOST_CALLS 100000
#define PATIENCE_MS 60000

enum { SOCKET = 1, SYSTEM, COORDS, MODEL_ID, SECONDS, ARGUMENTS };

struct trial {
    nng_socket daemon, echo;
    char *body; /* of an "evaluate" */
    size_t request_bytes, reply_bytes;
    erg_handle *handle;
    struct erg_request request;
};

static void give_up(const char *cause)
{
    fprintf(stderr, "round-trip-timer: %s\n", cause);
    _exit(EXIT_FAILURE);
}

static int check(int result)
{
    if (result < 0)
        give_up(erg_message());
    return result;
}

static void check_nng(int cause)
{
    if (cause)
        give_up(nng_strerror(cause));
}

/* A request starts with the size of its reply. */
static void serve_echoes(const char *url, int ready)
{
    nng_socket socket;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    check_nng(nng_rep0_open(&socket));
    check_nng(nng_socket_set_size(socket, NNG_OPT_RECVMAXSZ, 0));
    check_nng(nng_listen(socket, url, NULL, 0));
    close(ready);
    for (;;) {
        nng_msg *wire;
        size_t reply_bytes;
        check_nng(nng_recvmsg(socket, &wire, 0));
        memcpy(&reply_bytes, nng_msg_body(wire), sizeof reply_bytes);
        check_nng(nng_msg_realloc(wire, reply_bytes));
        check_nng(nng_sendmsg(socket, wire, 0));
    }
}

/* Before any use of nng, which a forked child does not survive. Returns once it listens. */
static void start_echo(const char *url)
{
    int ends[2];
    char byte;
    const pid_t child = pipe(ends) < 0 ? -1 : fork();
    if (child == 0)
        serve_echoes(url, ends[1]);
    if (child < 0 || close(ends[1]) < 0 || read(ends[0], &byte, 1) < 0)
        give_up("cannot start the echo");
    close(ends[0]);
}

static nng_socket dial(const char *url)
{
    nng_socket socket;
    check_nng(nng_req0_open(&socket));
    check_nng(nng_socket_set_size(socket, NNG_OPT_RECVMAXSZ, 0));
    check_nng(nng_socket_set_ms(socket, NNG_OPT_REQ_RESENDTIME, NNG_DURATION_INFINITE));
    check_nng(nng_socket_set_ms(socket, NNG_OPT_RECVTIMEO, PATIENCE_MS));
    check_nng(nng_dial(socket, url, NULL, 0));
    return socket;
}

static nng_msg *ask(nng_socket socket, char *body, size_t bytes)
{
    nng_msg *reply;
    check_nng(nng_send(socket, body, bytes, 0));
    check_nng(nng_recvmsg(socket, &reply, 0));
    return reply;
}

static struct erg_msg parse(nng_msg *reply)
{
    struct erg_msg msg;
    check(erg__msg_parse(&msg, nng_msg_body(reply), nng_msg_len(reply)));
    check(erg__msg_error(&msg));
    return msg;
}

static void by_socket(struct trial *trial)
{
    nng_msg *reply = ask(trial->daemon, trial->body, trial->request_bytes);
    if (nng_msg_len(reply) != trial->reply_bytes)
        give_up("the daemon's reply has changed");
    nng_msg_free(reply);
}

static void by_echo(struct trial *trial)
{
    char kept[sizeof trial->reply_bytes];
    memcpy(kept, trial->body, sizeof kept);
    memcpy(trial->body, &trial->reply_bytes, sizeof kept);
    nng_msg_free(ask(trial->echo, trial->body, trial->request_bytes));
    memcpy(trial->body, kept, sizeof kept);
}

static void by_liberg(struct trial *trial)
{
    check(erg_evaluate(trial->handle, &trial->request));
}

/* Writes the message for the trial's request, and checks that it gets liberg's energy. */
static void compose(struct trial *trial, const char *handle, size_t atoms)
{
    struct erg_draft draft = erg__draft("evaluate");
    erg__draft_text(&draft, draft.head, "handle", handle);
    erg__draft_bool(&draft, draft.head, "forces", trial->request.forces);
    erg__draft_array(&draft, draft.head, "positions", ERG_FLOAT64, trial->request.positions, 3 * atoms);
    if (trial->request.boxes)
        erg__draft_array(&draft, draft.head, "boxes", ERG_FLOAT64, trial->request.boxes, 9);
    check(erg__draft_finish(&draft, &trial->body, &trial->request_bytes));
    nng_msg *reply = ask(trial->daemon, trial->body, trial->request_bytes);
    struct erg_msg msg = parse(reply);
    struct erg_array energies;
    check(erg__msg_array(&msg, msg.head, "energies", ERG_FLOAT64, &energies));
    by_liberg(trial);
    if (energies.count != 1 || *(double *)energies.items != *trial->request.energies)
        give_up("the socket's energy is not liberg's");
    trial->reply_bytes = nng_msg_len(reply);
    free(energies.items);
    erg__msg_free(&msg);
    nng_msg_free(reply);
}

static int rising(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, rising);
    return values[count / 2];
}

static double median_call_us(void (*call)(struct trial *), struct trial *trial, double seconds)
{
    static double times[MOST_CALLS];
    size_t calls = 0;
    for (int i = 0; i < WARM_CALLS; i++)
        call(trial);
    for (double spent = 0; calls < MOST_CALLS && (!calls || spent < seconds * 1e6); calls++) {
        const int64_t began = erg__now_ns();
        call(trial);
        spent += times[calls] = (double)(erg__now_ns() - began) / 1e3;
    }
    return median(times, calls);
}

static void time_trial(struct trial *trial, double seconds)
{
    static const struct {
        const char *name;
        void (*call)(struct trial *);
    } ways[] = { { "echo", by_echo }, { "socket", by_socket }, { "liberg", by_liberg } };
    double medians[ERG_COUNT(ways)][ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++)
        for (size_t way = 0; way < ERG_COUNT(ways); way++)
            medians[way][round] = median_call_us(ways[way].call, trial, seconds / ROUNDS);
    printf("{\"request_bytes\":%zu,\"reply_bytes\":%zu", trial->request_bytes, trial->reply_bytes);
    for (size_t way = 0; way < ERG_COUNT(ways); way++) {
        const double middle = median(medians[way], ROUNDS);
        printf(",\"%s\":{\"median\":%.1f,\"least\":%.1f}", ways[way].name, middle, medians[way][0]);
    }
    puts("}");
}

static void open_on_socket(nng_socket daemon, const char *model, char *handle, size_t size)
{
    struct erg_draft draft = erg__draft("open");
    erg__draft_text(&draft, draft.head, "model", model);
    char *body;
    size_t bytes;
    check(erg__draft_finish(&draft, &body, &bytes));
    nng_msg *reply = ask(daemon, body, bytes);
    struct erg_msg msg = parse(reply);
    const char *text = "";
    check(erg__json_text(msg.head, "handle", &text));
    snprintf(handle, size, "%s", text);
    erg__msg_free(&msg);
    nng_msg_free(reply);
    free(body);
}

int main(int argc, char **argv)
{
    if (argc != ARGUMENTS) {
        fputs(USAGE, stderr);
        return 2;
    }
    char url[256], echo_url[256], handle[64];
    snprintf(url, sizeof url, "ipc://%s", argv[SOCKET]);
    snprintf(echo_url, sizeof echo_url, "ipc://%s.echo", argv[SOCKET]);
    start_echo(echo_url);
    erg_model *model;
    erg_reader *reader;
    erg_client *client;
    check(erg_model_read(&model, argv[SYSTEM]));
    const size_t atoms = erg_model_atoms(model);
    double box[9], energy, *positions = calloc(2 * atoms, sizeof(double[3]));
    check(erg_reader_open_for(&reader, argv[COORDS], model, 0));
    if (!positions || !check(erg_reader_next(reader, positions, box)))
        give_up("no frame could be read");
    erg_reader_close(reader);
    struct trial trial = {
        .daemon = dial(url),
        .echo = dial(echo_url),
        .request = { .frames = 1, .positions = positions, .boxes = box[0] != 0 ? box : NULL, .energies = &energy },
    };
    check(erg_connect(&client, argv[SOCKET], NULL));
    check(erg_open(&trial.handle, client, model, ERG_MIXED));
    erg_disconnect(client);
    erg_model_free(model);
    open_on_socket(trial.daemon, argv[MODEL_ID], handle, sizeof handle);
    for (int with_forces = 0; with_forces < 2; with_forces++) {
        trial.request.forces = with_forces ? positions + 3 * atoms : NULL;
        compose(&trial, handle, atoms);
        time_trial(&trial, strtod(argv[SECONDS], NULL));
        free(trial.body);
    }
    erg_close(trial.handle);
    free(positions);
    return 0;
}
