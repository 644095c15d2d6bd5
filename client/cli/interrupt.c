#include "client/cli/interrupt.h"

#include "client/cli/cli.h"

#include <signal.h>
#include <unistd.h>

#define ECHO_NS 1000000000 /* timeout(1) and job schedulers send one signal twice */

static volatile sig_atomic_t defers, deferred;
static const char *volatile doomed;

static void end_by(int number)
{
    if (doomed)
        unlink(doomed);
    signal(number, SIG_DFL);
    raise(number);
}

static void on_signal(int number)
{
    static int64_t first_ns;
    if (defers && !deferred) {
        deferred = number;
        first_ns = now_ns();
    } else if (!defers || now_ns() - first_ns > ECHO_NS) {
        end_by(number);
    }
}

/* A signal that is ignored, as under nohup, stays so. A failed write is reported where it is made. */
static void catch_signals(void)
{
    static const int caught[] = { SIGINT, SIGTERM, SIGHUP };
    struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART }, old;
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < sizeof caught / sizeof *caught; i++)
        if (sigaction(caught[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(caught[i], &action, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

void interrupt_defer(void)
{
    defers = true;
    catch_signals();
}

bool is_interrupted(void)
{
    return deferred;
}

void interrupt_removes(const char *path)
{
    doomed = path;
    if (path)
        catch_signals();
}

void interrupt_deliver(void)
{
    if (deferred)
        end_by(deferred);
}
