/* Passes on their way into a lane. */
#include "protocol/caller_passes.h"

#include <stdlib.h>
#include <string.h>

static void list_differences(struct erg_passes *passes, const struct erg_values *values)
{
    const uint8_t *effects = values->offsets.effects;
    for (int of_sigmas = 0; of_sigmas < 2; of_sigmas++)
        for (uint32_t k = 0; k < values->model->parameter_count; k++)
            if (effects[k] && of_sigmas == !!(effects[k] & ERG_ON_SIGMAS))
                for (uint32_t point = 0; point < STENCILS[of_sigmas].points; point++)
                    passes->differences[passes->difference_count++] = (struct difference){ k, point, of_sigmas };
}

static void free_passes(struct erg_passes *passes)
{
    if (!passes)
        return;
    free(passes->differences);
    free(passes->notes);
    free(passes->extras);
    free(passes->sums);
    free(passes->first_parts);
    free(passes);
}

static int make_passes(struct erg_caller *caller)
{
    struct erg_passes *made = calloc(1, sizeof *made);
    if (!made)
        return ERG_NO_MEMORY();
    made->note_width = NOTE_TERMS + caller->all_terms + caller->parameter_count;
    made->differences = calloc(STENCILS[1].points * caller->parameter_count + 1, sizeof *made->differences);
    made->notes = calloc((size_t)caller->layout.slots * caller->layout.frames, made->note_width * sizeof(double));
    made->extras = calloc(caller->values->at.extras + caller->parameter_count + 1, sizeof *made->extras);
    made->sums = calloc(caller->layout.frames, sizeof *made->sums);
    made->first_parts = calloc(caller->layout.frames, sizeof *made->first_parts);
    if (!made->differences || !made->notes || !made->extras || !made->sums || !made->first_parts) {
        free_passes(made);
        return ERG_NO_MEMORY();
    }
    list_differences(made, caller->values);
    caller->passes = made;
    return 0;
}

void erg__caller_free_passes(struct erg_caller *caller)
{
    erg__matrix_free(&caller->matrices);
    free_passes(caller->passes);
}

int erg__caller_plan_passes(struct erg_caller *caller, struct pending *pending)
{
    const struct erg_request *request = &pending->request;
    int error = caller->passes ? 0 : make_passes(caller);
    pending->in_passes = true;
    if (error || !request->states)
        return error;
    if (request->terms || needs_forces(request) || request->derivatives)
        return ERG_FAIL(ERG_E_ARGUMENT, "a request with states gives only energies and statuses");
    if (!request->parameters && caller->parameter_count)
        return ERG_FAIL(ERG_E_ARGUMENT, "a request with states needs the parameters of each");
    error = erg__matrix_get(&caller->matrices, caller->values, request->states, request->parameters, caller->submitted,
                            caller->completed);
    pending->matrix = caller->matrices;
    return error;
}

static const double *parameters_of(const struct erg_caller *caller, const struct erg_request *request, size_t frame)
{
    return request->parameters ? request->parameters + frame * caller->parameter_count : caller->values->own;
}

int erg__caller_use_values(struct erg_caller *caller, const struct erg_request *request, size_t frame)
{
    return erg__values_use(caller->values, parameters_of(caller, request, frame), request->derivatives);
}

static char *frame_of(const struct erg_caller *caller, const struct run *run, size_t index)
{
    return in_slot(caller, run, caller->layout.input + frame_offset(caller, run, index));
}

static void note_constants(const struct erg_caller *caller, const struct erg_request *request, double *note)
{
    const struct erg_values *values = caller->values;
    double inverse = note[NOTE_INVERSE_VOLUME];
    note[NOTE_ENERGY] = erg__constant_energy(values->total, inverse);
    note[NOTE_CUSTOM] = values->custom_by_volume * inverse;
    note[NOTE_VIRIAL] = values->total.by_volume * inverse;
    for (size_t k = 0; request->terms && k < caller->all_terms; k++)
        note[NOTE_TERMS + k] = erg__tail_energy(values->terms[k], inverse);
    for (size_t k = 0; request->derivatives && k < caller->parameter_count; k++)
        note[NOTE_TERMS + caller->all_terms + k] = erg__tail_energy(values->slopes[k], inverse);
}

