/* The parts of a total that no position changes. */
#include "kernels/plan/draft.h"

int erg__draft_tail(struct erg_draft *draft)
{
    struct erg_tail *tail;
    int error = erg__tail_create(&tail, draft->model);
    if (error)
        return error;
    for (int term = 0; term < ERG_TERM_COUNT; term++) {
        struct erg_tail_parts parts = erg__tail_term(tail, term);
        erg__draft_fixed_part(draft, term, parts.fixed);
        erg__draft_volume_part(draft, term, parts.by_volume);
    }
    erg__tail_free(tail);
    return 0;
}
