/* The file that erg matrix writes: reduced potentials as pymbar's u_kn, in NumPy's format. Its shape is (states,
 * frames), and it is in Fortran order, so each frame is appended as it comes. */
#ifndef ERG_CLI_POTENTIALS_H
#define ERG_CLI_POTENTIALS_H

#include "client/cli/source.h"
#include "client/cli/whole_file.h"

/* It starts as zeros. */
struct potentials {
    const struct source *source;
    struct whole_file file;
    size_t frames, invalid_frames; /* so far */
};

/* whole_file_close() follows, whatever the result. The file is untouched until potentials_finish(). */
int potentials_open(struct potentials *potentials, const struct source *source);
/* Overwrites the request's energies. */
int potentials_add(struct potentials *potentials, const struct erg_request *request);
int potentials_finish(struct potentials *potentials);

#endif
