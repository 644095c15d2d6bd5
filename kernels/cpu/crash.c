#include "kernels/cpu/crash.h"

#include "protocol/base.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#define STILL_SECONDS 5 /* The fault ends the process well before. */

_Thread_local volatile bool erg__crash_is_a_fault;

static struct sigaction earlier[NSIG];
static int crash_signal;

static void on_crash(int number)
{
    if (erg__crash_is_a_fault) {
        __atomic_store_n(&crash_signal, number, __ATOMIC_RELAXED);
        for (unsigned left = STILL_SECONDS; left;)
            left = sleep(left);
    }
    sigaction(number, &earlier[number], NULL);
    (void)raise(number);
}

void erg__crash_watch(void)
{
    static const int signals[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP };
    for (size_t k = 0; k < ERG_COUNT(signals); k++) {
        struct sigaction found;
        sigaction(signals[k], &(struct sigaction){ .sa_handler = on_crash }, &found);
        if (found.sa_handler != on_crash)
            earlier[signals[k]] = found;
    }
}

int erg__crash_check(void)
{
    int number = __atomic_load_n(&crash_signal, __ATOMIC_RELAXED);
    return number ? ERG_FAIL(ERG_E_SYSTEM, "a worker crashed: %s", strsignal(number)) : 0;
}
