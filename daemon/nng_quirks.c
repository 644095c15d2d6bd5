/* Stand-ins for functions of libc, which keep a client's departure from breaking nng.
 *
 * nng 1.5 can close a pipe safely only while neither direction is between two steps. Between two reads or two writes of
 * one message, it waits for the second for ever and cleans up no pipe after that. Just after a read, it can queue a
 * freed pipe's message and abort. Just before a write, it leaks the reply. In a handshake, it stops accepting for good.
 *
 * So a reply seems to go in one write, a send to a client that has gone never fails, and nng reads the end of the
 * stream only once it holds no reply. The rest of the daemon gets these functions too, and likewise learns by reading.
 */
#include "daemon/nng_quirks.h"

#include "protocol/base.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define QUEUE_DEPTH 64 /* nng's for each pipe. Past it nng drops replies, which would go uncounted. */

struct outlet {
    LIST_ENTRY(outlet) link;
    int pipe, socket, replies;
    size_t sent; /* bytes of the oldest reply */
    bool ended;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, outlet) outlets;
static _Thread_local int socket_asked_about; /* nng has no call that gives a pipe's descriptor */

/* Takes the lock, and finds an outlet by either key. The other is -1. */
static struct outlet *lock_outlet(int pipe, int socket)
{
    pthread_mutex_lock(&lock);
    struct outlet *outlet = LIST_FIRST(&outlets);
    while (outlet && outlet->pipe != pipe && outlet->socket != socket)
        outlet = LIST_NEXT(outlet, link);
    return outlet;
}

bool erg__outlet_open(nng_pipe pipe)
{
    struct outlet *outlet = malloc(sizeof *outlet);
    if (!outlet)
        return false;
    *outlet = (struct outlet){ .pipe = nng_pipe_id(pipe), .socket = socket_asked_about };
    pthread_mutex_lock(&lock);
    LIST_INSERT_HEAD(&outlets, outlet, link);
    pthread_mutex_unlock(&lock);
    return true;
}

void erg__outlet_close(nng_pipe pipe)
{
    struct outlet *outlet = lock_outlet(nng_pipe_id(pipe), -1);
    if (outlet)
        LIST_REMOVE(outlet, link);
    pthread_mutex_unlock(&lock);
    free(outlet);
}

bool erg__outlet_reserve(nng_pipe pipe)
{
    struct outlet *outlet = lock_outlet(nng_pipe_id(pipe), -1);
    bool has_room = outlet && !outlet->ended && outlet->replies < QUEUE_DEPTH;
    if (has_room)
        outlet->replies++;
    pthread_mutex_unlock(&lock);
    return has_room;
}

static size_t bytes_sent(int socket)
{
    struct outlet *outlet = lock_outlet(-1, socket);
    size_t sent = outlet ? outlet->sent : 0;
    pthread_mutex_unlock(&lock);
    return sent;
}

/* Returns whether the socket is an outlet, with more of this reply to send. */
static bool count_sent(int socket, size_t sent, size_t whole)
{
    struct outlet *outlet = lock_outlet(-1, socket);
    bool unfinished = outlet && sent < whole;
    if (outlet) {
        outlet->sent = unfinished ? sent : 0;
        outlet->replies -= !unfinished;
    }
    pthread_mutex_unlock(&lock);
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

/* Admits no more replies. Returns whether nng still holds any, which the shutdown makes quick to send. */
static bool end_outlet(int socket)
{
    struct outlet *outlet = lock_outlet(-1, socket);
    bool draining = outlet && outlet->replies > 0;
    if (outlet)
        outlet->ended = true;
    pthread_mutex_unlock(&lock);
    if (draining)
        shutdown(socket, SHUT_RDWR);
    return draining;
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

ERG_API ssize_t readv(int socket, const struct iovec *pieces, int count)
{
    ssize_t got = syscall(SYS_readv, socket, pieces, count);
    bool at_end = got == 0 || (got < 0 && errno == ECONNRESET);
    return at_end && end_outlet(socket) ? try_again() : got;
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
