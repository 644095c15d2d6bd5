/* The timed loops of interfaces.py that must be in C: calls of liberg, and messages by libnng. liberg's functions come
 * from the Python package, so that both languages run the same code on the same handle. */
#include "erg.h"

#include <nng/nng.h>
#include <nng/protocol/reqrep0/rep.h>
#include <nng/protocol/reqrep0/req.h>
#include <string.h>
#include <time.h>

#define PATIENCE_MS 10000

/* One call, whose members mean what its function below makes of them. */
struct call {
    void *subject; /* a handle, or a socket */
    void *first, *second;
    size_t count;
    /* Unless NULL, `bytes` are copied from here before each call: an input that the call replaces. */
    const void *fresh;
    void *stale;
    size_t bytes;
};

ERG_API int call_energy(struct call *call)
{
    double *outputs = call->second;
    return erg_energy(call->subject, call->first, NULL, outputs, call->count ? outputs + 1 : NULL);
}

ERG_API int call_evaluate(struct call *call)
{
    return erg_evaluate(call->subject, call->first);
}

ERG_API int call_trial(struct call *call)
{
    return erg_trial(call->subject, call->first, call->count, call->second);
}

ERG_API int call_sweep(struct call *call)
{
    const struct erg_chains *chains = call->second;
    *chains->chains = (struct erg_chain){ 0 };
    return erg_sweep_chains(call->subject, call->first, chains);
}

ERG_API int call_minimize(struct call *call)
{
    return erg_minimize(call->subject, call->first);
}

ERG_API int call_groups(struct call *call)
{
    return erg_groups(call->subject, call->first);
}

ERG_API int call_score(struct call *call)
{
    return erg_score(call->subject, call->first);
}

ERG_API int call_contacts(struct call *call)
{
    size_t count;
    return erg_contacts(call->subject, call->first, call->count, call->second, NULL, &count);
}

/* This and the functions below that use nng return 0, or minus its error. */
ERG_API int exchange(const nng_socket *socket, void *body, size_t bytes, nng_msg **reply)
{
    int cause = nng_send(*socket, body, bytes, 0);
    return -(cause ? cause : nng_recvmsg(*socket, reply, 0));
}

ERG_API int call_socket(struct call *call)
{
    nng_msg *reply = NULL;
    int result = exchange(call->subject, call->first, call->count, &reply);
    if (!result)
        nng_msg_free(reply);
    return result;
}

static double now_us(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

/* Takes the calls in turn until `times` has `count`. Returns 0, or the first error. */
ERG_API int time_calls(int (*run)(struct call *), struct call *calls, size_t different, double *times, size_t count)
{
    for (size_t k = 0; k < count; k++) {
        struct call *call = &calls[k % different];
        const double began = now_us();
        if (call->fresh)
            memcpy(call->stale, call->fresh, call->bytes);
        int result = run(call);
        times[k] = now_us() - began;
        if (result < 0)
            return result;
    }
    return 0;
}

ERG_API int dial(nng_socket *socket, const char *url)
{
    int cause;
    if ((cause = nng_req0_open(socket)) || (cause = nng_socket_set_size(*socket, NNG_OPT_RECVMAXSZ, 0)) ||
        (cause = nng_socket_set_ms(*socket, NNG_OPT_REQ_RESENDTIME, NNG_DURATION_INFINITE)) ||
        (cause = nng_socket_set_ms(*socket, NNG_OPT_SENDTIMEO, PATIENCE_MS)) ||
        (cause = nng_socket_set_ms(*socket, NNG_OPT_RECVTIMEO, PATIENCE_MS)))
        return -cause;
    return -nng_dial(*socket, url, NULL, 0);
}

ERG_API int listen_for_echoes(nng_socket *socket, const char *url)
{
    int cause;
    if ((cause = nng_rep0_open(socket)) || (cause = nng_socket_set_size(*socket, NNG_OPT_RECVMAXSZ, 0)))
        return -cause;
    return -nng_listen(*socket, url, NULL, 0);
}

/* A request starts with the size of its reply, and the microseconds to be busy for first. It returns only if it fails.
 */
ERG_API int serve_echoes(const nng_socket *socket)
{
    int cause;
    for (nng_msg *wire; !(cause = nng_recvmsg(*socket, &wire, 0));) {
        size_t asked[2];
        memcpy(asked, nng_msg_body(wire), sizeof asked);
        for (const double until = now_us() + (double)asked[1]; asked[1] && now_us() < until;)
            continue;
        if ((cause = nng_msg_realloc(wire, asked[0])) || (cause = nng_sendmsg(*socket, wire, 0)))
            break;
    }
    return -cause;
}
