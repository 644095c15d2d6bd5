#include "client/cli/source.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int apply_options(struct source *source, const struct options *options)
{
    const char *system = options->operands[0];
    if (options->assignment)
        return fail("%s: the model has no parameter \"%.*s\" to set", system, (int)strcspn(options->assignment, "="),
                    options->assignment);
    bool periodic = erg_model_is_periodic(source->model) == 1;
    if (!periodic && options->box_source == BOX_GIVEN)
        return fail("%s: the system is not periodic, so a box would change nothing; leave out --box", system);
    source->frames_have_boxes = periodic && options->box_source == BOX_OF_FRAME;
    if (options->box_source == BOX_GIVEN && erg_model_set_box(source->model, options->box) < 0)
        return fail_with_library_message();
    return 0;
}

int source_open(struct source *source, const struct options *options)
{
    *source = (struct source){ .path = options->operands[1] };
    if (erg_model_read(&source->model, options->operands[0]) < 0)
        return fail_with_library_message();
    source->atoms = erg_model_atoms(source->model);
    if (erg_reader_open(&source->reader, source->path, source->atoms) < 0)
        return fail_with_library_message();
    return apply_options(source, options);
}

static bool is_absent(const double box[9])
{
    for (int i = 0; i < 9; i++)
        if (box[i] != 0)
            return false;
    return true;
}

static bool read_frame(struct source *source, double *positions, double box[9])
{
    int result = erg_reader_next(source->reader, positions, box);
    if (result < 0)
        snprintf(source->failure, sizeof source->failure, "%s", erg_message());
    else if (result && source->frames_have_boxes && is_absent(box))
        snprintf(source->failure, sizeof source->failure,
                 "%s: frame %zu has no box and the system is periodic; give the frame a Lattice with pbc=\"T T T\", "
                 "or use --box system or --box A,B,C (in nm)",
                 source->path, source->frames_read);
    return result && !*source->failure;
}

size_t source_read(struct source *source, size_t frames, double *positions, double *boxes)
{
    size_t count = 0;
    while (count < frames && !*source->failure &&
           read_frame(source, &positions[count * source->atoms * 3], &boxes[count * 9])) {
        count++;
        source->frames_read++;
    }
    return count;
}

int source_check(const struct source *source)
{
    return *source->failure ? fail("%s", source->failure) : 0;
}

void source_close(struct source *source)
{
    erg_reader_close(source->reader);
    erg_model_free(source->model);
}
