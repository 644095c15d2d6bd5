#include "client/lib/beacon.h"

#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define BLIND_NS ERG_NS_PER_MS /* between wakings, if the kernel has no room to watch a socket */

_Static_assert(POLLIN == EPOLLIN && POLLOUT == EPOLLOUT, "poll() and epoll name events alike");

static bool watch(const struct erg_beacon *beacon, int descriptor, short events)
{
    return epoll_ctl(beacon->descriptor, EPOLL_CTL_ADD, descriptor, &(struct epoll_event){ .events = events }) == 0;
}

int erg__beacon_open(struct erg_beacon *beacon)
{
    if ((beacon->descriptor = epoll_create1(EPOLL_CLOEXEC)) >= 0 &&
        (beacon->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)) >= 0 && watch(beacon, beacon->timer, POLLIN))
        return 0;
    erg__set_message("cannot make a descriptor to poll: %m");
    erg__beacon_close(beacon);
    return ERG_E_SYSTEM;
}

void erg__beacon_close(struct erg_beacon *beacon)
{
    if (beacon->descriptor >= 0)
        close(beacon->descriptor);
    if (beacon->timer >= 0)
        close(beacon->timer);
    *beacon = ERG_NO_BEACON;
}

/* Setting the timer also quiets it. */
static void set_timer(struct erg_beacon *beacon, int64_t until_ns)
{
    struct itimerspec when = { .it_value = erg__timespec(until_ns == ERG_NEVER ? 0 : until_ns) };
    timerfd_settime(beacon->timer, TFD_TIMER_ABSTIME, &when, NULL);
    beacon->awaited.until_ns = until_ns;
}

void erg__beacon_clear(struct erg_beacon *beacon)
{
    if (beacon->awaited.descriptor >= 0)
        epoll_ctl(beacon->descriptor, EPOLL_CTL_DEL, beacon->awaited.descriptor, NULL);
    beacon->awaited.descriptor = -1;
    if (beacon->awaited.until_ns != ERG_NEVER)
        set_timer(beacon, ERG_NEVER);
}

void erg__beacon_set(struct erg_beacon *beacon, struct erg_awaited awaited, int64_t now)
{
    if (beacon->descriptor < 0)
        return;
    if (awaited.descriptor != beacon->awaited.descriptor || awaited.events != beacon->awaited.events) {
        erg__beacon_clear(beacon);
        beacon->awaited.events = awaited.events;
        if (awaited.descriptor < 0 || watch(beacon, awaited.descriptor, awaited.events))
            beacon->awaited.descriptor = awaited.descriptor;
        else
            awaited.until_ns = now + BLIND_NS;
    }
    if (awaited.until_ns < beacon->awaited.until_ns || beacon->awaited.until_ns <= now)
        set_timer(beacon, awaited.until_ns);
}
