#include "daemon/handover.h"

#include "daemon/served_handle.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A connection that has yet to show its whole token. */
struct erg_visitor {
    LIST_ENTRY(erg_visitor) link;
    struct erg_server *server;
    uv_pipe_t stream;
    char token[ERG_TOKEN_BYTES];
    size_t received;
};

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

static void on_lane_closed(void *handle)
{
    erg__served_handle_close(handle);
}

/* From here on the socket's bytes are the dispatcher's to read. */
static void on_lane_mapped(void *owner)
{
    struct erg_served_handle *handle = owner;
    int socket = handle->lane->socket;
    char byte;
    if (recv(socket, &byte, 1, MSG_DONTWAIT) != 1) {
        erg__served_handle_close(handle);
        return;
    }
    int error = erg__watch_start(&handle->lane_watch, socket, UV_DISCONNECT, on_lane_closed, handle);
    if (!error)
        error = erg__served_lane_start(handle->lane);
    if (!send_verdict(socket, error, -1) || error)
        erg__served_handle_close(handle);
}

/* The lane gets a copy of the descriptor, as libuv closes the visitor's. */
static void offer_lane(struct erg_served_handle *handle, int socket)
{
    struct erg_served_lane *lane = handle->lane;
    handle->token[0] = '\0';
    lane->socket = fcntl(socket, F_DUPFD_CLOEXEC, 0);
    int error = lane->socket < 0
                    ? ERG_FAIL(ERG_E_SYSTEM, "the daemon cannot keep a lane's socket: %m")
                    : erg__watch_start(&handle->lane_watch, lane->socket, UV_READABLE, on_lane_mapped, handle);
    if (!send_verdict(socket, error, error ? -1 : lane->file) || error)
        erg__served_handle_close(handle);
}

static struct erg_served_handle *find_by_token(struct erg_server *server, const char *token, uid_t user)
{
    for (struct erg_peer *peer = LIST_FIRST(&server->peers); peer; peer = LIST_NEXT(peer, link))
        for (struct erg_served_handle *handle = LIST_FIRST(&peer->handles); handle; handle = LIST_NEXT(handle, link))
            if (peer->user == user && handle->token[0] && memcmp(handle->token, token, ERG_TOKEN_BYTES) == 0)
                return handle;
    return NULL;
}

static void redeem_token(struct erg_visitor *visitor)
{
    int socket;
    struct ucred who;
    socklen_t size = sizeof who;
    if (uv_fileno((uv_handle_t *)&visitor->stream, &socket) < 0 ||
        getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &who, &size) < 0)
        return;
    struct erg_served_handle *handle = find_by_token(visitor->server, visitor->token, who.uid);
    if (handle)
        offer_lane(handle, socket);
    else
        send_verdict(socket, ERG_FAIL(ERG_E_UNKNOWN, "unknown token: each is good once, for the user who got it"), -1);
}

static void free_visitor(uv_handle_t *stream)
{
    free(stream->data);
}

static void dismiss(struct erg_visitor *visitor)
{
    LIST_REMOVE(visitor, link);
    uv_close((uv_handle_t *)&visitor->stream, free_visitor);
}

static void room_for_token(uv_handle_t *stream, size_t suggested, uv_buf_t *room)
{
    (void)suggested;
    struct erg_visitor *visitor = stream->data;
    *room = uv_buf_init(visitor->token + visitor->received, ERG_TOKEN_BYTES - visitor->received);
}

static void on_token_bytes(uv_stream_t *stream, ssize_t count, const uv_buf_t *room)
{
    (void)room;
    struct erg_visitor *visitor = stream->data;
    if (count >= 0 && (visitor->received += count) < ERG_TOKEN_BYTES)
        return;
    if (count >= 0)
        redeem_token(visitor);
    dismiss(visitor);
}

static void on_connection(uv_stream_t *listener, int status)
{
    struct erg_visitor *visitor = status < 0 ? NULL : calloc(1, sizeof *visitor);
    if (!visitor)
        return;
    visitor->server = listener->data;
    LIST_INSERT_HEAD(&visitor->server->visitors, visitor, link);
    uv_pipe_init(listener->loop, &visitor->stream, false);
    visitor->stream.data = visitor;
    uv_stream_t *stream = (uv_stream_t *)&visitor->stream;
    if (uv_accept(listener, stream) < 0 || uv_read_start(stream, room_for_token, on_token_bytes) < 0)
        dismiss(visitor);
}

int erg__handover_listen(struct erg_server *server)
{
    char path[ERG_SUFFIXED_SIZE];
    snprintf(path, sizeof path, "%s" ERG_LANE_SUFFIX, server->config.socket);
    uv_pipe_t *listener = &server->lane_listener;
    uv_pipe_init(uv_default_loop(), listener, false);
    listener->data = server;
    int result = uv_pipe_bind(listener, path);
    if (!result && chmod(path, server->config.socket_mode) < 0)
        result = uv_translate_sys_error(errno);
    if (!result)
        result = uv_listen((uv_stream_t *)listener, SOMAXCONN, on_connection);
    return result ? ERG_FAIL(ERG_E_SYSTEM, "cannot listen on %s: %s", path, uv_strerror(result)) : 0;
}

void erg__handover_stop(struct erg_server *server)
{
    while (!LIST_EMPTY(&server->visitors))
        dismiss(LIST_FIRST(&server->visitors));
    if (server->lane_listener.data)
        uv_close((uv_handle_t *)&server->lane_listener, NULL);
}
