/* Stand-ins for functions of libc, which keep a client's departure from breaking nng.
 *
 * nng 1.5 can close a pipe safely only while neither direction is between two steps. Between two reads or two writes of
 * one message, it waits for the second for ever and cleans up no pipe after that. Just after a read, it can queue a
 * freed pipe's message and abort. Just before a write, it leaks the reply. In a handshake, it stops accepting for good.
 *
 * So a reply seems to go in one write, a send to a client that has gone never fails, and nng reads the end of the
 * stream only once it holds no reply. The rest of the daemon gets these functions too, and likewise learns by reading.
 *
 * A handshake that fails or times out also pauses all accepting for 100 ms, and nng tells nobody of a connection until
 * its handshake is over. So each seems to succeed at once, and the intake checks the real greeting afterwards. */
#include "daemon/nng_quirks.h"

#include "daemon/outlet.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static _Thread_local int socket_asked_about;

int erg__socket_asked_about(void)
{
    return socket_asked_about;
}

static size_t bytes_sent(int socket)
{
    const struct erg_outlet *outlet = erg__outlet_lock(socket);
    size_t sent = outlet ? outlet->sent : 0;
    erg__outlet_unlock();
    return sent;
}

/* Returns whether the socket is an outlet, with more of this reply to send. */
static bool count_sent(int socket, size_t sent, size_t whole)
{
    struct erg_outlet *outlet = erg__outlet_lock(socket);
    bool unfinished = outlet && sent < whole;
    if (outlet)
        outlet->sent = unfinished ? sent : 0;
    if (outlet && !unfinished)
        erg__outlet_count_sent(outlet, whole);
    erg__outlet_unlock();
    return unfinished;
}

/* Sends what follows the first `done` bytes. */
static ssize_t send_rest(int socket, struct msghdr message, int flags, size_t done)
{
    struct iovec rest[message.msg_iovlen + 1];
    for (size_t i = 0; i < message.msg_iovlen; i++) {
        struct iovec piece = message.msg_iov[i];
        size_t cut = ERG_MIN(done, piece.iov_len);
        rest[i] = (struct iovec){ (char *)piece.iov_base + cut, piece.iov_len - cut };
        done -= cut;
    }
    message.msg_iov = rest;
    return syscall(SYS_sendmsg, socket, &message, flags);
}

static ssize_t try_again(void)
{
    errno = EAGAIN;
    return -1;
}

/* At its end the outlet admits no more replies, and the shutdown makes those that nng holds quick to send. */
static ssize_t read_outlet(struct erg_outlet *outlet, struct iovec piece)
{
    ssize_t got = erg__intake_read(&outlet->intake, outlet->socket, piece.iov_base, piece.iov_len);
    if (got > 0 || (got < 0 && errno != ECONNRESET))
        return got;
    outlet->ended = true;
    if (!outlet->replies)
        return 0;
    shutdown(outlet->socket, SHUT_RDWR);
    return try_again();
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved */

ERG_API int getsockopt(int socket, int level, int name, void *value, socklen_t *size)
{
    socket_asked_about = socket;
    return (int)syscall(SYS_getsockopt, socket, level, name, value, size);
}

/* Told that nothing was sent, nng passes the same reply again once there is room. */
ERG_API ssize_t sendmsg(int socket, const struct msghdr *message, int flags)
{
    size_t done = bytes_sent(socket), whole = 0;
    for (size_t i = 0; i < message->msg_iovlen; i++)
        whole += message->msg_iov[i].iov_len;
    ssize_t sent = send_rest(socket, *message, flags, done);
    if (sent < 0 && errno != EPIPE && errno != ECONNRESET)
        return sent;
    done = sent < 0 ? whole : done + (size_t)sent;
    return count_sent(socket, done, whole) ? try_again() : (ssize_t)done;
}

/* Only nng calls it on a socket, with one piece. */
ERG_API ssize_t readv(int socket, const struct iovec *pieces, int count)
{
    struct erg_outlet *outlet = erg__outlet_lock(socket);
    ssize_t got = outlet ? read_outlet(outlet, pieces[0]) : 0;
    erg__outlet_unlock();
    if (outlet)
        return got;
    if (count != 1 || pieces[0].iov_len != ERG_GREETING_BYTES)
        return syscall(SYS_readv, socket, pieces, count);
    memcpy(pieces[0].iov_base, erg__greeting, ERG_GREETING_BYTES);
    return ERG_GREETING_BYTES;
}

/* At a hang-up nng fails a waiting send without trying it. Told only that the socket is ready, it tries. */
ERG_API int epoll_wait(int poller, struct epoll_event *events, int capacity, int timeout_ms)
{
    int count = epoll_pwait(poller, events, capacity, timeout_ms, NULL);
    for (int i = 0; i < count; i++)
        if (events[i].events & EPOLLHUP)
            events[i].events = (events[i].events & ~(uint32_t)(EPOLLHUP | EPOLLERR)) | EPOLLIN | EPOLLOUT;
    return count;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
