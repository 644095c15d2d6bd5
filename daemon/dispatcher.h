/* The dispatcher: one thread that watches every lane's bells and rings the engine's workers.
 * Every call here is for the control thread. */
#ifndef ERG_DISPATCHER_H
#define ERG_DISPATCHER_H

#include "daemon/flight.h"
#include "daemon/tally.h"
#include "kernels/program.h"

#define ERG_EVERY_USER ((uid_t)-1)

struct erg_dispatcher;
struct erg_port; /* the dispatcher's end of one lane */

struct erg_dispatcher_options {
    int park_after_ms;
    int hang_after_ms; /* A worker that shows no progress for so long is a fault. */
    int suspects_file; /* where a fault leaves the users whom it named, for the next daemon; or -1 */
    /* Called on the dispatcher's thread once a closed port is quiet. Its lane, socket and program may be freed after
     * erg__port_free(). */
    void (*port_gone)(void *owner);
    /* Called on any thread when the engine has failed, once the flight recorder is logged. It must not return. */
    void (*fault)(const char *cause);
};

struct erg_dispatcher_state {
    bool parked;
    bool drained;      /* since erg__dispatcher_drain(), every request that had begun has ended */
    uint64_t launches; /* times that the engine was started */
    uint64_t pulse;    /* Unless it is parked, this changes many times a second while work or polling goes on. */
};

int erg__dispatcher_start(struct erg_dispatcher **dispatcher, struct erg_engine *engine,
                          const struct erg_dispatcher_options *options);
void erg__dispatcher_set_delays(struct erg_dispatcher *dispatcher, int park_after_ms, int hang_after_ms);
/* From now on it takes only the bells of requests that have begun. */
void erg__dispatcher_drain(struct erg_dispatcher *dispatcher);
/* Abandons the work in flight, stops the engine, closes every port (calling port_gone) and frees the dispatcher. */
void erg__dispatcher_stop(struct erg_dispatcher *dispatcher);
/* Call it when the engine has refused something. If that is because it has failed, this ends in `fault`. */
void erg__dispatcher_check(struct erg_dispatcher *dispatcher);

struct erg_dispatcher_state erg__dispatcher_state(const struct erg_dispatcher *dispatcher);
/* All that a user, or ERG_EVERY_USER, has had done since the start. */
void erg__dispatcher_tally(const struct erg_dispatcher *dispatcher, uid_t user, struct erg_tally *tally);
/* The workers that have an order now. Returns how many. */
size_t erg__dispatcher_flights(struct erg_dispatcher *dispatcher, struct erg_flight flights[ERG_MAX_WORKERS]);

/* Serves a lane of erg__program_lane_bytes() bytes, page-aligned and all zeros until its caller attached. The
 * dispatcher reads and writes the stream socket without blocking, and never closes it. Takes the program's
 * scratch_bytes of the engine's memory. */
int erg__port_open(struct erg_port **port, struct erg_dispatcher *dispatcher, const struct erg_program *program,
                   void *lane, int socket, const struct erg_label *label, void *owner);
void erg__port_tally(const struct erg_port *port, struct erg_tally *tally);
/* Abandons the port's requests. port_gone follows within about a second. */
void erg__port_close(struct erg_port *port);
/* After port_gone, even if the dispatcher has stopped since. */
void erg__port_free(struct erg_port *port);

#endif
