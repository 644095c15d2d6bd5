/* The dispatcher: one thread that watches every lane's bells and rings the engine's workers.
 * Every call here is for the control thread. */
#ifndef ERG_DISPATCHER_H
#define ERG_DISPATCHER_H

#include "kernels/engine.h"
#include "kernels/program.h"

struct erg_dispatcher;
struct erg_port; /* the dispatcher's end of one lane */

struct erg_dispatcher_options {
    int park_after_ms;
    /* Called on the dispatcher's thread once a closed port is gone. Its lane, socket and program may then be freed. */
    void (*port_gone)(void *owner);
    /* Called on the dispatcher's thread when the engine has failed. It must not return. */
    void (*fault)(const char *cause);
};

struct erg_dispatcher_state {
    bool parked;
    uint64_t requests, frames; /* completed since the start; a batch is a request for each slot that it fills */
    uint64_t launches;         /* times that the engine was started */
};

int erg__dispatcher_start(struct erg_dispatcher **dispatcher, struct erg_engine *engine,
                          const struct erg_dispatcher_options *options);
/* Abandons the work in flight, stops the engine, closes every port (calling port_gone) and frees the dispatcher. */
void erg__dispatcher_stop(struct erg_dispatcher *dispatcher);
struct erg_dispatcher_state erg__dispatcher_state(const struct erg_dispatcher *dispatcher);

/* Serves a lane of erg__program_lane_bytes() bytes, page-aligned and all zeros until its caller attached. The
 * dispatcher reads and writes the stream socket without blocking, and never closes it. */
int erg__port_open(struct erg_port **port, struct erg_dispatcher *dispatcher, const struct erg_program *program,
                   void *lane, int socket, void *owner);
/* Abandons the port's requests. port_gone follows within about a second; do not use `port` again. */
void erg__port_close(struct erg_port *port);

#endif
