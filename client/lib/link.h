/* A link: one control connection to a daemon, speaking nng's request/reply framing on a plain Unix socket.
 * libnng itself starts threads and aborts in a forked child, so the library does without it. */
#ifndef ERG_LINK_H
#define ERG_LINK_H

#include "client/lib/stream.h"
#include "protocol/message.h"

struct erg_link {
    struct erg_stream stream;
    uint32_t requests;
    /* In a page that a forked child sees as zeros. True while this process has the link open. */
    bool *open_here;
};

struct erg_reply {
    struct erg_msg msg;
    char *bytes;
};

/* A link starts closed, and may be opened and closed any number of times. Destroy it even if this fails. */
int erg__link_init(struct erg_link *link);
void erg__link_destroy(struct erg_link *link);

/* Closes whatever the link had, or inherited, first. */
int erg__link_open(struct erg_link *link, const char *path);
void erg__link_close(struct erg_link *link);

static inline bool erg__link_is_open(const struct erg_link *link)
{
    return link->open_here && *link->open_here;
}

/* Sends and frees the request, and waits for its reply. A reply that is an error is returned as one.
 * If the connection itself fails, the link is closed. */
int erg__link_call(struct erg_link *link, struct erg_draft *request, struct erg_reply *reply);
void erg__reply_free(struct erg_reply *reply);

/* Copies a string that the reply must have. */
int erg__reply_text(const struct erg_reply *reply, const char *key, char *text, size_t size);

#endif
