/* What the host needs to launch the resident kernel. */
#ifndef ERG_GPU_KERNEL_H
#define ERG_GPU_KERNEL_H

#include "kernels/order.h"

#define ERG_GPU_THREADS 512
#define ERG_GPU_PARCELS 16

/* A block's dynamic shared memory starts with a tile's column atoms for each warp, in planes of 16-byte entries. */
#define ERG_GPU_STASH_PLANES 5
#define ERG_GPU_STASH_WIDTH (ERG_BLOCK + ERG_TURN_GROUP)
#define ERG_GPU_STASH_BYTES (ERG_GPU_THREADS / ERG_BLOCK * ERG_GPU_STASH_PLANES * ERG_GPU_STASH_WIDTH * 16)
static_assert(ERG_GPU_STASH_BYTES >= ERG_WORKER_BYTES_APART, "the local scratch space follows the stash");

/* The kernel's one argument. */
struct erg_gpu_arguments {
    struct erg_mailbox *mailboxes;
    const struct erg_parcel *parcels; /* [ERG_GPU_PARCELS] */
    const struct erg_binding *bindings;
    struct erg_counter *counters;
};

#ifdef __cplusplus
extern "C"
#endif
    const void *
    erg__gpu_kernel(void);

#endif
