/* message_seed SYSTEM [inline]: prints the message that would load a system, with its arrays binary or inline. */
#include "erg.h"
#include "protocol/model_wire.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    erg_model *model = NULL;
    if (argc < 2 || erg_model_read(&model, argv[1]) < 0)
        return EXIT_FAILURE;
    struct erg_draft draft = erg__draft("load");
    draft.arrays_inline = argc > 2;
    erg__model_to_wire(&draft, model);
    erg_model_free(model);
    char *bytes = NULL;
    size_t size = 0;
    bool written = erg__draft_finish(&draft, &bytes, &size) == 0 && fwrite(bytes, 1, size, stdout) == size;
    free(bytes);
    return written ? EXIT_SUCCESS : EXIT_FAILURE;
}
