#include "daemon/outlet.h"

#include <search.h>
#include <stdlib.h>

#define QUEUE_DEPTH 64 /* nng's for each pipe. Past it nng drops replies, which would go uncounted. */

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

bool erg__outlet_reserve(nng_pipe pipe, size_t bytes)
{
    struct erg_outlet *outlet = lock_pipe(pipe);
    bool has_room = outlet && !outlet->ended && outlet->replies < QUEUE_DEPTH;
    if (has_room) {
        bytes += ERG_FRAMING_BYTES + ERG_REQUEST_ID_BYTES;
        outlet->replies++;
        outlet->reply_bytes += bytes;
        outlet->intake.user->message_bytes += bytes;
    }
    erg__outlet_unlock();
    return has_room;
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
