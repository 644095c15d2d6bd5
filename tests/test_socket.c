/* The control socket as a script sees it. */
#include "tests/script.h"

#include <endian.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define SPRING "{\"atoms\":2,\"tables\":{\"bonds\":{\"atoms\":[[0,1]],\"values\":[[1,6]]}}}"
#define STRETCHED "[[0,0,0],[2,0,0]]"
#define FRAMING_BYTES 13

static const char terabyte[] = { 1, 0, 0, 1, 0, 0, 0, 0, 0 }; /* the framing of a message of that length */

static const char *open_model(const char *model, const char *precision)
{
    return text_of("%s", json_string(ask("\"open\",\"model\":%s,\"precision\":\"%s\"", model, precision), "handle"));
}

static void assert_script_is_served(void)
{
    const char *handle = open_model(SPRING, "double");
    ask("\"evaluate\",\"handle\":\"%s\",\"positions\":" STRETCHED ",\"forces\":true", handle);
    assert_near(cJSON_GetNumberValue(inline_item("energies", 0)), 3, 1e-6);
    assert_near(cJSON_GetNumberValue(inline_item("forces", 3)), -6, 1e-6);
    assert_null(cJSON_GetObjectItem(ask("\"release\",\"handle\":\"%s\"", handle), "error"));
}

static struct erg_request repeat_frames(const struct test_case *loaded, size_t frames)
{
    size_t width = 3 * loaded->atoms;
    double *positions = allocate(frames * (width + 9), sizeof(double)), *boxes = positions + frames * width;
    for (size_t frame = 0; frame < frames; frame++) {
        memcpy(positions + frame * width, case_positions(loaded, frame % loaded->frames), width * sizeof(double));
        if (loaded->boxes)
            memcpy(boxes + frame * 9, case_box(loaded, frame % loaded->frames), 9 * sizeof(double));
    }
    return (struct erg_request){
        .frames = frames,
        .positions = positions,
        .boxes = loaded->boxes ? boxes : NULL,
        .energies = allocate(frames, sizeof(double)),
        .terms = allocate(frames * erg_model_terms(loaded->model), sizeof(double)),
        .forces = allocate(frames * width, sizeof(double)),
        .virials = allocate(frames * 9, sizeof(double)),
    };
}

static void compare_with_liberg(const char *name, size_t frames, enum erg_precision precision)
{
    struct test_case loaded = case_load(name);
    struct erg_request want = repeat_frames(&loaded, frames);
    erg_handle *handle = daemon_open(shared_daemon(), loaded.model, precision);
    assert_ok(erg_evaluate(handle, &want));
    erg_close(handle);

    size_t numbers = frames * loaded.atoms * 3, terms = frames * erg_model_terms(loaded.model);
    const char *model = load_with_liberg(loaded.model), *id = open_model(model, precision ? "double" : "mixed");
    const char *boxes = want.boxes ? text_of(",\"boxes\":{\"offset\":%zu,\"count\":%zu}", 8 * numbers, 9 * frames) : "";
    exchange(HEAD("\"evaluate\",\"handle\":\"%s\",\"frames\":%zu,\"terms\":true,\"forces\":true,\"virials\":true,"
                  "\"positions\":{\"count\":%zu}%s",
                  id, frames, numbers, boxes),
             want.positions, (numbers + 9 * frames) * sizeof(double));
    const double *energies = binary_array("energies", frames, 8), *forces = binary_array("forces", numbers, 8);
    assert_near(energies[0], case_total(&loaded, 0), case_tolerance(&loaded, 0, precision));
    assert_forces(forces, loaded.forces, loaded.atoms, precision);
    assert_same_bits(energies, want.energies, frames);
    assert_same_bits(forces, want.forces, numbers);
    assert_same_bits(binary_array("terms", terms, 8), want.terms, terms);
    assert_same_bits(binary_array("virials", 9 * frames, 8), want.virials, 9 * frames);
    assert_memory_equal(binary_array("statuses", frames, 4), allocate(frames, 4), frames * 4);
    ask("\"release\",\"model\":%s", model);
    case_free(&loaded);
}

static void libnng_gets_the_reference_answer_with_the_bits_of_liberg(void **state)
{
    (void)state;
    compare_with_liberg("ala2-obc", 1, ERG_DOUBLE);
    compare_with_liberg("ala2-vacuum", 9000, ERG_MIXED); /* many times what a lane holds */
    compare_with_liberg("lj-fluid", 3, ERG_MIXED);
    compare_with_liberg("tip5p", 2, ERG_MIXED);
}

