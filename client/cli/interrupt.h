/* Ctrl-C, SIGTERM and SIGHUP, for commands that have a state worth keeping. */
#ifndef ERG_CLI_INTERRUPT_H
#define ERG_CLI_INTERRUPT_H

#include <stdbool.h>

/* From now on such a signal only asks the command to stop. Another, a second or more later, ends it at once. */
void interrupt_defer(void);
bool is_interrupted(void);
/* A file to remove if a signal ends the command, or NULL. The path is borrowed. */
void interrupt_removes(const char *path);
/* If a signal was deferred, the process now ends by it, so that a shell's loop ends too. */
void interrupt_deliver(void);

#endif
