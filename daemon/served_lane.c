#include "daemon/served_lane.h"

#include "daemon/handover.h"
#include "daemon/room.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void destroy(struct erg_served_lane *lane)
{
    if (lane->port)
        erg__port_free(lane->port);
    if (lane->memory != MAP_FAILED)
        munmap(lane->memory, lane->bytes);
    if (lane->file >= 0)
        close(lane->file);
    if (lane->port)
        close(lane->socket);
    else if (lane->socket >= 0)
        erg__handover_see_off(lane->claim->user, lane->socket);
    erg__claim_end_lane(lane->claim);
    lane->server->users.lanes_gone++;
    erg__room_changed(lane->server);
    free(lane);
}

/* Sealed: a client that shrank the file would kill the daemon with SIGBUS, and one that grew it could fill memory. */
static bool make_memory(struct erg_served_lane *lane)
{
    lane->file = memfd_create("ergd-lane", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (lane->file < 0 || ftruncate(lane->file, (off_t)lane->bytes) < 0 ||
        fcntl(lane->file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) < 0)
        return false;
    lane->memory = mmap(NULL, lane->bytes, PROT_READ | PROT_WRITE, MAP_SHARED, lane->file, 0);
    return lane->memory != MAP_FAILED;
}

int erg__served_lane_create(struct erg_served_lane **lane, struct erg_user *user, struct erg_stored *stored,
                            bool relayed)
{
    struct erg_served_lane *made = malloc(sizeof *made);
    if (!made)
        return ERG_NO_MEMORY();
    *made = (struct erg_served_lane){
        .server = user->server,
        .relayed = relayed,
        .memory = MAP_FAILED,
        .bytes = erg__program_lane_bytes(stored->program),
        .socket = -1,
    };
    int error = erg__claim_add_lane(&made->claim, user, stored, relayed);
    if (error) {
        free(made);
        return error;
    }
    user->server->users.lanes_made++;
    if (!make_memory(made)) {
        error = errno == ENOMEM ? ERG_E_MEMORY : ERG_E_SYSTEM;
        erg__set_message("the daemon cannot make a lane of %zu bytes: %m", made->bytes);
        erg__served_lane_close(made);
        return error;
    }
    *lane = made;
    return 0;
}

/* This seal stops a client from punching holes, which would part the pages that a GPU pinned from the CPU's. */
static int seal(struct erg_served_lane *lane)
{
    if (fcntl(lane->file, F_ADD_SEALS, F_SEAL_FUTURE_WRITE | F_SEAL_SEAL) < 0)
        return ERG_FAIL(ERG_E_SYSTEM, "the daemon cannot seal a lane: %m");
    close(lane->file);
    lane->file = -1;
    return 0;
}

int erg__served_lane_start(struct erg_served_lane *lane)
{
    int error = lane->file < 0 ? 0 : seal(lane);
    if (error)
        return error;
    struct erg_dispatcher *dispatcher = lane->server->dispatcher;
    error = erg__port_open(&lane->port, dispatcher, lane->claim->stored->program, lane->memory, lane->socket,
                           &lane->label, lane);
    if (error == ERG_E_SYSTEM)
        erg__dispatcher_check(dispatcher);
    return error;
}

void erg__served_lane_close(struct erg_served_lane *lane)
{
    erg__claim_close_lane(lane->claim, lane->relayed);
    lane->server->users.lanes_closed++;
    if (!lane->port) {
        destroy(lane);
        return;
    }
    erg__port_close(lane->port);
    shutdown(lane->socket, SHUT_RDWR);
}

static void after_port(struct erg_note *gone)
{
    destroy(ERG_CONTAINER(gone, struct erg_served_lane, gone));
}

void erg__served_lane_port_gone(void *owner)
{
    struct erg_served_lane *lane = owner;
    erg__inbox_post(&lane->server->inbox, &lane->gone, after_port);
}
