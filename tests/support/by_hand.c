#include "tests/support/by_hand.h"

#include "protocol/model_wire.h"
#include "protocol/sockets.h"
#include "protocol/topology.h"

#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/un.h>
#include <unistd.h>

struct __attribute__((packed)) framing {
    uint8_t kind;
    uint64_t length;
    uint32_t id;
};

int hand_dial(const char *path)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    int dialled = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    require(connect(dialled, (struct sockaddr *)&address, sizeof address) == 0);
    return dialled;
}

bool hand_send(int socket, const void *data, size_t size)
{
    return send(socket, data, size, MSG_NOSIGNAL) == (ssize_t)size;
}

static void receive_all(int socket, void *data, size_t size)
{
    if (recv(socket, data, size, MSG_WAITALL) != (ssize_t)size)
        fail_test("the daemon ended the connection");
}

int hand_connect(const struct daemon *daemon)
{
    char answer[GREETING_BYTES];
    int control = hand_dial(daemon->socket);
    require(hand_send(control, GREETING, GREETING_BYTES));
    receive_all(control, answer, sizeof answer);
    return control;
}

struct bytes hand_frame(struct erg_draft *request)
{
    struct bytes body;
    assert_ok(erg__draft_finish(request, &body.data, &body.size));
    struct framing framing = { 1, htobe64(body.size + sizeof framing.id), htobe32(1U << 31) };
    struct bytes framed = { malloc(sizeof framing + body.size), sizeof framing + body.size };
    require(framed.data);
    memcpy(mempcpy(framed.data, &framing, sizeof framing), body.data, body.size);
    free(body.data);
    return framed;
}

const struct erg_msg *hand_receive(int socket)
{
    static struct erg_msg reply;
    static char *body;
    erg__msg_free(&reply);
    free(body);
    struct framing framing;
    receive_all(socket, &framing, sizeof framing);
    size_t size = be64toh(framing.length) - sizeof framing.id;
    require(body = malloc(size));
    receive_all(socket, body, size);
    assert_ok(erg__msg_parse(&reply, body, size));
    return &reply;
}

static void post(int socket, struct erg_draft *request)
{
    struct bytes framed = hand_frame(request);
    bool sent = hand_send(socket, framed.data, framed.size);
    free(framed.data);
    require(sent);
}

static const struct erg_msg *receive_success(int socket)
{
    const struct erg_msg *reply = hand_receive(socket);
    assert_ok(erg__msg_error(reply));
    return reply;
}

const struct erg_msg *hand_try(int socket, struct erg_draft *request)
{
    post(socket, request);
    return hand_receive(socket);
}

const struct erg_msg *hand_ask(int socket, struct erg_draft *request)
{
    post(socket, request);
    return receive_success(socket);
}

const cJSON *hand_status(int socket)
{
    struct erg_draft request = draft_status();
    return hand_ask(socket, &request)->head;
}

void hand_release(int socket, const char *handle)
{
    struct erg_draft request = erg__draft("release");
    erg__draft_text(&request, request.head, "handle", handle);
    hand_ask(socket, &request);
}

struct erg_draft draft_status(void)
{
    struct erg_draft draft = erg__draft("status");
    erg__draft_bool(&draft, draft.head, "detail", true);
    return draft;
}

struct erg_draft draft_open(const erg_model *model, enum erg_precision precision, bool lane)
{
    struct erg_draft draft = erg__draft("open");
    erg__model_to_wire(&draft, model);
    erg__draft_text(&draft, draft.head, "precision", erg__precision_names[precision]);
    erg__draft_bool(&draft, draft.head, "lane", lane);
    return draft;
}

struct erg_draft draft_evaluate(const char *handle, const struct erg_request *request, size_t atoms)
{
    struct erg_draft draft = erg__draft("evaluate");
    erg__draft_text(&draft, draft.head, "handle", handle);
    erg__draft_number(&draft, draft.head, "frames", (double)request->frames);
    erg__draft_bool(&draft, draft.head, "forces", request->forces);
    erg__draft_array(&draft, draft.head, "positions", ERG_FLOAT64, request->positions, request->frames * atoms * 3);
    if (request->boxes)
        erg__draft_array(&draft, draft.head, "boxes", ERG_FLOAT64, request->boxes, request->frames * 9);
    return draft;
}

int hand_lane_verdict(struct hand_lane *lane)
{
    struct erg_verdict_packet packet;
    erg__verdict_packet_init(&packet);
    require(recvmsg(lane->socket, &packet.header, MSG_WAITALL | MSG_CMSG_CLOEXEC) == sizeof packet.verdict);
    if (packet.header.msg_controllen)
        memcpy(&lane->file, CMSG_DATA((struct cmsghdr *)packet.control), sizeof lane->file);
    return ERG_FAIL(packet.verdict.error, "%s", packet.verdict.message);
}

