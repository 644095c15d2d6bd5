#include "daemon/control.h"

#include "daemon/access.h"
#include "daemon/call_line.h"
#include "daemon/heap.h"
#include "daemon/nng_quirks.h"
#include "daemon/outlet.h"
#include "daemon/peer.h"

#include <nng/protocol/reqrep0/rep.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define MESSAGES_A_PASS 256 /* so that a flood leaves time for the rest of the loop */
#define NNG_VERSION (NNG_MAJOR_VERSION * 100 + NNG_MINOR_VERSION)

struct pipe_event {
    struct erg_note note;
    struct erg_server *server;
    nng_pipe pipe;
    struct erg_asker asker;
};

static void pipe_came(struct erg_note *note)
{
    struct pipe_event *event = ERG_CONTAINER(note, struct pipe_event, note);
    if (!event->server->stopping)
        erg__peer_add(event->asker, event->pipe);
    free(event);
}

static void pipe_went(struct erg_note *note)
{
    struct pipe_event *event = ERG_CONTAINER(note, struct pipe_event, note);
    struct erg_peer *peer = erg__peer_find(event->server, event->pipe);
    if (peer)
        erg__peer_drop(peer);
    erg__heap_trim_when_quiet();
    free(event);
}

static bool admit(struct erg_server *server, nng_pipe pipe, struct erg_asker *asker)
{
    uint64_t uid, process;
    if (nng_pipe_get_uint64(pipe, NNG_OPT_IPC_PEER_UID, &uid) ||
        nng_pipe_get_uint64(pipe, NNG_OPT_IPC_PEER_PID, &process))
        return false;
    *asker = (struct erg_asker){ erg__user_find(server, (uid_t)uid), (pid_t)process };
    return asker->user && erg__outlet_open(pipe, erg__socket_asked_about(), asker->user);
}

/* On one of nng's threads. A pipe is reported before its first message can arrive. */
static void on_pipe_event(nng_pipe pipe, nng_pipe_ev kind, void *server)
{
    struct pipe_event *event = calloc(1, sizeof *event);
    bool came = kind == NNG_PIPE_EV_ADD_PRE;
    if (!came)
        erg__outlet_close(pipe);
    if (!event || (came && !admit(server, pipe, &event->asker))) {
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
    for (int i = 0; i < MESSAGES_A_PASS && nng_recvmsg(server->control, &wire, NNG_FLAG_NONBLOCK) == 0; i++) {
        erg__inbox_drain(&server->inbox); /* News of this message's pipe may still be there. */
        struct erg_call *call = erg__call_begin(server, wire);
        if (call)
            erg__call_line_up(call);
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
        (cause = nng_socket_set_size(*control, NNG_OPT_RECVMAXSZ, ERG_MAX_MESSAGE_BYTES + ERG_REQUEST_ID_BYTES)) ||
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
    mode_t usual = umask(erg__access_umask(&server->config));
    int cause = nng_listen(server->control, url, NULL, 0);
    umask(usual);
    if (cause)
        return ERG_FAIL(ERG_E_SYSTEM, "cannot listen on %s: %s", server->config.socket, nng_strerror(cause));
    server->control_listens = true;
    return erg__access_apply(&server->config, "");
}

void erg__control_stop(struct erg_server *server)
{
    erg__watch_stop(&server->control_watch);
    if (server->control_listens)
        unlink(server->config.socket);
}
