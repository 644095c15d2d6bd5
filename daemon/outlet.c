#include "daemon/outlet.h"

#include <endian.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>

#define QUEUE_DEPTH 64  /* nng's for each pipe. Past it nng drops replies, which would go uncounted. */
#define PIPE_ID_BYTES 4 /* with which a raw socket starts each header, and which it never sends */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *by_pipe, *by_socket; /* trees of search.h */

static int compare_pipes(const void *a, const void *b)
{
    return ((const struct erg_outlet *)a)->pipe - ((const struct erg_outlet *)b)->pipe;
}

static int compare_sockets(const void *a, const void *b)
{
    return ((const struct erg_outlet *)a)->socket - ((const struct erg_outlet *)b)->socket;
}

struct erg_outlet *erg__outlet_lock(int socket)
{
    pthread_mutex_lock(&lock);
    struct erg_outlet **found = tfind(&(struct erg_outlet){ .socket = socket }, &by_socket, compare_sockets);
    return found ? *found : NULL;
}

static struct erg_outlet *lock_pipe(nng_pipe pipe)
{
    pthread_mutex_lock(&lock);
    struct erg_outlet **found = tfind(&(struct erg_outlet){ .pipe = nng_pipe_id(pipe) }, &by_pipe, compare_pipes);
    return found ? *found : NULL;
}

void erg__outlet_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

static void free_outlet(struct erg_outlet *outlet)
{
    tdelete(outlet, &by_pipe, compare_pipes);
    tdelete(outlet, &by_socket, compare_sockets);
    outlet->intake.user->message_bytes -= outlet->intake.charged + outlet->reply_bytes;
    free(outlet);
}

bool erg__outlet_open(nng_pipe pipe, int socket, struct erg_user *user)
{
    struct erg_outlet *outlet = malloc(sizeof *outlet);
    if (!outlet)
        return false;
    *outlet = (struct erg_outlet){ .pipe = nng_pipe_id(pipe), .socket = socket, .intake.user = user };
    pthread_mutex_lock(&lock);
    bool added = tsearch(outlet, &by_pipe, compare_pipes) && tsearch(outlet, &by_socket, compare_sockets);
    if (!added)
        free_outlet(outlet);
    erg__outlet_unlock();
    return added;
}

void erg__outlet_close(nng_pipe pipe)
{
    struct erg_outlet *outlet = lock_pipe(pipe);
    if (outlet)
        free_outlet(outlet);
    erg__outlet_unlock();
}

static void discharge(struct erg_outlet *outlet, size_t *charged, size_t bytes)
{
    bytes = ERG_MIN(bytes, *charged);
    *charged -= bytes;
    outlet->intake.user->message_bytes -= bytes;
}

void erg__outlet_deliver(nng_pipe pipe, size_t bytes)
{
    struct erg_outlet *outlet = lock_pipe(pipe);
    if (outlet)
        discharge(outlet, &outlet->intake.charged, bytes);
    erg__outlet_unlock();
}

/* On its way through nng a reply would wake two more threads. Returns the bytes that are left, with their framing. */
static size_t write_directly(struct erg_outlet *outlet, nng_msg *reply)
{
    const size_t route_bytes = nng_msg_header_len(reply) - PIPE_ID_BYTES, bytes = route_bytes + nng_msg_len(reply);
    char framing[ERG_FRAMING_BYTES] = { ERG_MESSAGE_KIND };
    memcpy(framing + 1, &(uint64_t){ htobe64(bytes) }, sizeof(uint64_t));
    const struct iovec pieces[] = { { framing, sizeof framing },
                                    { (char *)nng_msg_header(reply) + PIPE_ID_BYTES, route_bytes },
                                    { nng_msg_body(reply), nng_msg_len(reply) } };
    const ssize_t written = writev(outlet->socket, pieces, ERG_COUNT(pieces));
    const size_t sent = ERG_MAX(written, 0), left = sizeof framing + bytes - sent;
    outlet->sent = left ? sent : 0;
    return left;
}

bool erg__outlet_send(nng_pipe pipe, nng_msg *reply)
{
    struct erg_outlet *outlet = lock_pipe(pipe);
    const bool queues =
        outlet && !outlet->ended && outlet->replies < QUEUE_DEPTH && (outlet->replies || write_directly(outlet, reply));
    if (queues) {
        const size_t bytes = nng_msg_len(reply) + ERG_FRAMING_BYTES + ERG_REQUEST_ID_BYTES;
        outlet->replies++;
        outlet->reply_bytes += bytes;
        outlet->intake.user->message_bytes += bytes;
    }
    erg__outlet_unlock();
    return queues;
}

void erg__outlet_count_sent(struct erg_outlet *outlet, size_t bytes)
{
    outlet->replies--;
    discharge(outlet, &outlet->reply_bytes, bytes);
}

bool erg__outlet_holds_replies(nng_pipe pipe)
{
    const struct erg_outlet *outlet = lock_pipe(pipe);
    bool holds = outlet && outlet->replies > 0;
    erg__outlet_unlock();
    return holds;
}

bool erg__outlet_was_greeted(nng_pipe pipe)
{
    const struct erg_outlet *outlet = lock_pipe(pipe);
    bool greeted = outlet && outlet->intake.greeted;
    erg__outlet_unlock();
    return greeted;
}

/* nng closes a pipe's socket only after the event that ends its outlet. */
void erg__outlet_hang_up(nng_pipe pipe)
{
    const struct erg_outlet *outlet = lock_pipe(pipe);
    if (outlet)
        shutdown(outlet->socket, SHUT_RDWR);
    erg__outlet_unlock();
}
