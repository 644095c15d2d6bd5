/* A private daemon's parting from the client that started it. */
#ifndef ERG_DETACH_H
#define ERG_DETACH_H

/* Call it before any thread starts. Returns only in a new process with no terminal and, past the standard three, none
 * of the client's descriptors. The old process exits with 0 at erg__detach_ready(), or with 1 if the new one ends. */
int erg__detach(int *ready);
void erg__detach_ready(int ready);

#endif
