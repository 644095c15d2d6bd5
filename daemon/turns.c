#include "daemon/turns.h"

static void put(struct erg_turns *turns, struct erg_turn *turn, uint32_t place)
{
    turns->heap[place] = turn;
    turn->place = place;
}

void erg__turns_settle(struct erg_turns *turns, struct erg_turn *turn, uint32_t place)
{
    struct erg_turn **heap = turns->heap;
    for (; place > 1 && heap[place / 2]->used_ns > turn->used_ns; place /= 2)
        put(turns, heap[place / 2], place);
    for (uint32_t child; (child = 2 * place) <= turns->count; place = child) {
        child += child < turns->count && heap[child + 1]->used_ns < heap[child]->used_ns;
        if (heap[child]->used_ns >= turn->used_ns)
            break;
        put(turns, heap[child], place);
    }
    put(turns, turn, place);
}

void erg__turns_join(struct erg_turns *turns, struct erg_turn *turn, int64_t credit_ns)
{
    turn->used_ns = ERG_MAX(turn->used_ns, turns->leader_ns - credit_ns);
    erg__turns_settle(turns, turn, ++turns->count);
}

void erg__turns_leave(struct erg_turns *turns, struct erg_turn *turn)
{
    struct erg_turn *last = turns->heap[turns->count--];
    if (last != turn)
        erg__turns_settle(turns, last, turn->place);
    turn->place = 0;
}
