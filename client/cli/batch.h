/* The arrays behind a request. */
#ifndef ERG_CLI_BATCH_H
#define ERG_CLI_BATCH_H

#include "client/cli/source.h"

struct batch {
    double *positions, *boxes;  /* the request's inputs, writable */
    struct erg_request request; /* has only the outputs asked for, and boxes only if the frames have */
};

/* Makes room for `inputs` frames and `outputs` answers. batch_free() follows, whatever the result. */
int batch_create(struct batch *batch, const struct source *source, size_t inputs, size_t outputs, bool terms);
void batch_free(struct batch *batch);

#endif
