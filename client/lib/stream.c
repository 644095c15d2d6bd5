#include "client/lib/stream.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static int connect_to(struct erg_stream *stream, const char *path)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    (void)snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    if (connect(stream->socket, (struct sockaddr *)&address, sizeof address) < 0)
        return errno == EAGAIN ? ERG_WAIT_A_MOMENT : ERG_FAIL(ERG_E_GONE, "cannot connect: %m");
    struct stat identity;
    struct ucred listener;
    socklen_t size = sizeof listener;
    if (fstat(stream->socket, &identity) < 0 ||
        getsockopt(stream->socket, SOL_SOCKET, SO_PEERCRED, &listener, &size) < 0)
        return ERG_FAIL(ERG_E_SYSTEM, "cannot tell who listens there: %m");
    stream->inode = identity.st_ino;
    stream->owner = listener.uid;
    return 0;
}

int erg__stream_connect(struct erg_stream *stream, const char *path)
{
    struct erg_stream made = { .socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0) };
    if (made.socket < 0)
        return ERG_FAIL(ERG_E_SYSTEM, "cannot make a socket: %m");
    int state = connect_to(&made, path);
    if (state)
        close(made.socket);
    else
        *stream = made;
    return state;
}

static bool is_open(const struct erg_stream *stream)
{
    struct stat identity;
    return stream->socket >= 0 && fstat(stream->socket, &identity) == 0 && S_ISSOCK(identity.st_mode) &&
           identity.st_ino == stream->inode;
}

void erg__stream_drop(struct erg_stream *stream)
{
    if (is_open(stream))
        close(stream->socket);
    *stream = ERG_NO_STREAM;
}

void erg__stream_close(struct erg_stream *stream)
{
    if (is_open(stream))
        shutdown(stream->socket, SHUT_RDWR);
    erg__stream_drop(stream);
}

static int why_not(ssize_t result, int wait)
{
    if (result < 0 && errno == EAGAIN)
        return wait;
    if (result < 0 && errno != EPIPE && errno != ECONNRESET)
        return ERG_FAIL(ERG_E_SYSTEM, "cannot talk to the daemon: %m");
    return ERG_FAIL(ERG_E_GONE, "the daemon went away");
}

int erg__stream_send(const struct erg_stream *stream, const void *bytes, size_t size, size_t *done)
{
    while (*done < size) {
        ssize_t sent = send(stream->socket, (const char *)bytes + *done, size - *done, MSG_NOSIGNAL);
        if (sent <= 0)
            return why_not(sent, ERG_WAIT_TO_WRITE);
        *done += sent;
    }
    return 0;
}

int erg__stream_receive(const struct erg_stream *stream, void *bytes, size_t size, size_t *done)
{
    while (*done < size) {
        ssize_t received = recv(stream->socket, (char *)bytes + *done, size - *done, 0);
        if (received <= 0)
            return why_not(received, ERG_WAIT_TO_READ);
        *done += received;
    }
    return 0;
}

int erg__stream_receive_verdict(const struct erg_stream *stream, int *descriptor)
{
    struct erg_verdict_packet packet;
    erg__verdict_packet_init(&packet);
    ssize_t received = recvmsg(stream->socket, &packet.header, MSG_CMSG_CLOEXEC); /* It is sent in one piece. */
    if (received != sizeof packet.verdict)
        return why_not(received, ERG_WAIT_TO_READ);
    if (packet.verdict.error)
        return ERG_FAIL(packet.verdict.error < 0 ? packet.verdict.error : ERG_E_MESSAGE, "%.*s",
                        (int)sizeof packet.verdict.message, packet.verdict.message);
    if (!descriptor)
        return 0;
    const struct cmsghdr *control = CMSG_FIRSTHDR(&packet.header);
    if (!control || control->cmsg_type != SCM_RIGHTS)
        return ERG_FAIL(ERG_E_SYSTEM, "the lane's descriptor did not arrive; this process may have too many open");
    memcpy(descriptor, CMSG_DATA(control), sizeof *descriptor);
    return 0;
}
