#include "protocol/spin.h"

#include <sched.h>

#define SWITCH_NS 1000         /* a yield that takes longer has let another thread run */
#define LEAST_PATIENCE_NS 2000 /* before the first yield of a wait: about what leaving and coming back costs */
#define MAX_PATIENCE_NS 128000

int64_t erg__spin(struct erg_spin *spin)
{
    int64_t now = erg__now_ns();
    if (!spin->began) {
        spin->began = now;
        spin->next_yield = now + ERG_MAX(spin->patience, LEAST_PATIENCE_NS);
    }
    if (now >= spin->next_yield) {
        sched_yield();
        int64_t after = erg__now_ns();
        spin->patience = after - now > SWITCH_NS ? 0 : ERG_MIN(2 * spin->patience + SWITCH_NS, MAX_PATIENCE_NS);
        spin->next_yield = after + spin->patience;
        return after - spin->began;
    }
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
    return now - spin->began;
}
