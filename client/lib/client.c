/* The calls of erg.h that take a client, and the one that applies to every wait. */
#include "client/lib/client.h"

#include "client/lib/finder.h"
#include "client/lib/patience.h"
#include "erg.h"
#include "protocol/interrupt.h"
#include "protocol/model_wire.h"

#include <stdlib.h>
#include <string.h>

void erg_set_interrupt(int (*check)(void *context), void *context)
{
    erg__set_interrupt(check, context);
}

int erg__connect(erg_client **client, const char *socket, const char *engine, bool may_start)
{
    if (!client)
        return ERG_NULL_ARGUMENT();
    erg_client *made = calloc(1, sizeof *made);
    if (!made)
        return ERG_NO_MEMORY();
    int error;
    if ((error = erg__default_timeout(&made->timeout_ms)) ||
        (error = erg__find_daemon(&made->connection, socket, engine, may_start, erg__deadline(made->timeout_ms)))) {
        erg_disconnect(made);
        return error;
    }
    *client = made;
    return 0;
}

int erg_connect(erg_client **client, const char *socket, const char *engine)
{
    return erg__connect(client, socket, engine, true);
}

void erg_disconnect(erg_client *client)
{
    if (!client)
        return;
    erg__connection_destroy(&client->connection);
    free(client);
}

const char *erg_socket(const erg_client *client)
{
    return client ? client->connection.address.socket : NULL;
}

const char *erg_engine(const erg_client *client)
{
    return client ? client->connection.address.engine : NULL;
}

struct question {
    erg_compose *compose;
    const void *subject;
    struct erg_reply *reply;
};

static int put_question(struct erg_connection *connection, void *subject)
{
    const struct question *question = subject;
    return erg__link_call(&connection->link, question->compose, question->subject, question->reply);
}

/* A request is sent again only to a daemon that has replaced the first, or after a refusal, so none is done twice. */
static int ask(erg_client *client, erg_compose *compose, const void *subject, struct erg_reply *reply)
{
    erg__connection_claim(&client->connection);
    return erg__connection_run(&client->connection, put_question, &(struct question){ compose, subject, reply },
                               erg__deadline(client->timeout_ms));
}

static struct erg_draft compose_status(const void *unused)
{
    (void)unused;
    struct erg_draft request = erg__draft("status");
    erg__draft_bool(&request, request.head, "detail", true);
    return request;
}

int erg_daemon_status(erg_client *client, char **json)
{
    if (!client || !json)
        return ERG_NULL_ARGUMENT();
    struct erg_reply reply;
    int error = ask(client, compose_status, NULL, &reply);
    if (error)
        return error;
    char *text = strndup(reply.bytes, reply.msg.data - reply.bytes);
    erg__reply_free(&reply);
    if (!text)
        return ERG_NO_MEMORY();
    *json = text;
    return 0;
}

static struct erg_draft compose_load(const void *model)
{
    struct erg_draft request = erg__draft("load");
    erg__model_to_wire(&request, model);
    return request;
}

int erg_load(erg_client *client, const erg_model *model, char id[ERG_ID_SIZE])
{
    if (!client || !model || !id)
        return ERG_NULL_ARGUMENT();
    struct erg_reply reply;
    int error = ask(client, compose_load, model, &reply);
    if (error)
        return error;
    error = erg__reply_text(&reply, "model", id, ERG_ID_SIZE);
    erg__reply_free(&reply);
    return error;
}

static struct erg_draft compose_release(const void *id)
{
    struct erg_draft request = erg__draft("release");
    erg__draft_text(&request, request.head, "model", id);
    return request;
}

int erg_unload(erg_client *client, const char *id)
{
    if (!client || !id)
        return ERG_NULL_ARGUMENT();
    struct erg_reply reply;
    int error = ask(client, compose_release, id, &reply);
    if (!error)
        erg__reply_free(&reply);
    return error;
}
