#include "protocol/message.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_NESTING 3 /* [frames][atoms][3] */

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "binary arrays are little-endian");

const char *const erg__precision_names[] = { [ERG_MIXED] = "mixed", [ERG_DOUBLE] = "double" };

static const char *const error_names[] = {
    [0] = "none",
    [-ERG_E_ARGUMENT] = "argument",
    [-ERG_E_FILE] = "file",
    [-ERG_E_MODEL] = "model",
    [-ERG_E_UNSUPPORTED] = "unsupported",
    [-ERG_E_BOX] = "box",
    [-ERG_E_LIMIT] = "limit",
    [-ERG_E_MEMORY] = "memory",
    [-ERG_E_DAEMON] = "daemon",
    [-ERG_E_MESSAGE] = "message",
    [-ERG_E_UNKNOWN] = "unknown",
    [-ERG_E_TIMEOUT] = "timeout",
    [-ERG_E_SYSTEM] = "system",
    [-ERG_E_FAULT] = "fault",
    [-ERG_E_CANCELLED] = "cancelled",
};

const char *erg__error_name(int error)
{
    return error_names[-error];
}

static int check_protocol(const cJSON *head)
{
    int protocol = 0;
    if (erg__json_integer(head, "protocol", 1, INT_MAX, &protocol) < 0 || !protocol)
        return ERG_FAIL(ERG_E_MESSAGE, "a message must say \"protocol\": %d", ERG_PROTOCOL);
    if (protocol != ERG_PROTOCOL)
        return ERG_FAIL(ERG_E_DAEMON, "got protocol %d, but version " ERG_VERSION " speaks only protocol %d", protocol,
                        ERG_PROTOCOL);
    return 0;
}

int erg__msg_parse(struct erg_msg *msg, const void *bytes, size_t size)
{
    size_t head_bytes = size ? strnlen(bytes, size) : 0;
    if (head_bytes > ERG_MAX_HEAD_BYTES)
        return ERG_FAIL(ERG_E_LIMIT, "a JSON head of %zu bytes is past the limit of %d; send large arrays as binary",
                        head_bytes, ERG_MAX_HEAD_BYTES);
    cJSON *head;
    int error = erg__json_parse(&head, bytes, head_bytes);
    if (error)
        return error;
    if ((error = check_protocol(head))) {
        cJSON_Delete(head);
        return error;
    }
    size_t start = ERG_MIN(head_bytes + 1, size);
    *msg = (struct erg_msg){ .head = head, .data = (const char *)bytes + start, .data_bytes = size - start };
    return 0;
}

void erg__msg_free(struct erg_msg *msg)
{
    cJSON_Delete(msg->head);
    msg->head = NULL;
}

int erg__msg_error(const struct erg_msg *msg)
{
    if (!erg__json_get(msg->head, "error"))
        return 0;
    int index = 0;
    const char *message = "the daemon gave no cause";
    int error = erg__json_choice(msg->head, "error", error_names + 1, ERG_COUNT(error_names) - 1, &index);
    if (error || (error = erg__json_text(msg->head, "message", &message)))
        return error;
    return ERG_FAIL(-1 - index, "%s", message);
}

static int allocate(struct erg_array *array, size_t count, enum erg_element element)
{
    array->items = malloc(ERG_MAX(count * element, 1));
    return array->items ? 0 : ERG_NO_MEMORY();
}

int erg__msg_locate(const struct erg_msg *msg, const cJSON *place, enum erg_element element, size_t *offset,
                    size_t *count)
{
    static const char *const keys[] = { "offset", "count" };
    int start = 0, items = 0, error;
    if ((error = erg__json_keys(place, "a binary array", keys, ERG_COUNT(keys))) ||
        (error = erg__json_require(place, "count")) ||
        (error = erg__json_integer(place, "count", 0, ERG_MAX_MESSAGE_BYTES, &items)) ||
        (error = erg__json_integer(place, "offset", 0, ERG_MAX_MESSAGE_BYTES, &start)))
        return error;
    size_t end = start + (size_t)items * element;
    if (end > msg->data_bytes)
        return ERG_FAIL(ERG_E_MESSAGE, "it ends at byte %zu, but only %zu follow the head", end, msg->data_bytes);
    *offset = start;
    *count = items;
    return 0;
}

static int read_binary(const struct erg_msg *msg, const cJSON *place, enum erg_element element, struct erg_array *array)
{
    size_t offset, count;
    int error;
    if ((error = erg__msg_locate(msg, place, element, &offset, &count)) || (error = allocate(array, count, element)))
        return error;
    memcpy(array->items, msg->data + offset, count * element);
    array->count = count;
    return 0;
}

/* Only counts while the array has no items. */
static int append_number(struct erg_array *array, enum erg_element element, double value)
{
    double low = element == ERG_INT32 ? INT32_MIN : 0, high = element == ERG_INT32 ? INT32_MAX : UINT8_MAX;
    if (element != ERG_FLOAT64 && (value < low || value > high || value != floor(value)))
        return ERG_FAIL(ERG_E_MESSAGE, "item %zu must be a whole number from %.0f to %.0f", array->count, low, high);
    size_t index = array->count++;
    if (!array->items)
        return 0;
    if (element == ERG_FLOAT64)
        ((double *)array->items)[index] = value;
    else if (element == ERG_INT32)
        ((int32_t *)array->items)[index] = (int32_t)value;
    else
        ((uint8_t *)array->items)[index] = (uint8_t)value;
    return 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): at most MAX_NESTING deep */
static int flatten(const cJSON *item, int depth, enum erg_element element, struct erg_array *array)
{
    if (cJSON_IsNumber(item))
        return append_number(array, element, item->valuedouble);
    if (!cJSON_IsArray(item) || depth == MAX_NESTING)
        return ERG_FAIL(ERG_E_MESSAGE, "item %zu is not a number", array->count);
    size_t width = 0;
    const cJSON *row;
    cJSON_ArrayForEach (row, item) {
        size_t start = array->count;
        int error = flatten(row, depth + 1, element, array);
        if (error)
            return error;
        if (row != item->child && array->count - start != width)
            return ERG_FAIL(ERG_E_MESSAGE, "its rows differ in length, from item %zu", start);
        width = array->count - start;
    }
    return 0;
}

static int read_inline(const cJSON *list, enum erg_element element, struct erg_array *array)
{
    struct erg_array counted = { 0 };
    int error = flatten(list, 0, element, &counted);
    if (error || (error = allocate(array, counted.count, element)))
        return error;
    return flatten(list, 0, element, array);
}

int erg__msg_array(const struct erg_msg *msg, const cJSON *object, const char *key, enum erg_element element,
                   struct erg_array *array)
{
    *array = (struct erg_array){ 0 };
    const cJSON *item = erg__json_get(object, key);
    if (!item)
        return 0;
    if (!cJSON_IsArray(item) && !cJSON_IsObject(item))
        return ERG_FAIL(ERG_E_MESSAGE, "\"%s\" must be a list of numbers, or {\"offset\": ..., \"count\": ...}", key);
    int error = cJSON_IsArray(item) ? read_inline(item, element, array) : read_binary(msg, item, element, array);
    return error ? ERG_FAIL(error, "\"%s\": %s", key, erg__message()) : 0;
}
