#include "client/cli/potentials.h"

#include "protocol/model.h"

#include <stdio.h>
#include <string.h>

#define HEADER_BYTES 128 /* room for any shape, so that it can be written last */
#define MAGIC "\x93NUMPY\x01\x00"

static void make_header(char header[HEADER_BYTES], const struct potentials *potentials)
{
    const size_t start = sizeof MAGIC - 1 + sizeof(uint16_t), length = HEADER_BYTES - start;
    memcpy(header, MAGIC, sizeof MAGIC - 1);
    header[start - 2] = (char)length;
    header[start - 1] = 0;
    int used = snprintf(header + start, length, "{'descr': '<f8', 'fortran_order': True, 'shape': (%zu, %zu), }",
                        potentials->source->states.count, potentials->frames);
    memset(header + start + used, ' ', length - (size_t)used);
    header[HEADER_BYTES - 1] = '\n';
}

static int check_options(const struct source *source)
{
    const struct options *options = source->options;
    const char *path = options->out;
    size_t length = strlen(path);
    if (is_written_directly(path))
        return USAGE_ERROR("--out %s is no file of its own; a .npy file begins with its size, so it cannot be streamed",
                           path);
    if (!take_ending(path, &length, ".npy"))
        return USAGE_ERROR("--out %s must end in .npy", path);
    if (is_same_file(path, options->operands[0]) || is_same_file(path, options->operands[1]) ||
        is_same_file(path, options->states))
        return USAGE_ERROR("--out %s would replace an input; choose another name", path);
    return source_check_pressure(source);
}

int potentials_open(struct potentials *potentials, const struct source *source)
{
    potentials->source = source;
    int status = check_options(source);
    if (status || (status = whole_file_open(&potentials->file, source->options->out, false)))
        return status;
    char header[HEADER_BYTES];
    make_header(header, potentials);
    gzwrite(potentials->file.stream, header, HEADER_BYTES);
    return 0;
}

int potentials_add(struct potentials *potentials, const struct erg_request *request)
{
    const struct options *options = potentials->source->options;
    const double thermal = ERG_GAS_CONSTANT * options->sweep.temperature;
    for (size_t frame = 0; frame < request->frames; frame++) {
        const double *box = request->boxes ? &request->boxes[frame * 9] : potentials->source->model->box;
        const double work = options->has_pressure ? options->sweep.pressure * ERG_BAR * volume_of(box) : 0;
        double *energies = &request->energies[frame * request->states];
        for (size_t state = 0; state < request->states; state++)
            energies[state] = (energies[state] + work) / thermal;
        potentials->invalid_frames += request->statuses[frame * request->states] == ERG_INVALID;
    }
    potentials->frames += request->frames;
    gzfwrite(request->energies, sizeof(double), request->frames * request->states, potentials->file.stream);
    return whole_file_check(&potentials->file);
}

int potentials_finish(struct potentials *potentials)
{
    char header[HEADER_BYTES];
    make_header(header, potentials);
    int status = whole_file_restate(&potentials->file, header, HEADER_BYTES);
    return status ? status : whole_file_finish(&potentials->file);
}
