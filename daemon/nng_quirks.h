/* The one thing that the stand-ins of nng_quirks.c tell the rest of the daemon. */
#ifndef ERG_NNG_QUIRKS_H
#define ERG_NNG_QUIRKS_H

/* nng has no call that gives a pipe's descriptor. This gives it, just after asking for the pipe's credentials. */
int erg__socket_asked_about(void);

#endif
