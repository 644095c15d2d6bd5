#include "client/lib/link.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define GREETING_SECONDS 10
#define REPLY_SECONDS 300 /* Planning the largest model on a busy machine fits in this. */
#define LAST_HOP 0x80000000U

/* What comes before each body. Numbers are big-endian, and the length counts the id. */
struct __attribute__((packed)) framing {
    uint8_t kind;
    uint64_t length;
    uint32_t id;
};

int erg__link_init(struct erg_link *link)
{
    *link = (struct erg_link){ .stream = ERG_NO_STREAM };
    void *page = mmap(NULL, sizeof(bool), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return ERG_NO_MEMORY();
    link->open_here = page;
    if (madvise(page, sizeof(bool), MADV_WIPEONFORK) < 0)
        return ERG_FAIL(ERG_E_SYSTEM, "cannot mark a page to be wiped on fork, which needs Linux 4.14: %m");
    return 0;
}

void erg__link_destroy(struct erg_link *link)
{
    erg__link_close(link);
    if (link->open_here)
        munmap(link->open_here, sizeof(bool));
}

void erg__link_close(struct erg_link *link)
{
    erg__stream_close(&link->stream, erg__link_is_open(link));
    if (erg__link_is_open(link))
        *link->open_here = false;
}

static int greet(const struct erg_stream *stream)
{
    static const char requester[] = { 0, 'S', 'P', 0, 0, 0x30, 0, 0 }, replier[] = { 0, 'S', 'P', 0, 0, 0x31, 0, 0 };
    char answer[sizeof replier];
    int error;
    if ((error = erg__stream_send(stream, requester, sizeof requester)) ||
        (error = erg__stream_receive(stream, answer, sizeof answer)))
        return error;
    if (memcmp(answer, replier, sizeof replier) != 0)
        return ERG_FAIL(ERG_E_DAEMON, "what listens there is not ergd");
    return erg__stream_set_patience(stream, REPLY_SECONDS);
}

int erg__link_open(struct erg_link *link, const char *path)
{
    erg__link_close(link);
    int error = erg__stream_connect(&link->stream, path, GREETING_SECONDS);
    if (error)
        return error;
    *link->open_here = true;
    if ((error = greet(&link->stream)))
        erg__link_close(link);
    return error;
}

static int receive_body(const struct erg_stream *stream, uint32_t id, char **bytes, size_t *size)
{
    struct framing framing;
    int error = erg__stream_receive(stream, &framing, sizeof framing);
    if (error)
        return error;
    *size = be64toh(framing.length) - sizeof id;
    if (framing.kind != 1 || framing.id != id || *size > ERG_MAX_MESSAGE_BYTES)
        return ERG_FAIL(ERG_E_DAEMON, "the daemon's reply is not framed as one");
    if (!(*bytes = malloc(*size + 1)))
        return ERG_NO_MEMORY();
    return erg__stream_receive(stream, *bytes, *size);
}

static int exchange(struct erg_link *link, const char *request, size_t request_size, char **reply, size_t *reply_size)
{
    uint32_t id = htobe32(++link->requests | LAST_HOP);
    struct framing framing = { .kind = 1, .length = htobe64(request_size + sizeof id), .id = id };
    int error;
    if ((error = erg__stream_send(&link->stream, &framing, sizeof framing)) ||
        (error = erg__stream_send(&link->stream, request, request_size)) ||
        (error = receive_body(&link->stream, id, reply, reply_size)))
        erg__link_close(link);
    return error;
}

int erg__link_call(struct erg_link *link, struct erg_draft *request, struct erg_reply *reply)
{
    char *bytes;
    size_t size, reply_size = 0;
    int error = erg__draft_finish(request, &bytes, &size);
    if (error)
        return error;
    *reply = (struct erg_reply){ 0 };
    if ((error = exchange(link, bytes, size, &reply->bytes, &reply_size)) ||
        (error = erg__msg_parse(&reply->msg, reply->bytes, reply_size)) || (error = erg__msg_error(&reply->msg)))
        erg__reply_free(reply);
    free(bytes);
    return error;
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
