/* Selections, on a model with names. */
#include "tests/fuzz/fuzz.h"

#include <string.h>

#define ATOMS 22

static const erg_model *named_model(void)
{
    static erg_model *model;
    if (!model && (erg_model_read(&model, "tests/data/ala2-vacuum/system.xml.gz") ||
                   erg_model_read_names(model, "tests/data/formats/ala2-vacuum/openmm.pdb")))
        abort();
    return model;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size), *opposite = NULL;
    if (!text || asprintf(&opposite, "not (%s)", text) < 0)
        abort();
    int32_t atoms[ATOMS];
    const int count = erg_model_select(named_model(), text, atoms);
    for (int k = 1; k < count; k++)
        if (atoms[k] <= atoms[k - 1])
            abort();
    if (count > 0 && count < ATOMS) {
        const int others = erg_model_select(named_model(), opposite, NULL);
        if (others != ATOMS - count && others != ERG_E_LIMIT)
            abort();
    }
    free(text);
    free(opposite);
    return 0;
}