/* A frame whose values are refused ends the group, and the request. */
static void write_whole(struct erg_caller *caller, struct run *run)
{
    struct erg_request *request = &run->pending->request;
    const struct erg_values *values = caller->values;
    size_t customs = values->model->custom_count;
    run->extras = customs && request->derivatives ? customs + caller->parameter_count : request->terms ? customs : 0;
    const struct erg_wish wish = { 0, run->extras, 1, values->uniforms, values->words };
    for (size_t k = 0; k < run->frames; k++) {
        if (erg__caller_use_values(caller, request, run->first + k)) {
            run->frames = k;
            request->frames = run->first + k;
            run->pending->error = BAD_VALUES;
            return;
        }
        erg__values_write(values, &wish, frame_of(caller, run, k), run->wide);
        note_of(caller, run, k)[NOTE_INVERSE_VOLUME] = inverse_volume(caller, run, k);
        note_constants(caller, request, note_of(caller, run, k));
    }
}

static void write_difference(struct erg_caller *caller, struct run *run)
{
    const struct difference *difference = difference_of(caller, run);
    struct erg_values *values = caller->values;
    const struct erg_wish wish = { .parts = ERG_OFFSET_PART, .words = values->other_words };
    const double *last = NULL;
    double in_a_unit = 0, steps = STENCILS[difference->of_sigmas].steps[difference->point];
    for (size_t k = 0; k < run->frames; k++) {
        const double *parameters = parameters_of(caller, &run->pending->request, run->first + k);
        if (!last || memcmp(parameters, last, caller->parameter_count * sizeof *last) != 0) {
            erg__offsets_apply(&values->offsets, last = parameters);
            in_a_unit = erg__offsets_step(&values->offsets, difference->parameter, steps, values->other_words);
        }
        erg__values_write(values, &wish, frame_of(caller, run, k), run->wide);
        note_of(caller, run, k)[NOTE_STEPS_IN_A_UNIT] = in_a_unit;
    }
}

static void write_states(struct erg_caller *caller, struct run *run)
{
    const struct erg_wish wish = erg__matrix_wish(run->pending->matrix, caller->values, run->pass, run->exact);
    run->extras = wish.extras;
    for (size_t k = 0; k < run->frames; k++)
        erg__values_write(caller->values, &wish, frame_of(caller, run, k), run->wide);
}

static size_t passes_of(const struct erg_caller *caller, const struct run *run)
{
    if (run->pending->matrix)
        return erg__matrix_passes(run->pending->matrix, run->exact);
    return 1 + (run->pending->request.derivatives ? caller->passes->difference_count : 0);
}

static void begin_group(struct erg_caller *caller, struct run *run)
{
    struct pending *pending = run->pending;
    size_t most = caller->layout.frames, passes = passes_of(caller, run);
    if (pending->matrix)
        most = ERG_MIN(most, erg__matrix_group(pending->matrix));
    else if (passes > 1 && !caller->always_wide && caller->passes->differences[passes - 2].of_sigmas)
        most /= 2;
    run->exact = pending->after_exact == pending->sent + 1;
    erg__caller_fill(caller, run, most_beside(pending, pending->after_exact, most));
}

/* The last run's slot still holds the group's positions. */
static void repeat_group(struct erg_caller *caller, struct run *run)
{
    const struct run *last = &caller->runs[(caller->rung - 1) % ERG_SLOTS];
    const struct erg_request *request = &run->pending->request;
    run->first = last->first;
    run->frames = last->frames;
    run->pass = last->pass + 1;
    run->exact = last->exact;
    run->sheared = last->sheared;
    run->wide = last->wide || (!run->pending->matrix && difference_of(caller, run)->of_sigmas);
    for (size_t k = 0, frame = run->first; k < run->frames; k++, frame++) {
        if (run->wide != last->wide) {
            (void)use_box(caller, request, frame);
            (void)erg__frame_write(&caller->codec, request->positions + 3 * frame * caller->codec.topology.atoms, true,
                                   frame_of(caller, run, k));
        } else if (run->slot != last->slot) {
            memcpy(frame_of(caller, run, k), frame_of(caller, last, k),
                   caller->values->at.head * sizeof(float) << run->wide);
        }
    }
}

void erg__caller_fill_pass(struct erg_caller *caller, struct run *run)
{
    struct pending *pending = run->pending;
    if (caller->in_group)
        repeat_group(caller, run);
    else
        begin_group(caller, run);
    if (!run->frames)
        return;
    if (pending->matrix)
        write_states(caller, run);
    else if (run->pass)
        write_difference(caller, run);
    else
        write_whole(caller, run);
    caller->in_group = run->passes_follow = run->frames && run->pass + 1 < passes_of(caller, run);
    pending->sent = run->first + (run->passes_follow ? 0 : run->frames);
}
