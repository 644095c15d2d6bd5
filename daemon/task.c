#include "daemon/task.h"

#include <stdlib.h>
#include <string.h>

struct erg_task_block {
    SLIST_ENTRY(erg_task_block) link;
    void *items;
};

/* Takes the items, whatever happens. */
static int keep(struct erg_task *task, void *items)
{
    struct erg_task_block *block = items ? malloc(sizeof *block) : NULL;
    if (!block) {
        free(items);
        return ERG_NO_MEMORY();
    }
    block->items = items;
    SLIST_INSERT_HEAD(&task->blocks, block, link);
    return 0;
}

int erg__task_allocate(struct erg_task *task, void *place, size_t count, size_t size)
{
    int error = erg__call_charge(task->call, count * size);
    if (error || (error = keep(task, calloc(ERG_MAX(count, 1), size))))
        return error;
    memcpy(place, &SLIST_FIRST(&task->blocks)->items, sizeof(void *));
    return 0;
}

void erg__task_free(struct erg_task *task)
{
    for (struct erg_task_block *block; (block = SLIST_FIRST(&task->blocks));) {
        SLIST_REMOVE_HEAD(&task->blocks, link);
        free(block->items);
        free(block);
    }
    free(task);
}

int erg__task_check_size(const struct erg_task *task, size_t things, size_t answer_numbers)
{
    const struct erg_call *call = task->call;
    if (things > erg__limit(call->server, ERG_LIMIT_BATCH_FRAMES))
        return erg__refuse(call->asker, ERG_LIMIT_BATCH_FRAMES, "the request has %zu; send fewer frames", things);
    enum erg_limit limit = task->answer_inline ? ERG_LIMIT_INLINE_NUMBERS : ERG_LIMIT_ANSWER_NUMBERS;
    if (answer_numbers <= erg__limit(call->server, limit))
        return 0;
    return erg__refuse(call->asker, limit, "the answer would have %zu; %s", answer_numbers,
                       task->answer_inline ? "send the positions as binary, or say \"binary\": true"
                                           : "send fewer frames");
}

int erg__task_allow(struct erg_task *task, size_t numbers)
{
    if (numbers > task->copy_allowance)
        return erg__refuse(task->call->asker, ERG_LIMIT_ANSWER_NUMBERS, "the request's own arrays have more; split it");
    task->copy_allowance -= numbers;
    return 0;
}

/* Many arrays can name the same bytes, so a small message could ask for any amount of copying. An inline array was
 * charged for with its head. */
static int admit_binary(struct erg_task *task, const cJSON *place, enum erg_element element)
{
    struct erg_call *call = task->call;
    size_t offset, count;
    if (!cJSON_IsObject(place) || erg__msg_locate(&call->msg, place, element, &offset, &count))
        return 0; /* Reading it will say what is wrong. */
    int error = erg__task_allow(task, count);
    return error ? error : erg__call_charge(call, count * element);
}

int erg__task_array(struct erg_task *task, const cJSON *object, const char *key, enum erg_element element,
                    struct erg_array *array)
{
    int error = admit_binary(task, erg__json_get(object, key), element);
    if (error || (error = erg__msg_array(&task->call->msg, object, key, element, array)))
        return error;
    return array->items ? keep(task, array->items) : 0;
}

int erg__task_items(struct erg_task *task, const cJSON *object, const char *key, enum erg_element element, size_t count,
                    void *place)
{
    struct erg_array array;
    int error = erg__task_array(task, object, key, element, &array);
    if (error)
        return error;
    if (array.items && array.count != count)
        return ERG_FAIL(ERG_E_ARGUMENT, "\"%s\" has %zu numbers; expected %zu", key, array.count, count);
    memcpy(place, &array.items, sizeof array.items);
    return 0;
}

int erg__task_frames(struct erg_task *task, size_t frames, double **positions, double **boxes)
{
    const cJSON *head = task->head;
    int error;
    if ((error = erg__json_require(head, "positions")) ||
        (error = erg__task_items(task, head, "positions", ERG_FLOAT64, frames * task->tools->atoms * 3, positions)))
        return error;
    return erg__task_items(task, head, "boxes", ERG_FLOAT64, frames * 9, boxes);
}
