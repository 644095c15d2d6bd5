/* Messages: a JSON head and then, after a NUL byte, the binary arrays that it names. docs/protocol.md is the manual.
 * message.c reads them and message_draft.c writes them. */
#ifndef ERG_MESSAGE_H
#define ERG_MESSAGE_H

#include "protocol/message_json.h"

#define ERG_PROTOCOL 1

#define ERG_MAX_HEAD_BYTES (1 << 20)
#define ERG_MAX_MESSAGE_BYTES (1 << 29)  /* a million atoms, even with no water among them */
#define ERG_MAX_ANSWER_NUMBERS (1 << 21) /* in the reply to one "evaluate" */
#define ERG_MAX_INLINE_NUMBERS (1 << 15) /* the same, where they stand in the head; so many always fit */
#define ERG_MAX_OPEN_REQUESTS 16         /* on one connection */
#define ERG_MAX_HANDLES 64               /* on one connection */

extern const char *const erg__precision_names[ERG_DOUBLE + 1];

/* An element's value is its size. */
enum erg_element { ERG_UINT8 = 1, ERG_INT32 = 4, ERG_FLOAT64 = 8 };

struct erg_array {
    void *items;
    size_t count;
};

/* A message that was received. It owns its head, and borrows its data from the bytes that were parsed. */
struct erg_msg {
    cJSON *head;
    const char *data;
    size_t data_bytes;
};

/* Refuses any other version of the protocol, with ERG_E_DAEMON. */
int erg__msg_parse(struct erg_msg *msg, const void *bytes, size_t size);
void erg__msg_free(struct erg_msg *msg);
/* Copies out an array, inline or binary. The caller frees its items, which are NULL only if the key is absent. */
int erg__msg_array(const struct erg_msg *msg, const cJSON *object, const char *key, enum erg_element element,
                   struct erg_array *array);
/* Finds a binary array in the message's data, without copying it. Its items may have any alignment. */
int erg__msg_locate(const struct erg_msg *msg, const cJSON *place, enum erg_element element, size_t *offset,
                    size_t *count);
/* The error that a reply carries, with its message set for this thread, or 0. */
int erg__msg_error(const struct erg_msg *msg);
const char *erg__error_name(int error);

/* A message being written. The first failure sticks and erg__draft_finish() reports it, so no other call needs a
 * check, and an `object` may be NULL. */
struct erg_draft {
    cJSON *head;
    char *data;
    size_t data_bytes;
    bool arrays_inline;
    const void *placed; /* If not NULL, the binary arrays already lie from here on, and only the head is written. */
    int error;
};

/* A request, or a reply if `op` is NULL. */
struct erg_draft erg__draft(const char *op);
/* The reply for an error, with this thread's message. */
struct erg_draft erg__draft_error(int error);
cJSON *erg__draft_object(struct erg_draft *draft, cJSON *object, const char *key);
/* To add an item to the list, pass it as `object` with no key. */
cJSON *erg__draft_list(struct erg_draft *draft, cJSON *object, const char *key);
/* With every digit. A number that is not finite becomes null. */
void erg__draft_number(struct erg_draft *draft, cJSON *object, const char *key, double value);
void erg__draft_bool(struct erg_draft *draft, cJSON *object, const char *key, bool value);
void erg__draft_text(struct erg_draft *draft, cJSON *object, const char *key, const char *value);
void erg__draft_texts(struct erg_draft *draft, cJSON *object, const char *key, const char *const *values, size_t count);
void erg__draft_array(struct erg_draft *draft, cJSON *object, const char *key, enum erg_element element,
                      const void *items, size_t count);
/* Frees the draft, whatever happens. The caller frees *bytes. */
int erg__draft_finish(struct erg_draft *draft, char **bytes, size_t *size);

#endif
