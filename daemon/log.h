/* The log: a line an event on standard error, where the journal or a private daemon's file takes it. */
#ifndef ERG_LOG_H
#define ERG_LOG_H

#include <syslog.h>

/* For any thread. `priority` is LOG_ERR, LOG_WARNING or LOG_INFO.
 * Control characters become '?', so quoted text cannot forge a line. */
void erg__log(int priority, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
