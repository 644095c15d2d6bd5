/* Passes on their way out of a lane. Each function here is for the run's next frame. */
#include "protocol/caller_passes.h"
#include "protocol/lane_copy.h"

static double finite_or_nan(double derivative)
{
    return isfinite(derivative) ? derivative : NAN;
}

static bool recalls_whole(struct erg_caller *caller, const struct run *run, double energy)
{
    const double *note = note_of(caller, run, run->answered);
    if (!may_balance(caller, run, energy + note[NOTE_ENERGY]))
        return false;
    struct erg_known_parts parts = known_parts(caller, run);
    parts.custom += parts.has_terms ? note[NOTE_CUSTOM] : 0;
    return erg__caller_recalls_for_balance(caller, run, energy + note[NOTE_ENERGY], parts);
}

/* The first pass has all the bonded terms, but only some pairs. */
static bool recalls_states(struct erg_caller *caller, const struct run *run, const double *energies,
                           double inverse_volume)
{
    struct erg_known_parts parts = caller->passes->first_parts[run->answered];
    parts.lj = INFINITY;
    for (size_t state = 0; state < run->pending->request.states; state++) {
        if (!may_balance(caller, run, energies[state]))
            continue;
        parts.custom = erg__matrix_varying_part(run->pending->matrix, run->answered, state, inverse_volume);
        if (erg__caller_recalls_for_balance(caller, run, energies[state], parts))
            return true;
    }
    return false;
}

static void answer_whole(const struct erg_caller *caller, const struct run *run, double energy)
{
    const struct erg_request *request = &run->pending->request;
    const double *note = note_of(caller, run, run->answered), *extras = caller->passes->extras;
    size_t frame = run->first + run->answered, built_in = caller->term_count, customs = caller->all_terms - built_in;
    request->energies[frame] = energy + note[NOTE_ENERGY];
    if (!isfinite(request->energies[frame])) {
        erg__caller_answer_not_ok(caller, request, frame, ERG_CLASH);
        return;
    }
    if (request->statuses)
        request->statuses[frame] = ERG_OK;
    for (size_t k = 0; request->terms && k < caller->all_terms; k++)
        request->terms[frame * caller->all_terms + k] =
            (k < built_in ? caller->details[caller->terms[k]] : extras[k - built_in]) + note[NOTE_TERMS + k];
    for (size_t axis = 0; request->virials && axis < 3; axis++)
        request->virials[9 * frame + 4 * axis] += note[NOTE_VIRIAL];
    for (size_t k = 0; request->derivatives && k < caller->parameter_count; k++)
        request->derivatives[frame * caller->parameter_count + k] =
            finite_or_nan((customs ? extras[customs + k] : 0) + note[NOTE_TERMS + caller->all_terms + k]);
}

static void answer_difference(const struct erg_caller *caller, const struct run *run, double energy)
{
    const struct erg_request *request = &run->pending->request;
    const struct difference *difference = difference_of(caller, run);
    const struct stencil *stencil = &STENCILS[difference->of_sigmas];
    size_t frame = run->first + run->answered;
    double *sum = &caller->passes->sums[run->answered];
    *sum = (difference->point ? *sum : 0) + stencil->weights[difference->point] * energy;
    if (difference->point + 1 < stencil->points || !isfinite(request->energies[frame]))
        return;
    double *derivative = &request->derivatives[frame * caller->parameter_count + difference->parameter];
    double in_a_unit = note_of(caller, run, run->answered)[NOTE_STEPS_IN_A_UNIT];
    *derivative = finite_or_nan(*derivative + *sum * in_a_unit / stencil->divisor);
}

/* False if the frame has been recalled. */
static bool answer_states(struct erg_caller *caller, const struct run *run, double energy)
{
    const struct erg_request *request = &run->pending->request;
    size_t first = (run->first + run->answered) * request->states;
    erg__matrix_keep(run->pending->matrix, run->answered, run->pass, energy, caller->passes->extras);
    if (!run->pass)
        caller->passes->first_parts[run->answered] = known_parts(caller, run);
    if (run->passes_follow)
        return true;
    const double inverse = inverse_volume(caller, run, run->answered);
    if (!erg__matrix_add_up(run->pending->matrix, run->answered, run->exact, inverse, request->energies + first)) {
        run->pending->after_exact = run->first + run->answered + 1;
        erg__caller_recall(caller);
        return false;
    }
    if (recalls_states(caller, run, request->energies + first, inverse))
        return false;
    for (size_t k = first; request->statuses && k < first + request->states; k++)
        request->statuses[k] = isfinite(request->energies[k]) ? ERG_OK : ERG_CLASH;
    return true;
}

bool erg__caller_take_pass(struct erg_caller *caller, struct run *run)
{
    const struct erg_lane_layout *layout = &caller->layout;
    double energy, *details = in_slot(caller, run, layout->details + run->answered * layout->details_bytes);
    if (!erg__take_reals(&energy, in_slot(caller, run, layout->energies + run->answered * sizeof energy), true, 1,
                         &(size_t){ 0 }) ||
        !erg__take_reals(caller->passes->extras, details + ERG_DETAILS, true, run->extras, &(size_t){ 0 }) ||
        (!run->pass && !erg__caller_take_details(caller, run)))
        return false;
    if (run->pending->matrix)
        return answer_states(caller, run, energy);
    if (!run->pass && recalls_whole(caller, run, energy))
        return false;
    (run->pass ? answer_difference : answer_whole)(caller, run, energy);
    return true;
}
