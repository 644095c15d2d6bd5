#include "client/lib/link.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#define LAST_HOP 0x80000000U

static void end_call(struct erg_link *link)
{
    free(link->request.body);
    free(link->reply.body);
    link->request = link->reply = (struct erg_transit){ 0 };
}

void erg__link_close(struct erg_link *link)
{
    erg__stream_close(&link->stream);
    end_call(link);
    *link = ERG_NO_LINK;
}

static int greet(struct erg_link *link)
{
    static const char requester[] = { 0, 'S', 'P', 0, 0, 0x30, 0, 0 }, replier[] = { 0, 'S', 'P', 0, 0, 0x31, 0, 0 };
    int state;
    if ((state = erg__stream_send(&link->stream, requester, ERG_GREETING_BYTES, &link->greeting_sent)) ||
        (state = erg__stream_receive(&link->stream, link->greeting, ERG_GREETING_BYTES, &link->greeting_received)))
        return state;
    if (memcmp(link->greeting, replier, ERG_GREETING_BYTES) != 0)
        return ERG_FAIL(ERG_E_DAEMON, "what listens there is not ergd");
    return 0;
}

static int begin_call(struct erg_link *link, struct erg_draft draft)
{
    struct erg_transit request = { .framing = { .kind = 1, .id = htobe32(++link->requests | LAST_HOP) } };
    int error = erg__draft_finish(&draft, &request.body, &request.size);
    if (error)
        return error;
    request.framing.length = htobe64(request.size + sizeof request.framing.id);
    link->request = request;
    return 0;
}

static int send_request(const struct erg_stream *stream, struct erg_transit *request)
{
    int state = erg__stream_send(stream, &request->framing, sizeof request->framing, &request->framing_done);
    return state ? state : erg__stream_send(stream, request->body, request->size, &request->body_done);
}

static int receive_reply(const struct erg_stream *stream, struct erg_transit *reply, uint32_t id)
{
    int state = erg__stream_receive(stream, &reply->framing, sizeof reply->framing, &reply->framing_done);
    if (state)
        return state;
    reply->size = be64toh(reply->framing.length) - sizeof id;
    if (reply->framing.kind != 1 || reply->framing.id != id || reply->size > ERG_MAX_MESSAGE_BYTES)
        return ERG_FAIL(ERG_E_DAEMON, "the daemon's reply is not framed as one");
    if (!reply->body && !(reply->body = malloc(reply->size + 1)))
        return ERG_NO_MEMORY();
    return erg__stream_receive(stream, reply->body, reply->size, &reply->body_done);
}

/* A daemon that answers with ERG_E_DAEMON is on its way out. */
static int read_reply(struct erg_reply *reply, size_t size)
{
    int error = erg__msg_parse(&reply->msg, reply->bytes, size);
    if (!error && (error = erg__msg_error(&reply->msg)) == ERG_E_DAEMON)
        error = ERG_E_GONE;
    if (error)
        erg__reply_free(reply);
    return error;
}

int erg__link_call(struct erg_link *link, erg_compose *compose, const void *subject, struct erg_reply *reply)
{
    int state;
    if (!link->request.body && (state = begin_call(link, compose(subject))))
        return state;
    if ((state = greet(link)) || (state = send_request(&link->stream, &link->request)) ||
        (state = receive_reply(&link->stream, &link->reply, link->request.framing.id))) {
        if (state < 0)
            erg__link_close(link);
        return state;
    }
    *reply = (struct erg_reply){ .bytes = link->reply.body };
    state = read_reply(reply, link->reply.size);
    link->reply.body = NULL;
    end_call(link);
    return state;
}

void erg__reply_free(struct erg_reply *reply)
{
    erg__msg_free(&reply->msg);
    free(reply->bytes);
    reply->bytes = NULL;
}

int erg__reply_text(const struct erg_reply *reply, const char *key, char *text, size_t size)
{
    const char *found = cJSON_GetStringValue(erg__json_get(reply->msg.head, key));
    if (!found || strlen(found) >= size)
        return ERG_FAIL(ERG_E_DAEMON, "the daemon's reply has no valid \"%s\"", key);
    memcpy(text, found, strlen(found) + 1);
    return 0;
}
