#include "daemon/intake.h"

#include "daemon/server.h"

#include <endian.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#define SKIP_BYTES 65536
#define NOTICE_MARK "\0refuse" /* No message has an empty head. */

const char erg__greeting[] = { 0, 'S', 'P', 0, 0, 0x30, 0, 0 };

static size_t step_bytes(const struct erg_intake *intake)
{
    switch (intake->step) {
    case ERG_READ_GREETING:
        return ERG_GREETING_BYTES;
    case ERG_PASS_BODY:
        return intake->refused ? ERG_REQUEST_ID_BYTES : intake->length;
    case ERG_GIVE_NOTICE:
        return sizeof(struct erg_notice);
    case ERG_SKIP_BODY:
        return intake->length - ERG_REQUEST_ID_BYTES;
    default:
        return ERG_FRAMING_BYTES;
    }
}

/* Charges the message to its user, or rewrites its framing for a notice. False if it is no message at all. */
static bool judge_framing(struct erg_intake *intake)
{
    uint64_t length;
    memcpy(&length, intake->framing + 1, sizeof length);
    intake->length = be64toh(length);
    if (intake->framing[0] != ERG_MESSAGE_KIND || intake->length < ERG_REQUEST_ID_BYTES || intake->length > UINT32_MAX)
        return false;
    struct erg_user *user = intake->user;
    const struct erg_users *users = &user->server->users;
    size_t bytes = intake->length - ERG_REQUEST_ID_BYTES;
    intake->refused = bytes > ERG_SMALL_MESSAGE_BYTES &&
                      (bytes > users->longest_message || user->message_bytes + bytes > users->most_message_bytes);
    if (intake->refused) {
        bytes = sizeof(struct erg_notice);
        length = htobe64(ERG_REQUEST_ID_BYTES + bytes);
        memcpy(intake->framing + 1, &length, sizeof length);
    }
    intake->charged += bytes;
    user->message_bytes += bytes;
    return true;
}

static enum erg_intake_step next_step(struct erg_intake *intake)
{
    switch (intake->step) {
    case ERG_READ_GREETING:
        intake->greeted = memcmp(intake->framing, erg__greeting, ERG_GREETING_BYTES) == 0;
        return intake->greeted ? ERG_READ_FRAMING : ERG_INTAKE_ENDED;
    case ERG_READ_FRAMING:
        return judge_framing(intake) ? ERG_GIVE_FRAMING : ERG_INTAKE_ENDED;
    case ERG_PASS_BODY:
        return intake->refused ? ERG_GIVE_NOTICE : ERG_READ_FRAMING;
    case ERG_SKIP_BODY:
        return ERG_READ_FRAMING;
    default:
        return intake->step + 1;
    }
}

static ssize_t give(void *buffer, const char *bytes, size_t size)
{
    memcpy(buffer, bytes, size);
    return (ssize_t)size;
}

static ssize_t move_bytes(struct erg_intake *intake, int socket, void *buffer, size_t size)
{
    static char discarded[SKIP_BYTES];
    size_t left = step_bytes(intake) - intake->done;
    struct erg_notice notice = { NOTICE_MARK, intake->length - ERG_REQUEST_ID_BYTES };
    switch (intake->step) {
    case ERG_GIVE_FRAMING:
        return give(buffer, intake->framing + intake->done, ERG_MIN(size, left));
    case ERG_PASS_BODY:
        return read(socket, buffer, ERG_MIN(size, left));
    case ERG_GIVE_NOTICE:
        return give(buffer, (char *)&notice + intake->done, ERG_MIN(size, left));
    case ERG_SKIP_BODY:
        return read(socket, discarded, ERG_MIN(sizeof discarded, left));
    case ERG_INTAKE_ENDED:
        return 0;
    default:
        return read(socket, intake->framing + intake->done, left);
    }
}

/* After EAGAIN nng waits for the socket, so that is given only where the next bytes must come from there. */
ssize_t erg__intake_read(struct erg_intake *intake, int socket, void *buffer, size_t size)
{
    for (;;) {
        enum erg_intake_step step = intake->step;
        ssize_t moved = move_bytes(intake, socket, buffer, size);
        if (moved <= 0)
            return moved;
        if ((intake->done += moved) == step_bytes(intake)) {
            intake->step = next_step(intake);
            intake->done = 0;
        }
        if (step == ERG_GIVE_FRAMING || step == ERG_PASS_BODY || step == ERG_GIVE_NOTICE)
            return moved;
        if (step == ERG_SKIP_BODY) { /* Other connections get their turn. */
            errno = EAGAIN;
            return -1;
        }
    }
}

size_t erg__intake_refused_bytes(const void *body, size_t size)
{
    struct erg_notice notice = { 0 };
    if (size == sizeof notice && memcmp(body, NOTICE_MARK, sizeof notice.mark) == 0)
        memcpy(&notice, body, sizeof notice);
    return notice.bytes;
}
