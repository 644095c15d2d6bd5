/* A connection: a link to one address, made again whenever the daemon there goes away. Only erg__connection_run()
 * sleeps, so a poll can drive all the rest. */
#ifndef ERG_CONNECTION_H
#define ERG_CONNECTION_H

#include "client/lib/launcher.h"
#include "client/lib/link.h"

/* What a daemon said of itself when the link was made. */
struct erg_report {
    char version[32];
    char kind[128]; /* of its device: as much as decides the bits of an answer */
    double load;
    int clients;
    bool draining;
};

/* What to sleep on: a descriptor, unless it is negative, and a time. */
struct erg_awaited {
    int descriptor;
    short events;
    int64_t until_ns;
};

struct erg_connection {
    struct erg_address address;
    struct erg_link link;
    struct erg_launcher launcher;
    struct erg_report report;
    bool met;   /* The report is that of the daemon on the link. */
    bool *ours; /* in a page that a forked child sees as zeros */

    struct erg_awaited awaited;
    int64_t pause_ns, resume_ns; /* the back-off: the next one's length, and this one's end */
    char setback[512];           /* why the last attempt failed */
};

/* Something to do over the link, with the results of stream.h. It is begun again on a new link after ERG_E_GONE. One
 * that waits on another socket than the link's puts it in `awaited`. */
typedef int erg_errand(struct erg_connection *connection, void *subject);

/* Destroy it even if this fails. */
int erg__connection_init(struct erg_connection *connection, const struct erg_address *address);
void erg__connection_destroy(struct erg_connection *connection);
/* In a forked child, drops what is the parent's. True if it did. It must come before any call below. */
bool erg__connection_claim(struct erg_connection *connection);

void erg__connection_close(struct erg_connection *connection);
/* Closes it, notes this thread's message as the reason, and holds the next attempt back for longer than the last. */
void erg__connection_back_off(struct erg_connection *connection);
/* The next failure is a new one, and is retried at once. */
void erg__connection_forgive(struct erg_connection *connection);

/* Reaches the daemon and does the errand, if there is one, as far as can be without sleeping. Returns 0, an error, or a
 * positive number once it has set `awaited`. Only an address that is not yet known gives ERG_E_GONE. */
int erg__connection_advance(struct erg_connection *connection, erg_errand *errand, void *subject);
/* The same to its end: the deadline, or with ERG_NEVER the end of the library's patience. */
int erg__connection_run(struct erg_connection *connection, erg_errand *errand, void *subject, int64_t deadline);

/* The errors of a wait that was in vain: ERG_E_TIMEOUT and ERG_E_DAEMON. */
int erg__connection_timed_out(const struct erg_connection *connection);
int erg__connection_gave_up(const struct erg_connection *connection, int64_t waited_ns);

#endif
