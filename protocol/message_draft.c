#include "protocol/message.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void fail(struct erg_draft *draft, int error)
{
    if (!draft->error)
        draft->error = error;
}

/* Takes `item`. With no key, `parent` is a list. */
static cJSON *attach(struct erg_draft *draft, cJSON *parent, const char *key, cJSON *item)
{
    if (key ? cJSON_AddItemToObject(parent, key, item) : cJSON_AddItemToArray(parent, item))
        return item;
    cJSON_Delete(item);
    fail(draft, ERG_E_MEMORY);
    return NULL;
}

struct erg_draft erg__draft(const char *op)
{
    struct erg_draft draft = { .head = cJSON_CreateObject() };
    erg__draft_number(&draft, draft.head, "protocol", ERG_PROTOCOL);
    if (op)
        erg__draft_text(&draft, draft.head, "op", op);
    return draft;
}

struct erg_draft erg__draft_error(int error)
{
    /* A message may quote a client's bytes, and JSON must be valid UTF-8. */
    char message[512];
    (void)snprintf(message, sizeof message, "%s", erg__message());
    for (char *c = message; *c; c++)
        if ((unsigned char)*c < ' ' || (unsigned char)*c > '~')
            *c = '?';
    struct erg_draft draft = erg__draft(NULL);
    erg__draft_text(&draft, draft.head, "error", erg__error_name(error));
    erg__draft_text(&draft, draft.head, "message", message);
    return draft;
}

cJSON *erg__draft_object(struct erg_draft *draft, cJSON *object, const char *key)
{
    return attach(draft, object, key, cJSON_CreateObject());
}

cJSON *erg__draft_list(struct erg_draft *draft, cJSON *object, const char *key)
{
    return attach(draft, object, key, cJSON_CreateArray());
}

/* cJSON's own printing drops the last digit of some doubles. */
static cJSON *exact_number(double value)
{
    if (!isfinite(value))
        return cJSON_CreateNull();
    char text[32];
    if (!signbit(value) && value <= UINT32_MAX && value == (uint32_t)value) { /* most are, and it is far quicker */
        char *start = text + sizeof text;
        uint32_t left = (uint32_t)value;
        for (*--start = '\0'; left || !*start; left /= 10)
            *--start = (char)('0' + left % 10);
        return cJSON_CreateRaw(start);
    }
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return NULL;
    locale_t callers = uselocale(plain);
    (void)snprintf(text, sizeof text, "%.17g", value);
    uselocale(callers);
    freelocale(plain);
    return cJSON_CreateRaw(text);
}

void erg__draft_number(struct erg_draft *draft, cJSON *object, const char *key, double value)
{
    attach(draft, object, key, exact_number(value));
}

void erg__draft_bool(struct erg_draft *draft, cJSON *object, const char *key, bool value)
{
    attach(draft, object, key, cJSON_CreateBool(value));
}

void erg__draft_text(struct erg_draft *draft, cJSON *object, const char *key, const char *value)
{
    attach(draft, object, key, cJSON_CreateString(value));
}

void erg__draft_texts(struct erg_draft *draft, cJSON *object, const char *key, const char *const *values, size_t count)
{
    cJSON *list = erg__draft_list(draft, object, key);
    for (size_t i = 0; i < count; i++)
        erg__draft_text(draft, list, NULL, values[i]);
}

static double item_at(const void *items, enum erg_element element, size_t index)
{
    if (element == ERG_FLOAT64)
        return ((const double *)items)[index];
    return element == ERG_INT32 ? ((const int32_t *)items)[index] : ((const uint8_t *)items)[index];
}

static void append_data(struct erg_draft *draft, const void *items, size_t bytes)
{
    if (draft->error || !bytes)
        return;
    if (bytes > ERG_MAX_MESSAGE_BYTES - draft->data_bytes) {
        fail(draft, ERG_E_LIMIT);
        return;
    }
    char *data = realloc(draft->data, draft->data_bytes + bytes);
    if (!data) {
        fail(draft, ERG_E_MEMORY);
        return;
    }
    memcpy(data + draft->data_bytes, items, bytes);
    draft->data = data;
    draft->data_bytes += bytes;
}

void erg__draft_array(struct erg_draft *draft, cJSON *object, const char *key, enum erg_element element,
                      const void *items, size_t count)
{
    if (draft->arrays_inline) {
        cJSON *list = erg__draft_list(draft, object, key);
        for (size_t i = 0; i < count; i++)
            erg__draft_number(draft, list, NULL, item_at(items, element, i));
        return;
    }
    cJSON *place = erg__draft_object(draft, object, key);
    const size_t offset =
        draft->placed ? (size_t)((const char *)items - (const char *)draft->placed) : draft->data_bytes;
    erg__draft_number(draft, place, "offset", (double)offset);
    erg__draft_number(draft, place, "count", (double)count);
    if (!draft->placed)
        append_data(draft, items, count * element);
}

static int join(const char *head, const struct erg_draft *draft, char **bytes, size_t *size)
{
    size_t head_bytes = strlen(head), total = head_bytes + (draft->data_bytes ? 1 + draft->data_bytes : 0);
    if (head_bytes > ERG_MAX_HEAD_BYTES || total > ERG_MAX_MESSAGE_BYTES)
        return ERG_E_LIMIT;
    char *joined = malloc(head_bytes + 1 + draft->data_bytes);
    if (!joined)
        return ERG_E_MEMORY;
    memcpy(joined, head, head_bytes + 1);
    if (draft->data_bytes)
        memcpy(joined + head_bytes + 1, draft->data, draft->data_bytes);
    *bytes = joined;
    *size = total;
    return 0;
}

int erg__draft_finish(struct erg_draft *draft, char **bytes, size_t *size)
{
    int error = draft->error;
    if (!error) {
        char *head = cJSON_PrintUnformatted(draft->head);
        error = head ? join(head, draft, bytes, size) : ERG_E_MEMORY;
        cJSON_free(head);
    }
    cJSON_Delete(draft->head);
    free(draft->data);
    *draft = (struct erg_draft){ 0 };
    if (error == ERG_E_LIMIT)
        return ERG_FAIL(error, "the message is past the limit of %d bytes, or of %d for its JSON head",
                        ERG_MAX_MESSAGE_BYTES, ERG_MAX_HEAD_BYTES);
    return error ? ERG_NO_MEMORY() : 0;
}
