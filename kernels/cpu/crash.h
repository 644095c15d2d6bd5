/* A thread that crashes in an order is the CPU's device fault: it stands still, so that the daemon can say why. */
#ifndef ERG_CPU_CRASH_H
#define ERG_CPU_CRASH_H

#include <stdbool.h>

/* Set while this thread serves an order. Any other crash goes to the handler that was there before. */
extern _Thread_local volatile bool erg__crash_is_a_fault __attribute__((tls_model("initial-exec")));

void erg__crash_watch(void);
/* Fails once there has been one. */
int erg__crash_check(void);

#endif
