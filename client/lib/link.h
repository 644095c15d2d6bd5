/* A link: one control connection to a daemon, speaking nng's request/reply framing on a plain Unix socket.
 * libnng itself starts threads and aborts in a forked child, so the library does without it. No call sleeps. */
#ifndef ERG_LINK_H
#define ERG_LINK_H

#include "client/lib/stream.h"
#include "protocol/message.h"

#define ERG_GREETING_BYTES 8

/* What comes before each body. Numbers are big-endian, and the length counts the id. */
struct __attribute__((packed)) erg_framing {
    uint8_t kind;
    uint64_t length;
    uint32_t id;
};

/* A message on its way, in either direction. */
struct erg_transit {
    struct erg_framing framing;
    char *body;
    size_t size, framing_done, body_done;
};

struct erg_link {
    struct erg_stream stream;
    char greeting[ERG_GREETING_BYTES];
    size_t greeting_sent, greeting_received;
    uint32_t requests;
    struct erg_transit request, reply;
};

#define ERG_NO_LINK ((struct erg_link){ .stream = ERG_NO_STREAM })

struct erg_reply {
    struct erg_msg msg;
    char *bytes;
};

/* Writes a request, and is called once for each time that it is sent. */
typedef struct erg_draft erg_compose(const void *subject);

/* Sends a request over a link whose stream is connected, and gives its reply. A reply that is an error is returned as
 * one. If the connection itself fails, the link is closed. */
int erg__link_call(struct erg_link *link, erg_compose *compose, const void *subject, struct erg_reply *reply);
/* Leaves it as ERG_NO_LINK. */
void erg__link_close(struct erg_link *link);

void erg__reply_free(struct erg_reply *reply);
/* Copies a string that the reply must have. */
int erg__reply_text(const struct erg_reply *reply, const char *key, char *text, size_t size);

#endif
