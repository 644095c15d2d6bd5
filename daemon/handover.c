#include "daemon/handover.h"

#include "daemon/access.h"
#include "daemon/served_handle.h"

#include <errno.h>
#include <linux/sockios.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define ACCEPT_PAUSE_MS 50
#define UNREAD_LOOK_MS 250

/* A connection that has yet to show its whole token, or to read the descriptor of a lane that has ended. */
struct erg_visitor {
    LIST_ENTRY(erg_visitor) link;
    struct erg_asker asker;
    int socket;
    struct erg_watch *watch;
    struct erg_alarm *deadline;
    char token[ERG_TOKEN_BYTES];
    size_t received;
};

/* libuv binds the socket and removes its file, but its own accepting can spin when descriptors run out. */
static struct {
    int socket;
    struct erg_watch *watch;
    struct erg_alarm *pause;
} door;

/* An error goes with this thread's message. The socket's buffer is empty, so this never has to wait. */
static bool send_verdict(int socket, int error, int descriptor)
{
    struct erg_verdict_packet packet;
    erg__verdict_packet_init(&packet);
    packet.verdict.error = error;
    snprintf(packet.verdict.message, sizeof packet.verdict.message, "%s", error ? erg__message() : "");
    struct cmsghdr *control = CMSG_FIRSTHDR(&packet.header);
    *control = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS };
    memcpy(CMSG_DATA(control), &descriptor, sizeof descriptor);
    if (descriptor < 0)
        packet.header.msg_controllen = 0;
    return sendmsg(socket, &packet.header, MSG_DONTWAIT | MSG_NOSIGNAL) == sizeof packet.verdict;
}

static bool has_unread(int socket)
{
    int bytes;
    return ioctl(socket, SIOCOUTQ, &bytes) == 0 && bytes > 0;
}

static void on_lane_closed(void *handle)
{
    erg__served_handle_close(handle);
}

static void start_lane(struct erg_wait *wait)
{
    struct erg_served_handle *handle = ERG_CONTAINER(wait, struct erg_served_handle, wait);
    int error = erg__served_lane_start(handle->lane);
    if (error == ERG_E_MEMORY && erg__room_make(handle->peer->server, wait))
        return;
    if (error)
        erg__log_refusal(handle->peer->asker, error);
    if (!send_verdict(handle->lane->socket, error, -1) || error)
        erg__served_handle_close(handle);
}

/* From here on the socket's bytes are the dispatcher's to read. No lane is served before its descriptor is read. */
static void on_lane_mapped(void *owner)
{
    struct erg_served_handle *handle = owner;
    int socket = handle->lane->socket;
    char byte;
    if (recv(socket, &byte, 1, MSG_DONTWAIT) != 1 || has_unread(socket) ||
        erg__watch_start(&handle->lane_watch, socket, UV_DISCONNECT, on_lane_closed, handle) < 0) {
        erg__served_handle_close(handle);
        return;
    }
    erg__alarm_stop(&handle->deadline);
    handle->wait.retry = start_lane;
    start_lane(&handle->wait);
}

/* Takes the socket. */
static void offer_lane(struct erg_served_handle *handle, int socket)
{
    handle->lane->socket = socket;
    int error = erg__watch_start(&handle->lane_watch, socket, UV_READABLE, on_lane_mapped, handle);
    if (!send_verdict(socket, error, error ? -1 : handle->lane->file) || error)
        erg__served_handle_close(handle);
}

/* Gives its socket. */
static int free_visitor(struct erg_visitor *visitor)
{
    int socket = visitor->socket;
    LIST_REMOVE(visitor, link);
    visitor->asker.user->visitors--;
    erg__watch_stop(&visitor->watch);
    erg__alarm_stop(&visitor->deadline);
    free(visitor);
    return socket;
}

static void turn_away(int socket, int error)
{
    send_verdict(socket, error, -1);
    close(socket);
}

static void refuse_visitor(struct erg_visitor *visitor, int error)
{
    erg__log_refusal(visitor->asker, error);
    turn_away(free_visitor(visitor), error);
}

static void on_token_bytes(void *owner)
{
    struct erg_visitor *visitor = owner;
    ssize_t got = recv(visitor->socket, visitor->token + visitor->received, ERG_TOKEN_BYTES - visitor->received, 0);
    if (got == 0 || (got < 0 && errno != EAGAIN)) {
        close(free_visitor(visitor));
        return;
    }
    if (got < 0 || (visitor->received += got) < ERG_TOKEN_BYTES)
        return;
    struct erg_served_handle *handle = erg__served_handle_redeem(visitor->asker.user, visitor->token);
    if (handle)
        offer_lane(handle, free_visitor(visitor));
    else
        refuse_visitor(visitor, ERG_FAIL(ERG_E_UNKNOWN, "unknown token: each is good once, for the user who got it, "
                                                        "and within \"handshake_ms\""));
}

