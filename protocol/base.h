/* Errors, time and arithmetic that every part of ergd uses. */
#ifndef ERG_BASE_H
#define ERG_BASE_H

#include "protocol/erg_types.h"

#include <stdbool.h>

#define ERG_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define ERG_MIN(a, b) ((a) < (b) ? (a) : (b))
#define ERG_MAX(a, b) ((a) > (b) ? (a) : (b))
#define ERG_CEIL_DIV(n, step) (((n) + (step)-1) / (step))
#define ERG_ROUND_UP(n, step) (ERG_CEIL_DIV(n, step) * (step))
#define ERG_CONTAINER(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define ERG_CACHE_LINE 64

#define ERG_GAS_CONSTANT 8.31446261815324e-3 /* kJ/mol/K */
#define ERG_BAR 0.0602214076                 /* kJ/mol/nm^3 */

void erg__set_message(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* This thread's last message. */
const char *erg__message(void);

/* Records the cause for this thread and gives `code`: return ERG_FAIL(ERG_E_BOX, "...", ...).
 * The arguments may include erg__message(), to put context before it, and the format may use %m. */
#define ERG_FAIL(code, ...) (erg__set_message(__VA_ARGS__), (code))
#define ERG_NO_MEMORY() ERG_FAIL(ERG_E_MEMORY, "out of memory")
#define ERG_NULL_ARGUMENT() ERG_FAIL(ERG_E_ARGUMENT, "%s was given a null pointer", __func__)

#define ERG_NS_PER_MS INT64_C(1000000)

/* The monotonic clock. */
int64_t erg__now_ns(void);

#endif
