/* A client that does without liberg, as docs/protocol.md describes it, and so can stop or go wrong at any step. */
#ifndef ERG_TESTS_BY_HAND_H
#define ERG_TESTS_BY_HAND_H

#include "protocol/message.h"
#include "protocol/operation.h"
#include "tests/support/support.h"

struct bytes {
    char *data;
    size_t size;
};

/* The control socket. */

#define GREETING "\0SP\0\0\x30\0\0"
#define GREETING_BYTES 8

int hand_dial(const char *path);
/* Dials the daemon and greets it. */
int hand_connect(const struct daemon *daemon);
/* False if the daemon has ended the connection. */
bool hand_send(int socket, const void *data, size_t size);
/* The draft with its framing. The caller frees its data. */
struct bytes hand_frame(struct erg_draft *request);
/* The next reply, which lasts until the one after it. */
const struct erg_msg *hand_receive(int socket);
/* Sends and frees the request. Its reply may be an error. */
const struct erg_msg *hand_try(int socket, struct erg_draft *request);
/* The same, where an error fails the test. */
const struct erg_msg *hand_ask(int socket, struct erg_draft *request);
/* The head of the detailed status. */
const cJSON *hand_status(int socket);
void hand_release(int socket, const char *handle);

struct erg_draft draft_status(void);
struct erg_draft draft_open(const erg_model *model, enum erg_precision precision, bool lane);
/* Asks for the request's forces if it has room for them. */
struct erg_draft draft_evaluate(const char *handle, const struct erg_request *request, size_t atoms);

/* Lanes. */

/* The steps of the hand-over, each named for what has been done. */
enum hand_step {
    HAND_NOTHING,
    HAND_GREETED,
    HAND_ASKED,
    HAND_HAS_TOKEN,
    HAND_DIALLED,
    HAND_SENT_HALF_A_TOKEN,
    HAND_SENT_TOKEN,
    HAND_MAPPED,
    HAND_SENT_BYTE,
    HAND_SERVED
};

struct hand_lane {
    const struct daemon *daemon;
    const erg_model *model;
    enum hand_step step;
    int control, socket, file; /* each -1 until its step */
    char token[ERG_ID_SIZE];
    struct erg_lane_layout layout;
    struct erg_lane_head *head;
    uint32_t bells; /* rung so far */
};

/* Goes through the hand-over as far as that step. */
struct hand_lane hand_lane_open(const struct daemon *daemon, const erg_model *model, enum hand_step step);
void hand_lane_go_on(struct hand_lane *lane, enum hand_step step);
/* The error of the next verdict on the lane's socket. */
int hand_lane_verdict(struct hand_lane *lane);
/* `offset` is one of the layout's. */
void *hand_lane_at(const struct hand_lane *lane, uint32_t offset, unsigned slot);
/* Marks the bell's energies or answers pending, numbers it and rings it. */
void hand_lane_ring(struct hand_lane *lane, union erg_bell bell);
/* Waits for one word of an answer. */
double hand_lane_await_word(const struct hand_lane *lane, const double *word);
/* Waits for the bell's energies, or the first word of each record's answer, and returns where they start. */
const double *hand_lane_await(const struct hand_lane *lane, union erg_bell bell);
void hand_lane_close(const struct hand_lane *lane);

#endif
