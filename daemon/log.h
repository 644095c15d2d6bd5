/* The log: a line an event on standard error. For the journal it begins with its priority, and in a file with the
 * time. A pipe's reader is left to add its own. */
#ifndef ERG_LOG_H
#define ERG_LOG_H

#include <syslog.h>

/* For any thread. `priority` is LOG_ERR, LOG_WARNING or LOG_INFO.
 * Control characters become '?', so quoted text cannot forge a line. */
void erg__log(int priority, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
