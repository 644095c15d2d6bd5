/* Two stand-ins for functions of libc, which keep a client's departure from breaking nng.
 *
 * nng closes a pipe when a send fails. If that falls between two reads of a message, nng 1.5 waits for the second for
 * ever and cleans up no pipe after that; just after a read, it can queue a freed pipe's message and abort. If it falls
 * in a handshake, nng 1.5 stops accepting for good. So a send to a client that has gone must not fail: nng then learns
 * of it by reading the end of the stream, which is safe.
 *
 * The rest of the daemon gets these functions too, and likewise learns by reading. */
#include "protocol/erg_types.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved */
ERG_API ssize_t sendmsg(int socket, const struct msghdr *message, int flags)
{
    ssize_t sent = syscall(SYS_sendmsg, socket, message, flags);
    if (sent >= 0 || (errno != EPIPE && errno != ECONNRESET))
        return sent;
    size_t discarded = 0;
    for (size_t i = 0; i < message->msg_iovlen; i++)
        discarded += message->msg_iov[i].iov_len;
    return (ssize_t)discarded;
}

/* At a hang-up nng fails a waiting send without trying it. Told only that the socket is ready, it tries. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
ERG_API int epoll_wait(int poller, struct epoll_event *events, int capacity, int timeout_ms)
{
    int count = epoll_pwait(poller, events, capacity, timeout_ms, NULL);
    for (int i = 0; i < count; i++)
        if (events[i].events & EPOLLHUP)
            events[i].events = (events[i].events & ~(uint32_t)(EPOLLHUP | EPOLLERR)) | EPOLLIN | EPOLLOUT;
    return count;
}
