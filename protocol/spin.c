#include "protocol/spin.h"

#include <sched.h>

#define PATIENCE_NS 8000 /* between yields on a core that seems free: longer than a small request takes */
#define SWITCH_NS 1000   /* a yield that takes longer has let another thread run */

int64_t erg__spin(struct erg_spin *spin)
{
    int64_t now = erg__now_ns();
    if (!spin->began) {
        spin->began = now;
        spin->next_yield = now + PATIENCE_NS;
    }
    if (spin->crowded || now >= spin->next_yield) {
        sched_yield();
        int64_t after = erg__now_ns();
        spin->crowded = after - now > SWITCH_NS;
        spin->next_yield = after + PATIENCE_NS;
        return after - spin->began;
    }
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
    return now - spin->began;
}
