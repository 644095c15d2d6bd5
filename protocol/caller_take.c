/* Answers on their way out of a lane. */
#include "protocol/caller_state.h"
#include "protocol/lane_copy.h"

#include <math.h>
#include <string.h>

#define WARMED_AT_ONCE 2048
#define MOST_WARMED ((size_t)1 << 20) /* about what a core's own cache keeps */
#define RESET_AT_ONCE 8192

void erg__caller_answer_not_ok(const struct erg_caller *caller, const struct erg_request *request, size_t frame,
                               int status)
{
    size_t coordinates = 3 * caller->codec.topology.atoms;
    for (size_t states = ERG_MAX(request->states, 1), k = frame * states; k < (frame + 1) * states; k++) {
        request->energies[k] = status == ERG_CLASH ? INFINITY : NAN;
        if (request->statuses)
            request->statuses[k] = status;
    }
    for (size_t term = 0; request->terms && term < caller->all_terms; term++)
        request->terms[frame * caller->all_terms + term] = request->energies[frame];
    for (size_t k = 0; request->derivatives && k < caller->parameter_count; k++)
        request->derivatives[frame * caller->parameter_count + k] = 0;
    if (request->forces)
        memset(request->forces + frame * coordinates, 0, coordinates * sizeof *request->forces);
    if (request->virials)
        memset(request->virials + 9 * frame, 0, 9 * sizeof *request->virials);
}

static void answer_ok(const struct erg_caller *caller, const struct erg_request *request, size_t frame)
{
    if (request->statuses)
        request->statuses[frame] = ERG_OK;
    for (size_t term = 0; request->terms && term < caller->term_count; term++)
        request->terms[frame * caller->term_count + term] = caller->details[caller->terms[term]];
}

static bool take_forces(struct erg_caller *caller, const struct run *run, double *details)
{
    static const int PARTS[9] = { 0, 3, 4, 3, 1, 5, 4, 5, 2 };
    const struct erg_request *request = &run->pending->request;
    size_t frame = run->first + run->answered, first = 3 * frame * caller->codec.topology.atoms;
    void *from = in_slot(caller, run, caller->layout.forces + frame_offset(caller, run, run->answered));
    double *forces = request->forces ? request->forces + first : caller->unasked_forces;
    double *parts = caller->details + ERG_VIRIAL, *virial = request->virials ? request->virials + 9 * frame : NULL;
    if ((virial && !erg__take_reals(parts, details + ERG_VIRIAL, true, ERG_VIRIAL_PARTS, &caller->taken.virial)) ||
        !erg__frame_take_forces(&caller->codec, from, run->wide, forces, &caller->taken))
        return false;
    for (int k = 0; virial && k < 9; k++)
        virial[k] = parts[PARTS[k]];
    (void)use_box(caller, request, frame); /* It passed on the way in. */
    erg__frame_finish_forces(&caller->codec, request->positions + first, forces, virial);
    return true;
}

bool erg__caller_take_details(struct erg_caller *caller, const struct run *run)
{
    const struct erg_request *request = &run->pending->request;
    double *details = in_slot(caller, run, caller->layout.details + run->answered * caller->layout.details_bytes);
    if ((run->with_terms && !erg__take_reals(caller->details, details, true, ERG_TERM_COUNT, &caller->taken.terms)) ||
        (needs_forces(request) && !take_forces(caller, run, details)))
        return false;
    caller->taken = (struct erg_taken){ 0 };
    return true;
}

void erg__caller_reset_spent(struct erg_caller *caller, size_t most)
{
    size_t bytes = ERG_MIN(caller->spent.bytes, most);
    if (!bytes)
        return;
    /* A device writes faster to lines that no core holds. */
    erg__fill_streamed(caller->spent.forces, ERG_PENDING_BYTE, bytes);
    caller->spent.forces += bytes;
    caller->spent.bytes -= bytes;
}

/* Marks a run's answers pending again, now that all are taken. The slot's next bell releases these stores. */
static void retire(struct erg_caller *caller, const struct run *run)
{
    const struct erg_request *request = outputs_of(run);
    memset(in_slot(caller, run, caller->layout.energies), ERG_PENDING_BYTE, run->frames * sizeof(double));
    if (run->with_terms || request->virials || run->extras)
        memset(in_slot(caller, run, caller->layout.details), ERG_PENDING_BYTE,
               run->frames * caller->layout.details_bytes);
    if (!needs_forces(request))
        return;
    const struct spent spent = { in_slot(caller, run, caller->layout.forces), frame_offset(caller, run, run->frames),
                                 run->slot };
    if (spent.bytes <= RESET_AT_ONCE) {
        memset(spent.forces, ERG_PENDING_BYTE, spent.bytes);
        return;
    }
    erg__caller_reset_spent(caller, SIZE_MAX);
    caller->spent = spent;
}

bool erg__caller_collect(struct erg_caller *caller)
{
    bool progress = false;
    for (; caller->collected != caller->rung; caller->collected++) {
        struct run *run = &caller->runs[caller->collected % ERG_SLOTS];
        if (run->pending->exchange.operation) {
            if (!erg__caller_take_exchange(caller, run))
                break;
            progress = true;
            continue;
        }
        if (run->pending->in_passes) {
            for (; run->answered < run->frames; run->answered++, progress = true)
                if (!erg__caller_take_pass(caller, run))
                    return progress;
            retire(caller, run);
            continue;
        }
        const struct erg_request *request = &run->pending->request;
        double *energies = request->energies + run->first;
        erg__take_reals(energies, in_slot(caller, run, caller->layout.energies), true, run->frames,
                        &run->energies_taken);
        for (; run->answered < run->frames; run->answered++, progress = true) {
            if (run->answered == run->energies_taken ||
                ((run->with_terms || needs_forces(request)) && !erg__caller_take_details(caller, run)) ||
                (may_balance(caller, run, energies[run->answered]) &&
                 erg__caller_recalls_for_balance(caller, run, energies[run->answered], known_parts(caller, run))))
                return progress;
            if (isfinite(energies[run->answered]))
                answer_ok(caller, request, run->first + run->answered);
            else
                erg__caller_answer_not_ok(caller, request, run->first + run->answered, ERG_CLASH);
        }
        retire(caller, run);
    }
    return progress;
}

/* Fetches a little more of the array that the next forces go to, which a large frame has pushed out. */
static void warm_forces(struct erg_caller *caller)
{
    struct run *run = &caller->runs[caller->collected % ERG_SLOTS];
    if (caller->collected == caller->rung || !outputs_of(run)->forces)
        return;
    size_t bytes = 3 * caller->codec.topology.atoms * sizeof(double);
    const char *forces = (const char *)run->pending->request.forces + run->first * bytes;
    for (size_t end = ERG_MIN(ERG_MIN(run->warmed + WARMED_AT_ONCE, bytes), MOST_WARMED); run->warmed < end;
         run->warmed += ERG_CACHE_LINE)
        __builtin_prefetch(forces + run->warmed, 1, 2);
}

void erg__caller_use_wait(struct erg_caller *caller)
{
    if (caller->spent.bytes)
        erg__caller_reset_spent(caller, RESET_AT_ONCE);
    else
        warm_forces(caller);
}
