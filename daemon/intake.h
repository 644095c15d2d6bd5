/* What nng is given to read from one connection. nng would allocate any length that a client claims, and could refuse
 * it only by hanging up. So the framing is read here first, and a message that is past a limit reaches nng as its id
 * and a notice, while the rest of it is thrown away. */
#ifndef ERG_INTAKE_H
#define ERG_INTAKE_H

#include "daemon/user.h"

#define ERG_GREETING_BYTES 8
#define ERG_MESSAGE_KIND 1
#define ERG_FRAMING_BYTES 9 /* a kind and a length */
#define ERG_REQUEST_ID_BYTES 4

extern const char erg__greeting[ERG_GREETING_BYTES]; /* a requester's */

/* The body that stands in for a refused message's. */
struct erg_notice {
    char mark[8];
    uint64_t bytes;
};

enum erg_intake_step {
    ERG_READ_GREETING,
    ERG_READ_FRAMING,
    ERG_GIVE_FRAMING,
    ERG_PASS_BODY,
    ERG_GIVE_NOTICE,
    ERG_SKIP_BODY,
    ERG_INTAKE_ENDED
};

/* Start with all zeros, but for `user`. */
struct erg_intake {
    struct erg_user *user;
    size_t charged; /* to the user, for messages that the control thread has yet to take */
    bool greeted, refused;
    enum erg_intake_step step;
    size_t done;   /* bytes of this step */
    size_t length; /* of this message, with its id */
    char framing[ERG_FRAMING_BYTES];
};

/* As read(). Bytes that are not of the protocol end the stream. */
ssize_t erg__intake_read(struct erg_intake *intake, int socket, void *buffer, size_t size);
/* The bytes of the message that this body stands in for, or 0 if it is no notice. */
size_t erg__intake_refused_bytes(const void *body, size_t size);

#endif
