#include "daemon/control.h"

#include "daemon/nng_quirks.h"
#include "daemon/ops.h"
#include "daemon/peer.h"

#include <nng/protocol/reqrep0/rep.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MESSAGES_A_TURN 64 /* so that a flood leaves time for the rest of the loop */
#define REQUEST_ID_BYTES 4
#define NNG_VERSION (NNG_MAJOR_VERSION * 100 + NNG_MINOR_VERSION)

struct pipe_event {
    struct erg_note note;
    struct erg_server *server;
    nng_pipe pipe;
    uint64_t user, process;
};

static void pipe_came(struct erg_note *note)
{
    struct pipe_event *event = ERG_CONTAINER(note, struct pipe_event, note);
    if (!event->server->stopping)
        erg__peer_add(event->server, event->pipe, event->user, (pid_t)event->process);
    free(event);
}

static void pipe_went(struct erg_note *note)
{
    struct pipe_event *event = ERG_CONTAINER(note, struct pipe_event, note);
    struct erg_peer *peer = erg__peer_find(event->server, event->pipe);
    if (peer)
        erg__peer_drop(peer);
    free(event);
}

static bool admit(struct pipe_event *event, nng_pipe pipe)
{
    return nng_pipe_get_uint64(pipe, NNG_OPT_IPC_PEER_UID, &event->user) == 0 &&
           nng_pipe_get_uint64(pipe, NNG_OPT_IPC_PEER_PID, &event->process) == 0 && erg__outlet_open(pipe);
}

/* On one of nng's threads. A pipe is reported before its first message can arrive. */
static void on_pipe_event(nng_pipe pipe, nng_pipe_ev kind, void *server)
{
    struct pipe_event *event = calloc(1, sizeof *event);
    bool came = kind == NNG_PIPE_EV_ADD_PRE;
    if (!came)
        erg__outlet_close(pipe);
    if (!event || (came && !admit(event, pipe))) {
        nng_pipe_close(pipe);
        free(event);
        return;
    }
    event->server = server;
    event->pipe = pipe;
    erg__inbox_post(&event->server->inbox, &event->note, came ? pipe_came : pipe_went);
}

static void on_messages(void *owner)
{
    struct erg_server *server = owner;
    nng_msg *wire;
    for (int i = 0; i < MESSAGES_A_TURN && nng_recvmsg(server->control, &wire, NNG_FLAG_NONBLOCK) == 0; i++) {
        erg__inbox_drain(&server->inbox); /* News of this message's pipe may still be there. */
        struct erg_call *call = erg__call_begin(server, wire);
        if (call)
            erg__ops_serve(call);
    }
}

int erg__control_init(struct erg_server *server)
{
#if NNG_VERSION >= 108 && NNG_VERSION < 200
    /* By default their number grows with the machine's cores, and all they do here is move bytes. */
    nng_init_set_parameter(NNG_INIT_MAX_TASK_THREADS, 2);
    nng_init_set_parameter(NNG_INIT_MAX_EXPIRE_THREADS, 1);
    nng_init_set_parameter(NNG_INIT_MAX_POLLER_THREADS, 1);
#endif
    nng_socket *control = &server->control;
    int descriptor, cause;
    if ((cause = nng_rep0_open_raw(control)) ||
        (cause = nng_socket_set_size(*control, NNG_OPT_RECVMAXSZ, ERG_MAX_MESSAGE_BYTES + REQUEST_ID_BYTES)) ||
        (cause = nng_pipe_notify(*control, NNG_PIPE_EV_ADD_PRE, on_pipe_event, server)) ||
        (cause = nng_pipe_notify(*control, NNG_PIPE_EV_REM_POST, on_pipe_event, server)) ||
        (cause = nng_socket_get_int(*control, NNG_OPT_RECVFD, &descriptor)))
        return ERG_FAIL(ERG_E_SYSTEM, "cannot start nng: %s", nng_strerror(cause));
    return erg__watch_start(&server->control_watch, descriptor, UV_READABLE, on_messages, server);
}

int erg__control_listen(struct erg_server *server)
{
    char url[ERG_SUFFIXED_SIZE];
    snprintf(url, sizeof url, "ipc://%s", server->config.socket);
    nng_listener listener;
    int cause;
    if ((cause = nng_listener_create(&listener, server->control, url)) ||
        (cause = nng_listener_set_int(listener, NNG_OPT_IPC_PERMISSIONS, server->config.socket_mode)) ||
        (cause = nng_listener_start(listener, 0)))
        return ERG_FAIL(ERG_E_SYSTEM, "cannot listen on %s: %s", server->config.socket, nng_strerror(cause));
    server->control_listens = true;
    return 0;
}

void erg__control_stop(struct erg_server *server)
{
    erg__watch_stop(&server->control_watch);
    if (server->control_listens)
        unlink(server->config.socket);
}
