/* A message as the daemon gets it, and the validation of the model in it. message_seed.c writes the seeds. */
#include "protocol/model_wire.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct erg_msg msg;
    struct erg_model *model = NULL;
    if (erg__msg_parse(&msg, data, size) < 0)
        return 0;
    erg__msg_error(&msg);
    erg__model_from_wire(&model, &msg);
    erg__model_free(model);
    erg__msg_free(&msg);
    return 0;
}
