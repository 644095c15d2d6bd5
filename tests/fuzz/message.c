/* A message as the daemon gets it, and the validation of the model in it. message_seed.c writes the seeds. */
#include "protocol/model_wire.h"
#include "tests/fuzz/fuzz.h"

#include <limits.h>

/* Each op reads its own keys with some of these. */
static void read_every_way(const struct erg_msg *msg, const char *key)
{
    static const enum erg_element elements[] = { ERG_UINT8, ERG_INT32, ERG_FLOAT64 };
    erg__json_integer(msg->head, key, 0, INT_MAX, &(int){ 0 });
    erg__json_bool(msg->head, key, &(bool){ false });
    erg__json_choice(msg->head, key, erg__precision_names, ERG_COUNT(erg__precision_names), &(int){ 0 });
    for (size_t i = 0; i < ERG_COUNT(elements); i++) {
        struct erg_array array;
        if (erg__msg_array(msg, msg->head, key, elements[i], &array) == 0)
            free(array.items);
    }
}

/* The message is quoted back in part, whatever bytes it has. */
static void reply_with_error(int error)
{
    struct erg_draft reply = erg__draft_error(error);
    struct erg_msg msg;
    char *bytes;
    size_t size;
    if (erg__draft_finish(&reply, &bytes, &size) < 0 || erg__msg_parse(&msg, bytes, size) < 0 ||
        erg__msg_error(&msg) != error)
        abort();
    erg__msg_free(&msg);
    free(bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct erg_msg msg;
    struct erg_model *model = NULL;
    if (erg__msg_parse(&msg, data, size) < 0)
        return 0;
    erg__msg_error(&msg);
    for (const cJSON *item = msg.head->child; item; item = item->next)
        read_every_way(&msg, item->string);
    int error = erg__model_from_wire(&model, &msg);
    if (error)
        reply_with_error(error);
    erg__model_free(model);
    erg__msg_free(&msg);
    return 0;
}
