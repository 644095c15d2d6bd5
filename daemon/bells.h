/* Watching the lanes for bells and cancels. It belongs to the dispatcher's thread.
 *
 * A lane that rang in the last millisecond is warm, and is looked at in every pass. The cold ones take turns, so that a
 * thousand idle clients do not slow a busy one. */
#ifndef ERG_BELLS_H
#define ERG_BELLS_H

#include "daemon/schedule.h"

TAILQ_HEAD(erg_sources, erg_source);

struct erg_bells {
    struct erg_schedule *schedule;
    struct erg_sources warm, cold;
    uint32_t cold_count;
    int64_t listened_ns;
    bool draining;       /* Only a lane that is in the middle of a request is heard. */
    uint32_t continuing; /* how many are */
};

void erg__bells_init(struct erg_bells *bells, struct erg_schedule *schedule);
void erg__bells_add(struct erg_bells *bells, struct erg_source *source);
void erg__bells_remove(struct erg_bells *bells, struct erg_source *source);

/* Returns whether it did anything. */
bool erg__bells_listen(struct erg_bells *bells);
/* Tells every caller to wake the dispatcher through its socket. Returns false if one has rung already. */
bool erg__bells_may_sleep(struct erg_bells *bells);

#endif
