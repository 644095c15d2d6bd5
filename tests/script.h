/* A client of the control socket that is libnng itself, and writes its messages by hand. */
#ifndef ERG_TESTS_SCRIPT_H
#define ERG_TESTS_SCRIPT_H

#include "tests/watch_daemon.h"

#include <math.h>
#include <nng/nng.h>
#include <nng/protocol/reqrep0/req.h>
#include <string.h>

/* Three atoms with sigma 0.3 nm and epsilon 1 kJ/mol, a cutoff of 1 nm and a box of 3 nm. */
#define TRIO                                                                                                           \
    "{\"atoms\":3,\"box\":[3,0,0,0,3,0,0,0,3],\"settings\":{\"method\":2,\"dispersion_correction\":0},"                \
    "\"tables\":{\"nonbonded\":{\"values\":[[0,0.3,1],[0,0.3,1],[0,0.3,1]]}}}"

static nng_socket script;
static struct {
    cJSON *head;
    const char *data;
} reply; /* the latest */

static inline int connect_script_to(const struct daemon *daemon)
{
    require(nng_req0_open(&script) == 0);
    require(nng_dial(script, text_of("ipc://%s", daemon->socket), NULL, 0) == 0);
    return nng_socket_set_ms(script, NNG_OPT_REQ_RESENDTIME, NNG_DURATION_INFINITE);
}

static inline int connect_script(void **state)
{
    (void)state;
    return connect_script_to(shared_daemon());
}

static inline int close_script(void **state)
{
    (void)state;
    return nng_close(script);
}

static inline nng_msg *message_of(const char *head, const void *data, size_t bytes)
{
    nng_msg *message;
    require(nng_msg_alloc(&message, 0) == 0 && nng_msg_append(message, head, strlen(head) + (bytes > 0)) == 0);
    require(!bytes || nng_msg_append(message, data, bytes) == 0);
    return message;
}

static inline const cJSON *take_reply(nng_msg *message)
{
    const char *text = memcpy(allocate(nng_msg_len(message) + 1, 1), nng_msg_body(message), nng_msg_len(message));
    nng_msg_free(message);
    cJSON_Delete(reply.head);
    reply.head = parse_json(text);
    reply.data = text + strlen(text) + 1;
    return reply.head;
}

static inline const cJSON *exchange(const char *head, const void *data, size_t bytes)
{
    nng_msg *message = message_of(head, data, bytes);
    require(nng_sendmsg(script, message, 0) == 0 && nng_recvmsg(script, &message, 0) == 0);
    return take_reply(message);
}

#define HEAD(format, ...) text_of("{\"protocol\":1,\"op\":" format "}", ##__VA_ARGS__)
#define ask(...) exchange(HEAD(__VA_ARGS__), NULL, 0)
/* For the handle in `id`. */
#define ask_handle(op, rest, ...) ask("\"" op "\",\"handle\":\"%s\"" rest, id, ##__VA_ARGS__)

static inline void assert_refused(const cJSON *head, const char *error, const char *words)
{
    assert_contains(json_string(head, "message"), words);
    assert_string_equal(json_string(head, "error"), error);
}

static inline const char *load_with_liberg(const erg_model *model)
{
    char id[ERG_ID_SIZE];
    erg_client *client = daemon_connect(shared_daemon());
    assert_ok(erg_load(client, model, id));
    erg_disconnect(client);
    return text_of("\"%s\"", id);
}

static inline const cJSON *inline_item(const char *key, int index)
{
    return cJSON_GetArrayItem(cJSON_GetObjectItem(reply.head, key), index);
}

static inline void *binary_array(const char *key, size_t count, size_t size)
{
    const cJSON *place = cJSON_GetObjectItem(reply.head, key);
    assert_near(json_number(place, "count"), count, 0);
    return memcpy(allocate(count, size), reply.data + (size_t)json_number(place, "offset"), count * size);
}

static inline const cJSON *served(const cJSON *head)
{
    if (cJSON_GetObjectItem(head, "error"))
        fail_test("%s", json_string(head, "message"));
    return head;
}

static inline double item(const char *key, int index)
{
    return cJSON_GetNumberValue(inline_item(key, index));
}

/* Sends a request, and leaves its reply for finish(). */
static inline nng_ctx start(const char *head, const void *data, size_t bytes)
{
    nng_ctx context;
    nng_aio *sending;
    require(nng_ctx_open(&context, script) == 0 && nng_aio_alloc(&sending, NULL, NULL) == 0);
    nng_aio_set_msg(sending, message_of(head, data, bytes));
    nng_ctx_send(context, sending);
    nng_aio_wait(sending);
    require(nng_aio_result(sending) == 0);
    nng_aio_free(sending);
    return context;
}

static inline const cJSON *finish(nng_ctx context)
{
    nng_aio *receiving;
    require(nng_aio_alloc(&receiving, NULL, NULL) == 0);
    nng_ctx_recv(context, receiving);
    nng_aio_wait(receiving);
    require(nng_aio_result(receiving) == 0 && nng_ctx_close(context) == 0);
    take_reply(nng_aio_get_msg(receiving));
    nng_aio_free(receiving);
    return reply.head;
}

#endif