static void the_virial_comes_inline_and_only_if_asked_for(void **state)
{
    (void)state;
    const char *evaluate =
        text_of("\"evaluate\",\"handle\":\"%s\",\"positions\":" STRETCHED, open_model(SPRING, "double"));
    assert_null(cJSON_GetObjectItem(ask("%s", evaluate), "virials"));
    const double *virial = json_numbers(ask("%s,\"virials\":true", evaluate), "virials", 9);
    for (size_t n = 0; n < 9; n++)
        assert_near(virial[n], n ? 0 : -12, 1e-6);
    assert_null(cJSON_GetObjectItem(reply.head, "forces"));
}

static void binary_positions_may_lie_at_any_offset(void **state)
{
    (void)state;
    const char *handle = open_model(SPRING, "double");
    for (size_t offset = 0; offset < 2 * sizeof(double); offset++) {
        char data[8 * sizeof(double)] = "";
        memcpy(data + offset, SPRING_STRETCHED, 6 * sizeof(double));
        exchange(HEAD("\"evaluate\",\"handle\":\"%s\",\"positions\":{\"offset\":%2zu,\"count\":6}", handle, offset),
                 data, sizeof data);
        assert_near(*(double *)binary_array("energies", 1, sizeof(double)), 3, 1e-6);
    }
}

static void a_frame_with_no_energy_is_null_inline(void **state)
{
    (void)state;
    const char *pair = open_model("{\"atoms\":2,\"tables\":{\"nonbonded\":{\"values\":[1,0,0,1,0,0]}}}", "double");
    ask("\"evaluate\",\"handle\":\"%s\",\"frames\":3,\"positions\":[0,0,0,0,0,0, 0,0,0,1e999,0,0, 0,0,0,1,0,0]", pair);
    static const int statuses[] = { ERG_CLASH, ERG_INVALID, ERG_OK };
    for (int frame = 0; frame < 3; frame++) {
        assert_near(cJSON_GetNumberValue(inline_item("statuses", frame)), statuses[frame], 0);
        assert_int_equal(cJSON_IsNull(inline_item("energies", frame)), statuses[frame] != ERG_OK);
    }
    assert_near(cJSON_GetNumberValue(inline_item("energies", 2)), 138.935458, 1e-5); /* Coulomb's constant */
}

static void a_bad_request_gets_its_cause_and_the_daemon_serves_on(void **state)
{
    (void)state;
    const char *evaluate = text_of("\"evaluate\",\"handle\":\"%s\"", open_model(SPRING, "mixed"));
    const char *periodic = open_model("{\"atoms\":1,\"settings\":{\"method\":2},"
                                      "\"tables\":{\"nonbonded\":{\"values\":[0,0.3,1]}}}",
                                      "mixed");
    const char *lone_atom = text_of("\"evaluate\",\"handle\":\"%s\",\"positions\":[0,0,0]", periodic);
    const char *cases[][3] = {
        { "", "message", "malformed JSON" },
        { "{\"protocol\":1}", "message", "\"op\" is missing" },
        { "{\"protocol\":7,\"op\":\"status\"}", "daemon", "protocol 7" },
        { HEAD("\"dance\""), "message", "load, open, evaluate, status, release" },
        { HEAD("\"status\",\"verbose\":true"), "message", "unknown key \"verbose\"" },
        { HEAD("\"status\",\"op\":\"status\""), "message", "repeated key" },
        { HEAD("\"load\""), "message", "\"model\" is missing" },
        { HEAD("\"load\",\"model\":{\"atoms\":1,\"tables\":{\"bonds\":{\"atoms\":[0,9],\"values\":[1,1]}}}"), "model",
          "9" },
        { HEAD("\"open\",\"model\":\"nobody's\""), "unknown", "unknown model \"nobody's\"" },
        { HEAD("\"open\",\"model\":" SPRING ",\"precision\":\"half\""), "message", "mixed, double" },
        { HEAD("\"evaluate\",\"handle\":\"0-1\",\"positions\":[]"), "unknown", "unknown handle \"0-1\"" },
        { HEAD("%s", evaluate), "message", "\"positions\" is missing" },
        { HEAD("%s,\"positions\":[0,0,0]", evaluate), "argument", "the model has 2 atoms" },
        { HEAD("%s,\"positions\":[" STRETCHED "," STRETCHED "]", evaluate), "argument", "the model has 2 atoms" },
        { HEAD("%s,\"positions\":{\"count\":6}", evaluate), "message", "only 0 follow" },
        { HEAD("%s,\"positions\":[],\"frames\":20000", evaluate), "limit", "as binary" },
        { HEAD("%s,\"positions\":{\"count\":0},\"frames\":2e9", evaluate), "limit", "fewer frames" },
        { HEAD("%s", lone_atom), "box", "box" },
        { HEAD("%s,\"boxes\":[3,3,3]", lone_atom), "argument", "9 a frame" },
        { HEAD("%s,\"boxes\":[1.9,0,0,0,3,0,0,0,3]", lone_atom), "box", "cutoff" },
        { HEAD("\"release\""), "message", "either" },
    };
    for (size_t i = 0; i < ERG_COUNT(cases); i++) {
        assert_refused(exchange(cases[i][0], NULL, 0), cases[i][1], cases[i][2]);
        assert_script_is_served();
    }
}

