/* The readers of OpenMM's XML and Amber's prmtop. The input's length picks the options. */
#include "protocol/base.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct erg_read_options choices[] = {
        { 0 },
        { .implicit = "gbn2", .salt = 0.1 },
        { .implicit = "obc2", .method = "cutoff" },
        { .method = "ljpme" },
    };
    bool is_prmtop = size > 0 && data[0] == '%';
    erg_model *model = NULL;
    char *json = NULL;
    if (erg_model_read_with(&model, file_of(data, size), &choices[is_prmtop ? size % ERG_COUNT(choices) : 0]) == 0) {
        erg_model_describe(model, &json);
        erg_model_select(model, "water or hydrogen or backbone or nucleic or element C", NULL);
    }
    free(json);
    erg_model_free(model);
    return 0;
}