static void on_deadline(void *visitor)
{
    refuse_visitor(visitor, ERG_FAIL(ERG_E_TIMEOUT, "no token came within \"handshake_ms\""));
}

/* A user may have a visitor for each handle, besides those that the limit allows. */
static int identify(struct erg_server *server, int socket, struct erg_asker *asker)
{
    struct ucred who;
    socklen_t size = sizeof who;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &who, &size) < 0)
        return ERG_FAIL(ERG_E_SYSTEM, "the daemon cannot tell who has connected: %m");
    struct erg_user *user = erg__user_find(server, who.uid);
    if (!user)
        return ERG_NO_MEMORY();
    *asker = (struct erg_asker){ user, who.pid };
    if (user->visitors >= user->handles + erg__limit(server, ERG_LIMIT_WAITING_CONNECTIONS))
        return erg__refuse(*asker, ERG_LIMIT_WAITING_CONNECTIONS,
                           "that many of this user's have shown no token, or not read their lane");
    return 0;
}

static struct erg_visitor *add_visitor(struct erg_asker asker, int socket)
{
    struct erg_visitor *visitor = malloc(sizeof *visitor);
    if (!visitor)
        return NULL;
    *visitor = (struct erg_visitor){ .asker = asker, .socket = socket };
    LIST_INSERT_HEAD(&asker.user->server->visitors, visitor, link);
    asker.user->visitors++;
    return visitor;
}

static void receive_visitor(struct erg_server *server, int socket)
{
    struct erg_asker asker = { 0 };
    struct erg_visitor *visitor = NULL;
    int error = identify(server, socket, &asker);
    if (error || !(visitor = add_visitor(asker, socket))) {
        turn_away(socket, error ? error : ERG_NO_MEMORY());
        return;
    }
    if ((error = erg__alarm_set(&visitor->deadline, server->config.handshake_ms, on_deadline, visitor)) ||
        (error = erg__watch_start(&visitor->watch, socket, UV_READABLE, on_token_bytes, visitor)))
        refuse_visitor(visitor, error);
}

static void close_once_read(void *owner)
{
    struct erg_visitor *visitor = owner;
    if (!has_unread(visitor->socket) ||
        erg__alarm_set(&visitor->deadline, UNREAD_LOOK_MS, close_once_read, visitor) < 0)
        close(free_visitor(visitor));
}

/* A descriptor that was sent and never read counts against the daemon's RLIMIT_NOFILE, even once this end is closed.
 * So the connection counts against its user until the peer has read or closed, for which there is no event. */
void erg__handover_see_off(struct erg_user *user, int socket)
{
    struct erg_visitor *visitor = NULL;
    if (user->server->stopping || !has_unread(socket) ||
        !(visitor = add_visitor((struct erg_asker){ user, 0 }, socket))) {
        close(socket);
        return;
    }
    shutdown(socket, SHUT_RDWR);
    close_once_read(visitor);
}

static void open_door(void *server);

/* With no descriptor to spare, connections wait in the socket's queue. */
static void on_connection(void *server)
{
    int socket = accept4(door.socket, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (socket >= 0)
        receive_visitor(server, socket);
    else if (errno != EAGAIN && erg__alarm_set(&door.pause, ACCEPT_PAUSE_MS, open_door, server) == 0)
        erg__watch_stop(&door.watch);
}

static void open_door(void *server)
{
    if (erg__watch_start(&door.watch, door.socket, UV_READABLE, on_connection, server) < 0)
        (void)erg__alarm_set(&door.pause, ACCEPT_PAUSE_MS, open_door, server);
}

int erg__handover_listen(struct erg_server *server)
{
    char path[ERG_SUFFIXED_SIZE];
    snprintf(path, sizeof path, "%s" ERG_LANE_SUFFIX, server->config.socket);
    uv_pipe_t *listener = &server->lane_listener;
    uv_pipe_init(uv_default_loop(), listener, false);
    listener->data = server;
    mode_t usual = umask(erg__access_umask(&server->config));
    int result = uv_pipe_bind(listener, path);
    umask(usual);
    if (!result && !(result = uv_fileno((uv_handle_t *)listener, &door.socket)) && listen(door.socket, SOMAXCONN) < 0)
        result = uv_translate_sys_error(errno);
    if (result)
        return ERG_FAIL(ERG_E_SYSTEM, "cannot listen on %s: %s", path, uv_strerror(result));
    int error = erg__access_apply(&server->config, ERG_LANE_SUFFIX);
    return error ? error : erg__watch_start(&door.watch, door.socket, UV_READABLE, on_connection, server);
}

void erg__handover_stop(struct erg_server *server)
{
    for (struct erg_visitor *visitor = LIST_FIRST(&server->visitors), *next; visitor; visitor = next) {
        next = LIST_NEXT(visitor, link);
        close(free_visitor(visitor));
    }
    erg__watch_stop(&door.watch);
    erg__alarm_stop(&door.pause);
    if (server->lane_listener.data)
        uv_close((uv_handle_t *)&server->lane_listener, NULL);
}
