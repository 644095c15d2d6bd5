/* A lease: one model opened in a daemon, and the lane that it hands over. It can be taken any number of times. */
#ifndef ERG_LEASE_H
#define ERG_LEASE_H

#include "client/lib/connection.h"
#include "protocol/model.h"

/* How far the hand-over has come. */
struct erg_grant {
    char token[ERG_TOKEN_BYTES + 1];
    int spin_ns;
    struct erg_stream stream;
    size_t token_sent, consent_sent;
    void *lane;
};

#define ERG_NO_GRANT ((struct erg_grant){ .stream = ERG_NO_STREAM })

struct erg_lease {
    struct erg_model *model;
    enum erg_precision precision;
    size_t lane_bytes;
    struct erg_report first; /* of the first daemon that granted it; all zeros until then */
    struct erg_grant grant;
};

/* An errand, whose subject is a lease with no grant. After an error it has none again. */
int erg__lease_take(struct erg_connection *connection, void *subject);
/* Gives up the grant, whole or not. */
void erg__lease_end(struct erg_lease *lease);
/* The same for a forked child, which leaves the parent's undisturbed. */
void erg__lease_drop(struct erg_lease *lease);

#endif
