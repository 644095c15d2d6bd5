/* The inputs of erg bench: a run of frames that all differ. Each call starts one frame further along it, so that no
 * call repeats the one before and nothing is copied between calls. */
#ifndef ERG_CLI_WORKLOAD_H
#define ERG_CLI_WORKLOAD_H

#include "client/cli/batch.h"

struct workload {
    struct source source;
    struct batch batch; /* its request is the first call's */
    size_t starts;      /* calls before the inputs come round again */
};

/* workload_free() follows, whatever the result. */
int workload_create(struct workload *workload, const struct options *options);
void workload_free(struct workload *workload);

#endif