static void handles_belong_to_their_connection_and_are_limited(void **state)
{
    int limit = (int)json_number(cJSON_GetObjectItem(ask("\"status\""), "limits"), "handles");
    const char *handle = NULL;
    for (int i = 0; i < limit; i++)
        handle = open_model(SPRING, "mixed");
    assert_refused(ask("\"open\",\"model\":" SPRING), "limit", "handles a connection");
    nng_socket owner = script;
    require(connect_script(state) == 0);
    assert_refused(ask("\"release\",\"handle\":\"%s\"", handle), "unknown", handle);
    nng_close(owner);
    erg_client *client = daemon_connect(shared_daemon());
    await_status(client, "handles", 0);
    await_status(client, "models", 0);
    erg_disconnect(client);
}

static int connect_plain(const char *suffix)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    strncat(address.sun_path, text_of("%s%s", shared_daemon()->socket, suffix), sizeof address.sun_path - 1);
    int plain = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    require(connect(plain, (struct sockaddr *)&address, sizeof address) == 0);
    return plain;
}

static int connect_and_greet(void)
{
    static const char greeting[] = { 0, 'S', 'P', 0, 0, 0x30, 0, 0 };
    char answer[sizeof greeting];
    int plain = connect_plain("");
    require(write(plain, greeting, sizeof greeting) == sizeof greeting);
    require(recv(plain, answer, sizeof answer, MSG_WAITALL) == sizeof answer);
    return plain;
}

/* `zeros` bytes follow the head. */
static void send_plain(int plain, const char *head, size_t zeros)
{
    uint8_t *message = calloc(FRAMING_BYTES + strlen(head) + 1 + zeros, 1);
    require(message);
    ssize_t size = stpcpy((char *)message + FRAMING_BYTES, head) + zeros - (char *)message;
    memcpy(message + 1, &(uint64_t){ htobe64(size - FRAMING_BYTES + 4) }, 8);
    message[0] = 1;
    message[9] = 0x80;
    ssize_t sent = write(plain, message, size);
    free(message);
    assert_int_equal(sent, size);
}

static int flood(size_t requests)
{
    const char *heads[] = { HEAD("\"open\",\"model\":" SPRING), HEAD("\"status\"") };
    int plain = connect_and_greet();
    for (size_t i = 0; i < requests; i++)
        send_plain(plain, heads[i % 100 > 0], 0);
    return plain;
}

/* The two clients are the script and the one that asks. */
static void assert_nothing_is_left(void)
{
    erg_client *client = daemon_connect(shared_daemon());
    await_status(client, "clients", 2);
    await_status(client, "models", 0);
    erg_disconnect(client);
}

/* Each leaves while the daemon is both reading from it and waiting to write to it. */
static void clients_that_never_read_hold_up_nobody_and_leave_nothing(void **state)
{
    (void)state;
    int stalled = flood(1000);
    assert_script_is_served();
    close(stalled);
    for (int i = 0; i < 10; i++)
        close(flood(1000));
    assert_nothing_is_left();
}

/* Returns the connection, on which a reply of several times the socket's buffer is on its way. */
static int ask_for_large_reply(void)
{
    enum { FRAMES = 6000 };
    char opened[256] = "";
    int plain = connect_and_greet();
    send_plain(plain, HEAD("\"open\",\"model\":" SPRING), 0);
    require(read(plain, opened, sizeof opened - 1) > FRAMING_BYTES);
    cJSON *head = parse_json(opened + FRAMING_BYTES);
    send_plain(plain,
               HEAD("\"evaluate\",\"handle\":\"%s\",\"frames\":%d,\"positions\":{\"count\":%d},"
                    "\"forces\":true,\"virials\":true",
                    json_string(head, "handle"), FRAMES, 6 * FRAMES),
               1 + sizeof(double[FRAMES][6]));
    cJSON_Delete(head);
    return plain;
}

/* Each makes room for one more piece of its reply. As the daemon sends it, the client leaves, or is thrown out. */
static void clients_that_leave_in_mid_reply_leave_nothing(void **state)
{
    (void)state;
    static char piece[250000];
    for (int i = 0; i < 200; i++) {
        int plain = ask_for_large_reply();
        assert_int_equal(recv(plain, piece, sizeof piece, MSG_WAITALL), sizeof piece);
        require(i % 2 || write(plain, terabyte, sizeof terabyte) == sizeof terabyte);
        close(plain);
    }
    assert_nothing_is_left();
}

