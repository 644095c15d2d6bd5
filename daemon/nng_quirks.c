/* Stand-ins for functions of libc, which keep a client's departure from breaking nng.
 *
 * nng 1.5 can close a pipe safely only while neither direction is between two steps. Between two reads or two writes of
 * one message, it waits for the second for ever and cleans up no pipe after that. Just after a read, it can queue a
 * freed pipe's message and abort. Just before a write, it leaks the reply. In a handshake, it stops accepting for good.
 *
 * So a send to a client that has gone never fails, and nng reads the end of the stream only once it holds no reply.
 * The rest of the daemon gets these functions too, and likewise learns of a departure by reading. */
#include "daemon/nng_quirks.h"

#include "protocol/erg_types.h"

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

static void count_reply_sent(int socket)
{
    struct outlet *outlet = lock_outlet(-1, socket);
    if (outlet)
        outlet->replies--;
    pthread_mutex_unlock(&lock);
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

/* nng passes all that is left of one message. */
ERG_API ssize_t sendmsg(int socket, const struct msghdr *message, int flags)
{
    ssize_t sent = syscall(SYS_sendmsg, socket, message, flags), whole = 0;
    for (size_t i = 0; i < message->msg_iovlen; i++)
        whole += (ssize_t)message->msg_iov[i].iov_len;
    if (sent < 0 && (errno == EPIPE || errno == ECONNRESET))
        sent = whole;
    if (sent == whole)
        count_reply_sent(socket);
    return sent;
}

ERG_API ssize_t readv(int socket, const struct iovec *pieces, int count)
{
    ssize_t got = syscall(SYS_readv, socket, pieces, count);
    if ((got == 0 || (got < 0 && errno == ECONNRESET)) && end_outlet(socket)) {
        errno = EAGAIN;
        return -1;
    }
    return got;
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
