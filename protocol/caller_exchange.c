/* Exchanges: the records of a lane for operations, and their answers. Each is one run, in the slot that it names. */
#include "protocol/caller_state.h"
#include "protocol/lane_copy.h"

#include <string.h>

#define RECORDS_AHEAD 3

void erg__caller_fill_exchange(struct erg_caller *caller, struct run *run)
{
    struct pending *pending = run->pending;
    struct erg_exchange *exchange = &pending->exchange;
    if (pending->sent == pending->request.frames)
        return;
    run->slot = exchange->slot;
    run->frames = pending->sent = 1;
    char *to = in_slot(caller, run, caller->layout.input);
    if (exchange->write)
        exchange->flags |= exchange->write(exchange->context, to);
    for (size_t k = 0; !exchange->write && k < exchange->records; k++)
        memcpy(to + k * caller->layout.frame_bytes, (const char *)exchange->input + k * exchange->stride,
               exchange->bytes);
}

/* Records' answers lie too far apart for the hardware to fetch ahead. */
static void fetch_answer(const char *answer, size_t words)
{
    for (size_t at = 0; at < words * sizeof(double); at += ERG_CACHE_LINE)
        __builtin_prefetch(answer + at, 0, 2);
}

bool erg__caller_take_exchange(struct erg_caller *caller, struct run *run)
{
    const struct erg_exchange *exchange = &run->pending->exchange;
    char *answers = in_slot(caller, run, caller->layout.energies);
    for (; run->records_taken < exchange->records; run->records_taken++, run->energies_taken = 0) {
        if (!erg__take_reals(exchange->answers + run->records_taken * exchange->answer_words,
                             answers + run->records_taken * caller->layout.answer_bytes, true, exchange->answer_words,
                             &run->energies_taken))
            return false;
        if (exchange->long_answers && run->records_taken + RECORDS_AHEAD < exchange->records)
            fetch_answer(answers + (run->records_taken + RECORDS_AHEAD) * caller->layout.answer_bytes,
                         exchange->answer_words);
    }
    for (size_t k = 0; k < exchange->records; k++)
        memset(answers + k * caller->layout.answer_bytes, ERG_PENDING_BYTE, exchange->answer_words * sizeof(double));
    run->answered = 1;
    return true;
}

void erg__caller_exchange(struct erg_caller *caller, const struct erg_exchange *exchange)
{
    caller->pending[caller->submitted++ % ERG_MAX_PENDING] =
        (struct pending){ .request.frames = 1, .exchange = *exchange };
    erg__caller_feed(caller);
}

const struct erg_lane_layout *erg__caller_layout(const struct erg_caller *caller)
{
    return &caller->layout;
}

const void *erg__caller_answer_in_lane(const struct erg_caller *caller, uint8_t slot)
{
    erg__full_fence(); /* Pairs with the worker's, before the flags that were taken. */
    return caller->head ? in_slot(caller, &(struct run){ .slot = slot }, caller->layout.energies) : NULL;
}
