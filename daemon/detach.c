#include "daemon/detach.h"

#include "protocol/base.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

int erg__detach(int *ready)
{
    closefrom(STDERR_FILENO + 1);
    unsetenv("NOTIFY_SOCKET"); /* These would be those of the client's service. */
    unsetenv("WATCHDOG_USEC");
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return ERG_FAIL(ERG_E_SYSTEM, "cannot make a pipe: %m");
    pid_t child = fork();
    if (child > 0) {
        close(ends[1]);
        char byte;
        _exit(TEMP_FAILURE_RETRY(read(ends[0], &byte, 1)) == 1 ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    if (child < 0 || setsid() < 0 || chdir("/") < 0)
        return ERG_FAIL(ERG_E_SYSTEM, "cannot detach: %m");
    close(ends[0]);
    *ready = ends[1];
    return 0;
}

void erg__detach_ready(int ready)
{
    (void)!write(ready, "", 1); /* It fails only if nobody waits any more. */
    close(ready);
}
