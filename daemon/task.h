/* A task: one request that a relay has taken. For relay.c, and the files that read and answer each kind. */
#ifndef ERG_TASK_H
#define ERG_TASK_H

#include "daemon/relay.h"
#include "daemon/tools.h"

/* The first member of each kind's own structure, which starts as zeros. */
struct erg_task {
    STAILQ_ENTRY(erg_task) link;
    const struct erg_task_kind *kind;
    const struct erg_tools *tools;
    struct erg_call *call;
    const cJSON *head;
    bool answer_inline, begun, cancelled;
    bool overlaps; /* Its turn comes once those before it have begun, not ended. */
    bool is_slow;  /* The caller may take long over its values, and so does that on the pool. */
    bool has_many_states;
    size_t frames;         /* of an "evaluate" */
    size_t copy_allowance; /* the numbers that may yet be copied out of binary arrays */
    SLIST_HEAD(, erg_task_block) blocks;
};

#define ERG_TASK_DONE 1

struct erg_task_kind {
    size_t bytes;
    unsigned uses; /* a bit for each enum erg_use */
    /* Takes the request's arguments, as it arrives. */
    int (*read)(struct erg_task *task);
    /* In its turn. Returns 0 if the handle's driver or caller must now run, ERG_TASK_DONE or an error. */
    int (*begin)(struct erg_task *task);
    void (*answer)(const struct erg_task *task, struct erg_draft *reply);
};

/* Zeroed memory that is charged to the user, and lasts as long as the task. `place` points to a pointer. */
int erg__task_allocate(struct erg_task *task, void *place, size_t count, size_t size);
void erg__task_free(struct erg_task *task);

/* Refuses a request of too many frames, chains or candidates, or whose answer would have too many numbers. */
int erg__task_check_size(const struct erg_task *task, size_t things, size_t answer_numbers);

/* Takes so many from its `copy_allowance`, or refuses. */
int erg__task_allow(struct erg_task *task, size_t numbers);
/* Copies out an array, inline or binary, for as long as the task lasts. It has no items only if the key is absent. */
int erg__task_array(struct erg_task *task, const cJSON *object, const char *key, enum erg_element element,
                    struct erg_array *array);
/* The same, for one that must have `count` items. `place` points to a pointer. */
int erg__task_items(struct erg_task *task, const cJSON *object, const char *key, enum erg_element element, size_t count,
                    void *place);
/* The request's "positions" for so many frames, which must be there, and its "boxes", which need not. */
int erg__task_frames(struct erg_task *task, size_t frames, double **positions, double **boxes);

#endif
