/* The users of the daemon, by uid, and what each holds. It belongs to the control thread, except where it says. */
#ifndef ERG_USER_H
#define ERG_USER_H

#include "daemon/config.h"
#include "daemon/loop.h"

#include <stdatomic.h>

struct erg_server;

/* A user lasts as long as the daemon. */
struct erg_user {
    struct erg_user *next;
    struct erg_server *server;
    uid_t uid;
    size_t clients, surplus; /* connections within the limit on clients, and past it */
    size_t visitors;         /* connections to the lane socket that have no lane */
    size_t handles;
    atomic_size_t message_bytes; /* of requests, their answers and unread replies; nng's threads count too */
    LIST_HEAD(, erg_claim) claims;
    LIST_HEAD(, erg_served_handle) offers; /* handles whose token has yet to be shown */
    STAILQ_HEAD(, erg_call) calls;         /* that wait for this user's turn */
    STAILQ_ENTRY(erg_user) turn;           /* in line while there are such calls, unless resting */
    struct erg_alarm *rest;
    STAILQ_HEAD(, erg_errand) errands; /* that wait for one of the pool's threads */
    int pool_threads;
    int64_t quiet_until_ns; /* Refusals go unlogged until then. */
    uint64_t unlogged;
};

struct erg_busy_sample {
    int64_t at_ns;
    uint64_t busy_ns;
};

struct erg_users {
    struct erg_user *_Atomic first; /* Any thread may walk the list, which grows only at its head. */
    void *peers_by_pipe;            /* a tree of search.h */
    size_t clients, handles;
    STAILQ_HEAD(, erg_user) turns;
    uv_idle_t turn_taker;
    int pool_threads, own_threads; /* The first counts both. */

    uint64_t lanes_made, lanes_closed, lanes_gone;
    TAILQ_HEAD(, erg_wait) waits;
    uv_idle_t waker;

    size_t host_bytes;
    uint64_t refusals[ERG_LIMITS];
    atomic_size_t longest_message, most_message_bytes; /* copies of two limits, for nng's threads */
    uv_prepare_t publisher;

    int64_t started_ns;
    struct erg_busy_sample samples[2]; /* the older first */
    struct erg_alarm *sampler;
};

/* Call it once the server has its loop and its engine. */
void erg__users_init(struct erg_server *server);
/* For any thread. It adds a user who is new, and gives NULL if out of memory. */
struct erg_user *erg__user_find(struct erg_server *server, uid_t uid);

#endif