static void ask_for_lane(const struct hand_lane *lane)
{
    struct erg_draft request = draft_open(lane->model, ERG_MIXED, true);
    post(lane->control, &request);
}

static void take_token(struct hand_lane *lane)
{
    const cJSON *head = receive_success(lane->control)->head;
    struct erg_topology topology;
    assert_ok(erg__topology_init(&topology, lane->model));
    lane->layout = erg__layout_for(lane->model, topology.sites);
    erg__topology_fini(&topology);
    assert_near(json_number(head, "lane_bytes"), lane->layout.bytes, 0);
    snprintf(lane->token, sizeof lane->token, "%s", json_string(head, "token"));
}

static void map_lane(struct hand_lane *lane)
{
    assert_ok(hand_lane_verdict(lane));
    lane->head = mmap(NULL, lane->layout.bytes, PROT_READ | PROT_WRITE, MAP_SHARED, lane->file, 0);
    require(lane->head != MAP_FAILED);
}

static void take_step(struct hand_lane *lane)
{
    const size_t half = ERG_TOKEN_BYTES / 2;
    switch (++lane->step) {
    case HAND_GREETED:
        lane->control = hand_connect(lane->daemon);
        break;
    case HAND_ASKED:
        ask_for_lane(lane);
        break;
    case HAND_HAS_TOKEN:
        take_token(lane);
        break;
    case HAND_DIALLED:
        lane->socket = hand_dial(text_of("%s" ERG_LANE_SUFFIX, lane->daemon->socket));
        break;
    case HAND_SENT_HALF_A_TOKEN:
    case HAND_SENT_TOKEN:
        require(hand_send(lane->socket, lane->token + (lane->step == HAND_SENT_TOKEN ? half : 0), half));
        break;
    case HAND_MAPPED:
        map_lane(lane);
        break;
    case HAND_SENT_BYTE:
        require(hand_send(lane->socket, "", 1));
        break;
    default:
        assert_ok(hand_lane_verdict(lane));
    }
}

void hand_lane_go_on(struct hand_lane *lane, enum hand_step step)
{
    while (lane->step < step)
        take_step(lane);
}

struct hand_lane hand_lane_open(const struct daemon *daemon, const erg_model *model, enum hand_step step)
{
    struct hand_lane lane = { .daemon = daemon, .model = model, .control = -1, .socket = -1, .file = -1 };
    hand_lane_go_on(&lane, step);
    return lane;
}

void *hand_lane_at(const struct hand_lane *lane, uint32_t offset, unsigned slot)
{
    return (char *)lane->head + offset + (size_t)slot * lane->layout.slot_bytes;
}

static size_t answer_words(const struct hand_lane *lane)
{
    return ERG_MAX(1, lane->layout.answer_bytes / sizeof(double));
}

void hand_lane_ring(struct hand_lane *lane, union erg_bell bell)
{
    memset(hand_lane_at(lane, lane->layout.energies, bell.slot), ERG_PENDING_BYTE,
           bell.frames * answer_words(lane) * sizeof(double));
    bell.number = ++lane->bells;
    __atomic_store_n(&lane->head->bells[bell.number % ERG_SLOTS], bell.word, __ATOMIC_RELEASE);
    erg__lane_wake(&lane->head->dispatcher_asleep, lane->socket);
}

double hand_lane_await_word(const struct hand_lane *lane, const double *word)
{
    while (__atomic_load_n((const uint64_t *)word, __ATOMIC_ACQUIRE) == UINT64_MAX) {
        if (recv(lane->socket, &(char){ 0 }, 1, MSG_PEEK | MSG_DONTWAIT) == 0)
            fail_test("the daemon closed the lane. It wrote:\n%s", read_text(lane->daemon->log));
        usleep(20);
    }
    return *word;
}

const double *hand_lane_await(const struct hand_lane *lane, union erg_bell bell)
{
    const double *answers = hand_lane_at(lane, lane->layout.energies, bell.slot);
    for (size_t frame = 0; frame < bell.frames; frame++)
        hand_lane_await_word(lane, answers + frame * answer_words(lane));
    return answers;
}

void hand_lane_close(const struct hand_lane *lane)
{
    if (lane->head)
        munmap(lane->head, lane->layout.bytes);
    const int descriptors[] = { lane->file, lane->socket, lane->control };
    for (size_t i = 0; i < ERG_COUNT(descriptors); i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
}
