/* The calls of erg.h that take a client. */
#include "client/lib/client.h"

#include "erg.h"
#include "protocol/model_wire.h"

#include <stdlib.h>
#include <string.h>

int erg_connect(erg_client **client, const char *socket, const char *engine)
{
    if (!client)
        return ERG_NULL_ARGUMENT();
    erg_client *made = calloc(1, sizeof *made);
    if (!made)
        return ERG_NO_MEMORY();
    int error;
    if ((error = erg__link_init(&made->link)) ||
        (error = erg__find_daemon(&made->link, &made->address, socket, engine))) {
        erg_disconnect(made);
        return error;
    }
    *client = made;
    return 0;
}

void erg_disconnect(erg_client *client)
{
    if (!client)
        return;
    erg__link_destroy(&client->link);
    free(client);
}

const char *erg_socket(const erg_client *client)
{
    return client ? client->address.socket : NULL;
}

const char *erg_engine(const erg_client *client)
{
    return client ? client->address.engine : NULL;
}

/* A forked child makes a connection of its own. */
static int ensure_link(erg_client *client)
{
    return erg__link_is_open(&client->link) ? 0 : erg__reach_daemon(&client->link, &client->address);
}

int erg_daemon_status(erg_client *client, char **json)
{
    if (!client || !json)
        return ERG_NULL_ARGUMENT();
    int error = ensure_link(client);
    if (error)
        return error;
    struct erg_draft request = erg__draft("status");
    struct erg_reply reply;
    if ((error = erg__link_call(&client->link, &request, &reply)))
        return error;
    char *text = strndup(reply.bytes, reply.msg.data - reply.bytes);
    erg__reply_free(&reply);
    if (!text)
        return ERG_NO_MEMORY();
    *json = text;
    return 0;
}

int erg_load(erg_client *client, const erg_model *model, char id[ERG_ID_SIZE])
{
    if (!client || !model || !id)
        return ERG_NULL_ARGUMENT();
    int error = ensure_link(client);
    if (error)
        return error;
    struct erg_draft request = erg__draft("load");
    erg__model_to_wire(&request, model);
    struct erg_reply reply;
    if ((error = erg__link_call(&client->link, &request, &reply)))
        return error;
    error = erg__reply_text(&reply, "model", id, ERG_ID_SIZE);
    erg__reply_free(&reply);
    return error;
}

int erg_unload(erg_client *client, const char *id)
{
    if (!client || !id)
        return ERG_NULL_ARGUMENT();
    int error = ensure_link(client);
    if (error)
        return error;
    struct erg_draft request = erg__draft("release");
    erg__draft_text(&request, request.head, "model", id);
    struct erg_reply reply;
    if (!(error = erg__link_call(&client->link, &request, &reply)))
        erg__reply_free(&reply);
    return error;
}