static void peers_that_connect_and_leave_do_no_harm(void **state)
{
    (void)state;
    for (int i = 0; i < 10; i++) {
        close(connect_plain(""));
        close(connect_plain(".lane"));
    }
    erg_client *client = daemon_connect(shared_daemon());
    assert_serves(client);
    erg_disconnect(client);
}

static void a_greeting_of_another_protocol_ends_its_connection(void **state)
{
    (void)state;
    char bytes[] = { 0, 'S', 'P', 0, 0, 0x21, 0, 0 }; /* a subscriber's */
    int plain = connect_plain("");
    require(write(plain, bytes, sizeof bytes) == sizeof bytes);
    assert_int_equal(recv(plain, bytes, sizeof bytes, MSG_WAITALL), sizeof bytes);
    assert_int_equal(recv(plain, bytes, 1, 0), 0);
    close(plain);
}

static void a_request_may_come_a_byte_at_a_time(void **state)
{
    (void)state;
    static const char bytes[] = "\0SP\0\0\x30\0\0"
                                "\1\0\0\0\0\0\0\0\x20\x80\0\0\0"
                                "{\"protocol\":1,\"op\":\"status\"}";
    int plain = connect_plain("");
    for (size_t i = 0; i < sizeof bytes - 1; i++) {
        require(write(plain, bytes + i, 1) == 1);
        sleep_ms(1);
    }
    char answer[100] = "";
    require(recv(plain, answer, sizeof answer - 1, MSG_WAITALL) == sizeof answer - 1);
    assert_contains(answer + 8 + FRAMING_BYTES, ERG_VERSION);
    close(plain);
}

static void a_length_that_no_message_has_ends_its_connection(void **state)
{
    (void)state;
    int plain = connect_and_greet();
    require(write(plain, terabyte, sizeof terabyte) == sizeof terabyte);
    assert_int_equal(recv(plain, &(char){ 0 }, 1, 0), 0);
    close(plain);
    assert_script_is_served();
}

/* Returns the verdict's error. */
static int32_t hear_verdict(int lane_socket, int *descriptor)
{
    int32_t verdict[64];
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr message = { .msg_iov = &(struct iovec){ verdict, sizeof verdict },
                              .msg_iovlen = 1,
                              .msg_control = control,
                              .msg_controllen = sizeof control };
    require(recvmsg(lane_socket, &message, MSG_WAITALL) == sizeof verdict);
    if (message.msg_controllen)
        memcpy(descriptor, CMSG_DATA((struct cmsghdr *)control), sizeof *descriptor);
    return verdict[0];
}

static void a_token_gives_one_sealed_lane(void **state)
{
    (void)state;
    ask("\"open\",\"model\":" SPRING ",\"lane\":true");
    int first = connect_plain(".lane"), second = connect_plain(".lane"), memory = -1, none = -1;
    require(write(first, json_string(reply.head, "token"), 32) == 32);
    assert_int_equal(hear_verdict(first, &memory), 0);
    require(write(second, json_string(reply.head, "token"), 32) == 32);
    assert_int_equal(hear_verdict(second, &none), ERG_E_UNKNOWN);
    assert_int_equal(none, -1);

    off_t bytes = (off_t)json_number(reply.head, "lane_bytes");
    assert_int_equal(ftruncate(memory, 0), -1);
    assert_int_equal(ftruncate(memory, 2 * bytes), -1);
    require(write(first, "", 1) == 1);
    assert_int_equal(hear_verdict(first, &none), 0);
    assert_int_equal(fallocate(memory, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, bytes), -1);
    assert_refused(ask("\"evaluate\",\"handle\":\"%s\"", json_string(reply.head, "handle")), "argument", "lane");
    close(first);
    close(second);
    close(memory);
}

#define script_test(test) cmocka_unit_test_setup_teardown(test, connect_script, close_script)

int main(void)
{
    const struct CMUnitTest tests[] = {
        script_test(libnng_gets_the_reference_answer_with_the_bits_of_liberg),
        script_test(the_virial_comes_inline_and_only_if_asked_for),
        script_test(binary_positions_may_lie_at_any_offset),
        script_test(a_frame_with_no_energy_is_null_inline),
        script_test(a_bad_request_gets_its_cause_and_the_daemon_serves_on),
        script_test(handles_belong_to_their_connection_and_are_limited),
        script_test(clients_that_never_read_hold_up_nobody_and_leave_nothing),
        script_test(clients_that_leave_in_mid_reply_leave_nothing),
        script_test(peers_that_connect_and_leave_do_no_harm),
        script_test(a_greeting_of_another_protocol_ends_its_connection),
        script_test(a_request_may_come_a_byte_at_a_time),
        script_test(a_length_that_no_message_has_ends_its_connection),
        script_test(a_token_gives_one_sealed_lane),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
