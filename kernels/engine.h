/* An engine as the daemon sees it: workers with mailboxes, their memory, and what work costs there. */
#ifndef ERG_ENGINE_H
#define ERG_ENGINE_H

#include "kernels/order.h"

#define ERG_MAX_WORKERS 256

/* Estimates that choose gangs and slices. They change how soon an answer comes, never its bits. */
struct erg_costs {
    double work_ns[2]; /* for one worker to do a count of erg_planned.work, narrow and wide */
    double frame_ns;   /* that a frame takes besides, to be read and answered */
    double piece_ns;   /* of the dispatcher, for each piece of a batch */
    double phase_ns;   /* for a gang to pass from one phase to the next */
    double member_ns;  /* that each member adds to a gang's time */
    double last_ns;    /* that a gang of all the workers loses, since one shares its core with the caller */
    double slice_ns;   /* between a worker's reports */
};

struct erg_engine {
    const char *name; /* "gpu" or "cpu" */
    char device[256]; /* for people */
    int workers;
    size_t memory_bytes;    /* all that the device, or the host, has */
    int64_t caller_spin_ns; /* how long a caller does well to spin before it sleeps */
    int64_t longest_run_ns; /* between start() and stop(), or 0 for no limit */
    bool relaunches;        /* It must be started again before it touches a new lane. */
    size_t local_bytes;     /* of scratch space in each worker, for jobs that it does alone */
    int private_copies;     /* of the sums, after the scratch space of a lane; allocate() leaves them zero */
    struct erg_grain grain;
    struct erg_costs costs;
    struct erg_mailbox *mailboxes; /* [mailbox_count]: the workers', and one that records serve_here() */
    int mailbox_count;
    struct erg_parcel *parcels; /* [parcel_workers]. With more at work, packing them would hold up the dispatcher. */
    int parcel_workers;
    struct erg_binding *bindings; /* [ERG_MAX_BINDINGS], in the engine's memory */

    /* The engine's memory. Any thread may call these at any time. */
    int (*allocate)(struct erg_engine *engine, void **memory, size_t bytes);
    void (*release)(struct erg_engine *engine, void *memory, size_t bytes);
    int (*upload)(struct erg_engine *engine, void *to, const void *from, size_t bytes);
    /* Fails once a worker has crashed. For any thread too. */
    int (*check)(struct erg_engine *engine);

    /* A device's; NULL on the CPU. Only pin() is for any thread, and unpin() needs the engine stopped. stop() needs
     * every order reported. */
    int (*pin)(struct erg_engine *engine, void **address, void *lane, size_t bytes);
    void (*unpin)(struct erg_engine *engine, void *lane);
    int (*start)(struct erg_engine *engine);
    int (*stop)(struct erg_engine *engine);

    /* The CPU's; NULL on a device. wake() follows each order. serve_here() runs one on the dispatcher's own thread. */
    void (*wake)(struct erg_engine *engine, int worker);
    enum erg_outcome (*serve_here)(struct erg_engine *engine, union erg_order order);
    bool dispatcher_works; /* The last worker is serve_here(), since a core is too much to spare. */

    /* Stop it first. */
    void (*destroy)(struct erg_engine *engine);
};

/* `threads` is 0 for one on each core of the process's affinity. */
int erg__cpu_engine_create(struct erg_engine **engine, int threads);
/* Takes the first visible CUDA device. Fails, saying why, with no device, no driver or a build without CUDA. */
int erg__gpu_engine_create(struct erg_engine **engine);

#endif
