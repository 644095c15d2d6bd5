/* The daemon's side of a handle. Its lane is driven either by the client, who collects it with the token, or by a
 * relay that serves the client's "evaluate" requests. */
#ifndef ERG_SERVED_HANDLE_H
#define ERG_SERVED_HANDLE_H

#include "daemon/peer.h"
#include "daemon/relay.h"
#include "daemon/served_lane.h"

struct erg_served_handle {
    LIST_ENTRY(erg_served_handle) link;
    struct erg_peer *peer;
    char id[ERG_ID_SIZE];
    struct erg_served_lane *lane;
    struct erg_relay *relay;
    char token[ERG_TOKEN_BYTES + 1]; /* empty once used, and with a relay */
    struct erg_watch *lane_watch;
};

/* Takes the relay, whatever happens. With none, the lane waits for the client. */
int erg__served_handle_open(struct erg_served_handle **handle, struct erg_peer *peer, struct erg_stored *stored,
                            struct erg_relay *relay);
/* The one that a request's "handle" names, among its own connection's. */
int erg__served_handle_find(struct erg_served_handle **handle, const struct erg_call *call);
void erg__served_handle_close(struct erg_served_handle *handle);

#endif
