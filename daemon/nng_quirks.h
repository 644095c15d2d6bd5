/* The count of replies that nng holds for each pipe, by which nng_quirks.c knows when a pipe can safely end. */
#ifndef ERG_NNG_QUIRKS_H
#define ERG_NNG_QUIRKS_H

#include <nng/nng.h>
#include <stdbool.h>

/* For nng's pipe events. Call the first just after asking for the pipe's credentials; false if out of memory. */
bool erg__outlet_open(nng_pipe pipe);
void erg__outlet_close(nng_pipe pipe);

/* Whether a reply may be sent, as it then must: the client is still there, and has not left too many unread. */
bool erg__outlet_reserve(nng_pipe pipe);

#endif
