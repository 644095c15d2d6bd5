/* Taking turns by time used: of those who wait, whoever has used least goes first. Users do so, and then each user's
 * lanes. */
#ifndef ERG_TURNS_H
#define ERG_TURNS_H

#include "kernels/order.h"

/* Both start all zeros. */
struct erg_turn {
    int64_t used_ns;
    uint32_t place; /* in the heap; 0 unless it waits */
};

struct erg_turns {
    int64_t leader_ns; /* the most that anyone had used when given a turn */
    uint32_t count;
    struct erg_turn *heap[ERG_MAX_BINDINGS + 1]; /* from 1 */
};

/* Whoever has been away comes back at most `credit_ns` behind the leader, so idleness cannot be saved up. */
void erg__turns_join(struct erg_turns *turns, struct erg_turn *turn, int64_t credit_ns);
void erg__turns_leave(struct erg_turns *turns, struct erg_turn *turn);
/* Moves it up or down from `place` to where it belongs. */
void erg__turns_settle(struct erg_turns *turns, struct erg_turn *turn, uint32_t place);

/* Whether or not it waits. */
static inline void erg__turns_charge(struct erg_turns *turns, struct erg_turn *turn, int64_t ns)
{
    turn->used_ns += ns;
    if (turn->place)
        erg__turns_settle(turns, turn, turn->place);
}

/* Someone must be waiting. It goes on waiting until it leaves. */
static inline struct erg_turn *erg__turns_next(struct erg_turns *turns)
{
    turns->leader_ns = ERG_MAX(turns->leader_ns, turns->heap[1]->used_ns);
    return turns->heap[1];
}

#endif
