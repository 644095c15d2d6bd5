/* The log: a line an event on standard error, where the journal or a private daemon's file takes it. */
#ifndef ERG_LOG_H
#define ERG_LOG_H

/* For any thread. Control characters become '?', so quoted text cannot forge a line. */
void erg__log(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
