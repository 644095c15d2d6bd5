/* Waiting until a time on the clock of erg__now_ns(). */
#ifndef ERG_DEADLINE_H
#define ERG_DEADLINE_H

#include "protocol/base.h"

#include <poll.h>
#include <time.h>

#define ERG_NEVER INT64_MAX
#define ERG_NS_PER_SECOND (1000 * ERG_NS_PER_MS)

/* ERG_NEVER if the timeout is negative. */
static inline int64_t erg__deadline(int timeout_ms)
{
    return timeout_ms < 0 ? ERG_NEVER : erg__now_ns() + timeout_ms * ERG_NS_PER_MS;
}

static inline struct timespec erg__timespec(int64_t ns)
{
    return (struct timespec){ .tv_sec = ns / ERG_NS_PER_SECOND, .tv_nsec = ns % ERG_NS_PER_SECOND };
}

/* Until the descriptor is ready, unless it is negative; or the deadline; or a signal. */
static inline void erg__sleep_on(int descriptor, short events, int64_t deadline)
{
    int64_t left_ns = deadline - erg__now_ns();
    struct timespec left = erg__timespec(ERG_MAX(left_ns, 0));
    (void)ppoll(&(struct pollfd){ .fd = descriptor, .events = events }, 1, &left, NULL);
}

#endif
