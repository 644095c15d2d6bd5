#include "client/lib/stream.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

int erg__stream_set_patience(const struct erg_stream *stream, int seconds)
{
    struct timeval patience = { .tv_sec = seconds };
    if (setsockopt(stream->socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) < 0 ||
        setsockopt(stream->socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) < 0)
        return ERG_FAIL(ERG_E_SYSTEM, "cannot set a socket's timeout: %m");
    return 0;
}

static int connect_to(struct erg_stream *stream, const char *path)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    (void)snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    struct stat identity;
    if (TEMP_FAILURE_RETRY(connect(stream->socket, (struct sockaddr *)&address, sizeof address)) < 0 ||
        fstat(stream->socket, &identity) < 0)
        return ERG_FAIL(ERG_E_DAEMON, "cannot connect: %m");
    stream->inode = identity.st_ino;
    return 0;
}

int erg__stream_connect(struct erg_stream *stream, const char *path, int seconds)
{
    struct erg_stream made = { .socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0) };
    if (made.socket < 0)
        return ERG_FAIL(ERG_E_SYSTEM, "cannot make a socket: %m");
    int error;
    if ((error = erg__stream_set_patience(&made, seconds)) || (error = connect_to(&made, path))) {
        close(made.socket);
        return error;
    }
    *stream = made;
    return 0;
}

void erg__stream_close(struct erg_stream *stream, bool connected_here)
{
    struct stat identity;
    if (stream->socket >= 0 && fstat(stream->socket, &identity) == 0 && S_ISSOCK(identity.st_mode) &&
        identity.st_ino == stream->inode) {
        if (connected_here)
            shutdown(stream->socket, SHUT_RDWR);
        close(stream->socket);
    }
    *stream = ERG_NO_STREAM;
}

static int transfer_error(ssize_t result)
{
    if (result < 0 && errno == EAGAIN)
        return ERG_FAIL(ERG_E_DAEMON, "the daemon does not answer");
    if (result < 0 && errno != EPIPE && errno != ECONNRESET)
        return ERG_FAIL(ERG_E_SYSTEM, "cannot talk to the daemon: %m");
    return ERG_FAIL(ERG_E_DAEMON, "the daemon went away");
}

int erg__stream_send(const struct erg_stream *stream, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t sent = TEMP_FAILURE_RETRY(send(stream->socket, (const char *)bytes + done, size - done, MSG_NOSIGNAL));
        if (sent <= 0)
            return transfer_error(sent);
        done += sent;
    }
    return 0;
}

int erg__stream_receive(const struct erg_stream *stream, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t received = TEMP_FAILURE_RETRY(recv(stream->socket, (char *)bytes + done, size - done, 0));
        if (received <= 0)
            return transfer_error(received);
        done += received;
    }
    return 0;
}

int erg__stream_receive_verdict(const struct erg_stream *stream, int *descriptor)
{
    struct erg_verdict_packet packet;
    erg__verdict_packet_init(&packet);
    ssize_t received = TEMP_FAILURE_RETRY(recvmsg(stream->socket, &packet.header, MSG_WAITALL | MSG_CMSG_CLOEXEC));
    if (received != sizeof packet.verdict)
        return transfer_error(received);
    if (packet.verdict.error)
        return ERG_FAIL(packet.verdict.error, "%.*s", (int)sizeof packet.verdict.message, packet.verdict.message);
    if (!descriptor)
        return 0;
    const struct cmsghdr *control = CMSG_FIRSTHDR(&packet.header);
    if (!control || control->cmsg_type != SCM_RIGHTS)
        return ERG_FAIL(ERG_E_SYSTEM, "the lane's descriptor did not arrive; this process may have too many open");
    memcpy(descriptor, CMSG_DATA(control), sizeof *descriptor);
    return 0;
}
