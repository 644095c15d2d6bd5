/* The coordinate readers. The seeds decide the format, and each input is tried with the atom counts that they have. */
#include "protocol/model.h"
#include "tests/fuzz/fuzz.h"

/* A periodic model whose elements are known here and there. */
static erg_model *make_model(size_t atoms)
{
    static const double box[9] = { 4, 0, 0, 1, 4, 0, 1, 1, 4 };
    erg_model *model = NULL;
    if (erg_model_create(&model, atoms) || erg_model_set_box(model, box) ||
        erg_model_add(model, ERG_BONDS, 1, (int32_t[]){ 0, 1 }, (double[]){ 0.1, 1 }, ERG_PERIODIC) ||
        !(model->elements = calloc(atoms, 1)))
        abort();
    model->elements[1] = model->elements[atoms - 1] = 6;
    return model;
}

static void read_all(erg_reader *reader, size_t atoms, size_t stride)
{
    double box[9], *positions = malloc(3 * atoms * sizeof *positions); /* On the heap, so that overruns show. */
    for (size_t frame = 1; (frame % stride ? erg_reader_skip(reader) : erg_reader_next(reader, positions, box)) == 1;)
        frame++;
    free(positions);
    erg_reader_close(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const size_t counts[] = { 2, 9, 20, 22, 23 };
    const char *path = file_of(data, size);
    for (size_t i = 0; i < ERG_COUNT(counts); i++) {
        erg_model *model = make_model(counts[i]);
        erg_reader *reader = NULL;
        if (size % 3 ? erg_reader_open(&reader, path, counts[i]) : erg_reader_open_for(&reader, path, model, 0))
            abort();
        read_all(reader, counts[i], 1 + size % 2);
        erg_model_free(model);
    }
    return 0;
}
