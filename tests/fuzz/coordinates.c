/* The coordinate readers, and names from their files. The seeds decide the format, and the input's length the way of
 * reading. */
#include "protocol/model.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

#define USUAL_ATOMS 22 /* most seeds have this many, or one more */
#define MAX_ATOMS 2000
#define COUNT_FOLLOWS "it has "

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

static void read_all(const char *path, size_t atoms, size_t stride, bool for_model)
{
    erg_model *model = make_model(atoms);
    erg_reader *reader = NULL;
    if (for_model ? erg_reader_open_for(&reader, path, model, 0) : erg_reader_open(&reader, path, atoms))
        abort();
    double box[9], *positions = malloc(3 * atoms * sizeof *positions);
    for (size_t frame = 1; (frame % stride ? erg_reader_skip(reader) : erg_reader_next(reader, positions, box)) == 1;)
        frame++;
    free(positions);
    erg_reader_close(reader);
    char label[ERG_LABEL_SIZE];
    if (for_model && erg_model_read_names(model, path) == 0) {
        erg_model_select(model, "protein or nucleic or water or element C or name H* or resid 2A or chain A", NULL);
        if (erg_model_residue_label(model, (size_t)erg_model_residues(model, NULL) - 1, label))
            abort();
    }
    erg_model_free(model);
}

/* Where the reader objects to the number of atoms, it is run again with the file's own. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = file_of(data, size);
    size_t stride = 1 + size % 3;
    erg__set_message("no error");
    read_all(path, USUAL_ATOMS + size % 2, stride, size % 5 < 3);
    const char *objection = strstr(erg_message(), COUNT_FOLLOWS);
    size_t atoms = objection ? strtoull(objection + strlen(COUNT_FOLLOWS), NULL, 10) : 0;
    if (atoms >= 2 && atoms <= MAX_ATOMS)
        read_all(path, atoms, stride, size % 5 < 3);
    return 0;
}
