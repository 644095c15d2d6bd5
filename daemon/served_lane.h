/* The daemon's side of a lane: its memory, its socket and its port. */
#ifndef ERG_SERVED_LANE_H
#define ERG_SERVED_LANE_H

#include "daemon/claim.h"

struct erg_served_lane {
    struct erg_server *server;
    struct erg_claim *claim; /* counts it until the dispatcher has let go */
    bool relayed;
    void *memory;
    size_t bytes;
    int file;   /* the memfd, until the lane is served */
    int socket; /* -1 until its owner sets it; the lane closes it */
    struct erg_label label;
    struct erg_port *port;
    struct erg_note gone;
};

/* The model must have its program. The lane's owner fills in the label. */
int erg__served_lane_create(struct erg_served_lane **lane, struct erg_user *user, struct erg_stored *stored,
                            bool relayed);
/* Call it once the lane has its socket and the caller has mapped the file: no writable mapping can be made after.
 * After ERG_E_MEMORY it may be called again. */
int erg__served_lane_start(struct erg_served_lane *lane);
/* The caller learns at once. The memory is freed when no worker can touch it any more. */
void erg__served_lane_close(struct erg_served_lane *lane);

/* The dispatcher's port_gone. */
void erg__served_lane_port_gone(void *owner);

#endif
