#include "client/cli/batch.h"

#include <stdlib.h>
#include <sys/param.h>

int batch_create(struct batch *batch, const struct source *source, size_t inputs, size_t outputs, bool terms)
{
    bool forces = source->options->forces, virials = source->options->virial;
    bool derivatives = source->options->derivatives;
    size_t energies = outputs * MAX(source->states.count, 1);
    size_t frame_bytes = source->atoms * 3 * sizeof(double);
    batch->positions = calloc(inputs, frame_bytes);
    batch->boxes = calloc(inputs, 9 * sizeof(double));
    struct erg_request *request = &batch->request;
    *request = (struct erg_request){
        .frames = outputs,
        .positions = batch->positions,
        .boxes = source->frames_have_boxes ? batch->boxes : NULL,
        .energies = calloc(energies, sizeof(double)),
        .statuses = calloc(energies, sizeof(int32_t)),
        /* One spare, since a model may have no terms or parameters. */
        .terms = terms ? calloc(outputs * erg_model_terms(source->model) + 1, sizeof(double)) : NULL,
        .derivatives = derivatives ? calloc(outputs * erg_model_parameters(source->model) + 1, sizeof(double)) : NULL,
        .forces = forces ? calloc(outputs, frame_bytes) : NULL,
        .virials = virials ? calloc(outputs, 9 * sizeof(double)) : NULL,
        .parameters = source->states.values,
        .states = source->states.count,
    };
    if (!batch->positions || !batch->boxes || !request->energies || !request->statuses || (terms && !request->terms) ||
        (forces && !request->forces) || (virials && !request->virials) || (derivatives && !request->derivatives))
        return fail("out of memory");
    return 0;
}

void batch_free(struct batch *batch)
{
    free(batch->positions);
    free(batch->boxes);
    free(batch->request.energies);
    free(batch->request.statuses);
    free(batch->request.terms);
    free(batch->request.derivatives);
    free(batch->request.forces);
    free(batch->request.virials);
}
