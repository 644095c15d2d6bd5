/* The daemon's side of a handle. Its lane is driven either by the client, who collects it with the token, or by a
 * relay that serves the client's requests. */
#ifndef ERG_SERVED_HANDLE_H
#define ERG_SERVED_HANDLE_H

#include "daemon/peer.h"
#include "daemon/relay.h"
#include "daemon/room.h"
#include "daemon/served_lane.h"

struct erg_served_handle {
    LIST_ENTRY(erg_served_handle) link, offer_link;
    struct erg_peer *peer;
    enum erg_precision precision;
    struct erg_served_lane *lane; /* Its label has the handle's id. */
    struct erg_relay *relay;

    /* These are for a lane that the client drives. */
    char token[ERG_TOKEN_BYTES + 1]; /* empty once used */
    struct erg_alarm *deadline;      /* for the client to collect and map it */
    struct erg_watch *lane_watch;
    struct erg_wait wait;
};

/* Takes the relay, whatever happens. With none, the lane waits for the client. */
int erg__served_handle_open(struct erg_served_handle **handle, struct erg_peer *peer, struct erg_stored *stored,
                            enum erg_precision precision, struct erg_relay *relay);
/* The one that a request's "handle" names, among its own connection's. */
int erg__served_handle_find(struct erg_served_handle **handle, const struct erg_call *call);
/* Uses up a token, and gives its handle; or NULL if this user has no such token. */
struct erg_served_handle *erg__served_handle_redeem(const struct erg_user *user, const char token[ERG_TOKEN_BYTES]);
void erg__served_handle_close(struct erg_served_handle *handle);

#endif
