#include "protocol/interrupt.h"

#define INTERVAL_NS (20 * ERG_NS_PER_MS)

static _Thread_local struct {
    int (*check)(void *context);
    void *context;
    int64_t due_ns;
} interrupt;

void erg__set_interrupt(int (*check)(void *context), void *context)
{
    interrupt.check = check;
    interrupt.context = context;
}

/* After a stop it stays due, so that each loop on the way out hears of it too. */
int erg__check_interrupt(void)
{
    if (!interrupt.check || erg__now_ns() < interrupt.due_ns)
        return 0;
    if (interrupt.check(interrupt.context))
        return ERG_FAIL(ERG_E_CANCELLED, "the call was interrupted");
    interrupt.due_ns = erg__now_ns() + INTERVAL_NS;
    return 0;
}

int64_t erg__until_check(int64_t deadline)
{
    return interrupt.check ? ERG_MIN(deadline, interrupt.due_ns) : deadline;
}
