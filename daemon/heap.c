#include "daemon/heap.h"

#include "daemon/server.h"

#include <malloc.h>

/* Faulting in fresh pages takes several times as long as a message's way through the socket. This is the most that
 * glibc allows: it maps larger blocks afresh. */
#define LARGEST_REUSED_BYTES (32 << 20)
#define QUIET_MS 500

static uv_timer_t quiet_timer;

static void trim(uv_timer_t *timer)
{
    (void)timer;
    malloc_trim(0);
}

void erg__heap_trim_when_quiet(void)
{
    uv_timer_start(&quiet_timer, trim, QUIET_MS, 0);
}

void erg__heap_init(void)
{
    mallopt(M_MMAP_THRESHOLD, LARGEST_REUSED_BYTES);
    mallopt(M_TRIM_THRESHOLD, 2 * LARGEST_REUSED_BYTES);
    mallopt(M_ARENA_MAX, 1); /* nng starts two threads a core, and a heap for each would grow to its own peak. */
    erg__server_timer_init(&quiet_timer, NULL);
}
