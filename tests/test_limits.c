/* Each limit, running out of memory and descriptors, and eviction. One daemon gets a new config for each test. */
#include "protocol/sockets.h"
#include "tests/support/footprint.h"
#include "tests/support/steering.h"
#include "tests/watch_daemon.h"

#include <linux/sockios.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define FORGETFUL "'evict_unused_after_s': 0"
#define WAITING_CONNECTIONS 256

static erg_client *client;
static erg_model *spring; /* whose energy is 3 */

static void set(const char *settings, const char *limits)
{
    reconfigure(shared_daemon(), client, settings, limits);
}

static void await_rows(const char *list, int count)
{
    while (status_rows(client, list) != count)
        sleep_ms(2);
}

static int start_afresh(void **state)
{
    (void)state;
    set(FORGETFUL, "");
    await_status(client, "clients", 1);
    await_rows("resident_models", 0);
    return 0;
}

static void assert_limit(int result, const char *name, double value)
{
    assert_error(result, ERG_E_LIMIT, text_of("limit \"%s\" of %.0f:", name, value));
}

static int try_open(const erg_model *model)
{
    erg_handle *handle = NULL;
    int error = erg_open(&handle, client, model, ERG_DOUBLE);
    erg_close(handle);
    return error;
}

static const char *load_spring(double energy)
{
    char *id = allocate(ERG_ID_SIZE, 1);
    erg_model *model = spring_model(energy);
    assert_ok(erg_load(client, model, id));
    erg_model_free(model);
    return id;
}

static void assert_loaded_spring(const char *id, double energy)
{
    int control = hand_connect(shared_daemon());
    assert_near(hand_energy(control, hand_open_loaded(control, id), SPRING_STRETCHED, 2), energy, 1e-6);
    close(control);
}

static double own(const char *key)
{
    return json_number(row_with(detailed_status(client), "users", "uid", geteuid()), key);
}

/* Of the spring, whose atoms all lie at the origin. */
static struct erg_draft batch(const char *handle, size_t frames, bool forces)
{
    double *zeros = allocate(6 * frames, sizeof(double));
    return draft_evaluate(handle, &(struct erg_request){ frames, zeros, .forces = forces ? zeros : NULL }, 2);
}

static void by_default_a_user_has_a_share_unless_the_socket_is_theirs_alone(void **state)
{
    (void)state;
    double device = status_number(client, "memory", "device_total_bytes");
    double host = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    assert_near(status_number(client, "limits", "user_device_bytes"), device / 2, 1);
    assert_near(status_number(client, "limits", "user_pinned_bytes"), host / 4, host / 100);
    assert_near(status_number(client, "limits", "user_handles"), status_number(client, "limits", "lanes") / 2, 0);
    set("'socket_mode': '0600'", "'user_pinned_bytes': 5e9");
    assert_near(status_number(client, "limits", "user_device_bytes"), device, 0);
    assert_near(status_number(client, "limits", "user_handles"), status_number(client, "limits", "lanes"), 0);
    assert_near(status_number(client, "limits", "user_pinned_bytes"), 5e9, 0);
}

static void too_many_atoms_are_refused_before_the_model_is_read(void **state)
{
    (void)state;
    set(FORGETFUL, "'atoms': 2");
    assert_serves(client);
    struct erg_draft request = erg__draft("load");
    cJSON *model = erg__draft_object(&request, request.head, "model");
    erg__draft_number(&request, model, "atoms", 3);
    erg__draft_text(&request, model, "tables", "not even an object");
    int control = hand_connect(shared_daemon());
    assert_limit(hand_error(control, request), "atoms", 2);
    assert_near(status_number(client, "refusals", "atoms"), 1, 0);
    close(control);
}

static struct erg_draft status_of_size(size_t bytes)
{
    struct erg_draft request = erg__draft("status");
    request.data_bytes = bytes - sizeof "{\"protocol\":1,\"op\":\"status\"}";
    require(request.data = calloc(request.data_bytes, 1));
    return request;
}

static void a_long_message_or_batch_is_refused_and_its_connection_goes_on(void **state)
{
    (void)state;
    int control = hand_connect(shared_daemon());
    const char *handle = hand_open(control, spring);
    size_t most = (size_t)status_number(client, "limits", "batch_frames");
    assert_ok(hand_error(control, batch(handle, most, false)));
    assert_limit(hand_error(control, batch(handle, most + 1, false)), "batch_frames", (double)most);
    set(FORGETFUL, "'message_bytes': 10000");
    assert_ok(hand_error(control, status_of_size(10000)));
    assert_limit(hand_error(control, status_of_size(10001)), "message_bytes", 10000);
    assert_error(hand_error(control, status_of_size(3000000)), ERG_E_LIMIT, "has 3000000 bytes");
    assert_near(hand_energy(control, handle, SPRING_STRETCHED, 2), 3, 1e-6);
    struct test_case large = case_load("ala2-pme");
    assert_error(try_open(large.model), ERG_E_LIMIT, "message_bytes");
    case_free(&large);
    close(control);
}

static void await_outcome(int control, size_t bytes, int error)
{
    while (hand_error(control, status_of_size(bytes)) != error)
        sleep_ms(2);
}

static void unfinished_messages_and_unread_replies_count_against_their_user(void **state)
{
    (void)state;
    set(FORGETFUL, "'user_message_bytes': 8e6");
    int control = hand_connect(shared_daemon()), stalled = hand_connect(shared_daemon());
    struct erg_draft request = status_of_size(5000000);
    struct bytes framed = hand_frame(&request);
    require(hand_send(stalled, framed.data, 1000000));
    free(framed.data);
    assert_limit(hand_error(control, status_of_size(4000000)), "user_message_bytes", 8e6);
    assert_serves(client);
    close(stalled);
    await_outcome(control, 7900000, 0);

    int deaf = hand_connect(shared_daemon());
    hand_post(deaf, batch(hand_open(deaf, spring), 50000, true)); /* Its reply has 60 bytes a frame. */
    require(poll(&(struct pollfd){ deaf, POLLIN, 0 }, 1, -1) == 1);
    assert_limit(hand_error(control, status_of_size(5100000)), "user_message_bytes", 8e6);
    assert_ok(erg__msg_error(hand_receive(deaf)));
    await_outcome(control, 7900000, 0);
    assert_limit(hand_error(control, batch(hand_open(control, spring), 90000, true)), "user_message_bytes", 8e6);
    close(deaf);
    close(control);
}

static void await_end(int socket)
{
    char bytes[512];
    while (recv(socket, bytes, sizeof bytes, 0) > 0)
        continue;
    close(socket);
}

static void a_client_too_many_hears_why_and_gets_in_when_there_is_room(void **state)
{
    (void)state;
    set(FORGETFUL, "'user_clients': 2");
    erg_client *second = daemon_connect(shared_daemon()), *third;
    int surplus[WAITING_CONNECTIONS];
    for (size_t i = 0; i < ERG_COUNT(surplus); i++) {
        surplus[i] = hand_connect(shared_daemon());
        assert_limit(hand_error(surplus[i], erg__draft("status")), "user_clients", 2);
    }
    await_end(hand_dial(shared_daemon()->socket));
    assert_near(status_number(client, "refusals", "waiting_connections"), 1, 0);
    erg_disconnect(second);
    await_status(client, "clients", 1);
    assert_ok(hand_error(surplus[0], erg__draft("status")));
    for (size_t i = 1; i < ERG_COUNT(surplus); i++) {
        shutdown(surplus[i], SHUT_WR);
        await_end(surplus[i]);
    }
    assert_limit(erg_connect(&third, shared_daemon()->socket, NULL), "user_clients", 2);
    assert_limit(try_open(spring), "user_clients", 2);
    close(surplus[0]);
}

static int count_in(const char *text, const char *words)
{
    int count = 0;
    for (; (text = strstr(text, words)); text++)
        count++;
    return count;
}

static void refusals_are_logged_at_most_once_a_second(void **state)
{
    (void)state;
    set(FORGETFUL, "'atoms': 1");
    const char *line =
        text_of("refused uid %u pid %d: past the daemon's limit \"atoms\" of 1: the model has 2", geteuid(), getpid());
    int64_t start = erg__now_ns();
    for (int refusals = 0; refusals < 100 || !count_in(read_text(shared_daemon()->log), line); refusals++) {
        assert_limit(try_open(spring), "atoms", 1);
        sleep_ms(refusals < 100 ? 0 : 100);
    }
    assert_in_range(count_in(read_text(shared_daemon()->log), line), 1, 1 + (erg__now_ns() - start) / 1000000000);
}

/* With room for two handles. One that has only just closed is waited for. */
static void assert_two_fit(const char *name, double value)
{
    set(FORGETFUL, text_of("'%s': %.0f", name, value));
    erg_handle *first = open_spring(client, 3), *second = open_spring(client, 3);
    assert_limit(try_open(spring), name, value);
    for (int round = 0; round < 2; round++) {
        assert_spring(second, 3);
        erg_close(second);
        second = open_spring(client, 3);
    }
    assert_spring(first, 3);
    erg_close(first);
    erg_close(second);
}

static void handles_and_their_memory_are_limited_for_each_user(void **state)
{
    (void)state;
    erg_handle *first = open_spring(client, 3), *second = open_spring(client, 3);
    double pinned = own("pinned_bytes"), device = own("device_bytes");
    assert_near(pinned, 2.0 * erg__lane_layout(ERG_CELL_WORDS + 3 * 2, 0).bytes, 0);
    erg_close(first);
    erg_close(second);
    assert_two_fit("user_handles", 2);
    assert_two_fit("user_pinned_bytes", pinned);
    assert_two_fit("user_device_bytes", device);
}

static void loaded_models_are_limited_in_number_and_bytes(void **state)
{
    (void)state;
    set(FORGETFUL, "'user_models': 2, 'user_model_bytes': 20000");
    struct test_case large = case_load("ala2-pme");
    char id[ERG_ID_SIZE];
    double evictions = status_of(client, "evictions");
    assert_limit(erg_load(client, large.model, id), "user_model_bytes", 20000);
    assert_limit(try_open(large.model), "user_model_bytes", 20000);
    assert_near(status_of(client, "evictions"), evictions, 0); /* It was never planned. */
    case_free(&large);
    const char *first = load_spring(1), *second = load_spring(2);
    assert_limit(erg_load(client, spring, id), "user_models", 2);
    assert_string_equal(load_spring(1), first);
    assert_serves(client);
    assert_ok(erg_unload(client, first));
    assert_ok(erg_unload(client, load_spring(3)));
    assert_ok(erg_unload(client, second));
}

static void an_unused_model_stays_for_its_time(void **state)
{
    (void)state;
    set("'evict_unused_after_s': 1", "");
    double evictions = status_of(client, "evictions");
    int64_t start = erg__now_ns();
    assert_serves(client);
    await_status(client, "models", 0);
    await_rows("resident_models", 0);
    assert_true(erg__now_ns() - start > 900 * ERG_NS_PER_MS);
    assert_near(status_of(client, "evictions"), evictions + 1, 0);
    assert_near(status_number(client, "memory", "device_bytes"), 0, 0);
}

static void only_so_many_unused_models_stay(void **state)
{
    (void)state;
    enum { STAYING = 64, MORE = 6 };
    set("'evict_unused_after_s': 1000", "");
    double evictions = status_of(client, "evictions");
    for (int round = 0; round < 2; round++) /* The second finds each still there. */
        for (int i = round * MORE; i < STAYING + MORE; i++)
            assert_ok(erg_unload(client, load_spring(i)));
    assert_int_equal(status_rows(client, "resident_models"), STAYING);
    assert_near(status_of(client, "evictions"), evictions + MORE, 0);
    set(FORGETFUL, "");
    for (int i = MORE; i < STAYING + MORE; i++)
        assert_ok(erg_unload(client, load_spring(i)));
}

static void a_loaded_model_loses_its_device_memory_but_not_its_id(void **state)
{
    (void)state;
    set(FORGETFUL ", 'evict_loaded_after_s': 0", "");
    const char *expired = load_spring(1);
    await_rows("resident_models", 0);
    assert_near(own("device_bytes"), 0, 0);
    assert_loaded_spring(expired, 1);
    await_rows("resident_models", 0);

    set(FORGETFUL, "");
    const char *first = load_spring(2);
    set(FORGETFUL, text_of("'user_device_bytes': %.0f", own("device_bytes")));
    const char *second = load_spring(3);
    assert_int_equal(status_rows(client, "resident_models"), 1);
    assert_near(status_of(client, "models"), 3, 0);
    set(FORGETFUL, "");
    assert_loaded_spring(first, 2);
    const char *const ids[] = { expired, first, second };
    for (size_t i = 0; i < ERG_COUNT(ids); i++)
        assert_ok(erg_unload(client, ids[i]));
}

/* Each handle of it takes several gigabytes of scratch space. */
static erg_model *model_with_huge_mesh(void)
{
    erg_model *model;
    assert_ok(erg_model_create(&model, 2));
    assert_ok(erg_model_add(model, ERG_NONBONDED, 2, NULL, (const double[]){ 1, 0.3, 0, -1, 0.3, 0 }, 0));
    assert_ok(erg_model_set_box(model, (const double[]){ 3, 0, 0, 0, 3, 0, 0, 0, 3 }));
    assert_ok(erg_model_set(model, ERG_METHOD, ERG_PME));
    assert_ok(erg_model_set(model, ERG_PME_ALPHA, 3));
    for (int setting = ERG_PME_NX; setting <= ERG_PME_NZ; setting++)
        assert_ok(erg_model_set(model, setting, 400));
    return model;
}

static rlim_t limit_daemon(int resource, rlim_t most)
{
    struct rlimit before;
    require(prlimit(shared_daemon()->pid, resource, NULL, &before) == 0);
    require(prlimit(shared_daemon()->pid, resource, &(struct rlimit){ most, before.rlim_max }, NULL) == 0);
    return before.rlim_cur;
}

static void running_out_of_memory_fails_that_request_alone(void **state)
{
    (void)state;
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    skip(); /* A sanitizer needs all of the address space. */
#endif
    set(FORGETFUL, "'user_device_bytes': 1e15");
    struct test_case peptide = case_load("ala2-vacuum");
    erg_handle *bystander = daemon_open(shared_daemon(), peptide.model, ERG_MIXED), *hogs[64];
    double before, after;
    assert_ok(erg_energy(bystander, peptide.positions, NULL, &before, NULL));
    assert_near(before, case_total(&peptide, 0), case_tolerance(&peptide, 0, ERG_MIXED));
    const char *idle = load_spring(5);
    erg_model *huge = model_with_huge_mesh();
    bool on_cpu = strcmp(test_engine(), "cpu") == 0;
    rlim_t usual = on_cpu ? limit_daemon(RLIMIT_AS, (rlim_t)32 << 30) : 0;

    int count = 0, error;
    while (!(error = erg_open(&hogs[count], client, huge, ERG_MIXED)))
        assert_in_range(++count, 1, ERG_COUNT(hogs) - 1);
    assert_error(error, ERG_E_MEMORY, "out of memory");
    require(count > 0);
    int control = hand_connect(shared_daemon());
    assert_error(hand_error(control, draft_open(huge, ERG_MIXED, false)), ERG_E_MEMORY, "out of memory");
    assert_int_equal(status_rows(client, "resident_models"), 2); /* The idle one was evicted. */
    assert_ok(erg_energy(bystander, peptide.positions, NULL, &after, NULL));
    assert_same_bits(&after, &before, 1);

    erg_close(hogs[--count]); /* On a GPU its memory is still taken when the next request comes. */
    assert_ok(hand_error(control, draft_open(huge, ERG_MIXED, false)));
    close(control);
    await_status(client, "handles", count + 1);
    assert_ok(try_open(huge));
    while (count)
        erg_close(hogs[--count]);
    if (on_cpu)
        limit_daemon(RLIMIT_AS, usual);
    assert_loaded_spring(idle, 5);
    assert_ok(erg_unload(client, idle));
    erg_close(bystander);
    erg_model_free(huge);
    case_free(&peptide);
}

static const char *lane_path(void)
{
    return text_of("%s" ERG_LANE_SUFFIX, shared_daemon()->socket);
}

/* Not every kernel tells a sender what is unread. */
static void need_unread_bytes(void)
{
    int ends[2], unread = 0;
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && write(ends[0], "", 1) == 1);
    (void)ioctl(ends[0], SIOCOUTQ, &unread);
    close(ends[0]);
    close(ends[1]);
    if (!unread)
        skip();
}

static int verdict_on_a_wrong_token(void)
{
    struct hand_lane stranger = { .socket = hand_dial(lane_path()) };
    (void)hand_send(stranger.socket, (char[ERG_TOKEN_BYTES]){ 0 }, ERG_TOKEN_BYTES);
    int verdict = hand_lane_verdict(&stranger);
    close(stranger.socket);
    return verdict;
}

static void descriptors_that_are_never_read_are_bounded(void **state)
{
    (void)state;
    need_unread_bytes();
    int unread[WAITING_CONNECTIONS], observer = hand_connect(shared_daemon());
    struct footprint before = footprint_unused();
    before.held[HELD_CLIENTS] = 1;
    before.held[HELD_DESCRIPTORS] = footprint_await(shared_daemon(), observer, before).held[HELD_DESCRIPTORS];
    for (size_t i = 0; i < ERG_COUNT(unread); i++) {
        struct hand_lane lane = hand_lane_open(shared_daemon(), spring, HAND_SENT_TOKEN);
        require(poll(&(struct pollfd){ lane.socket, POLLIN, 0 }, 1, -1) == 1);
        unread[i] = lane.socket;
        if (i % 2) /* as if it had mapped the lane */
            require(hand_send(lane.socket, "", 1) && poll(&(struct pollfd){ lane.socket, POLLRDHUP, 0 }, 1, -1) == 1);
        close(lane.control);
    }
    await_status(client, "handles", 0);
    assert_limit(verdict_on_a_wrong_token(), "waiting_connections", WAITING_CONNECTIONS);
    for (size_t i = 0; i < ERG_COUNT(unread); i++)
        close(unread[i]);
    footprint_await(shared_daemon(), observer, before);
    assert_int_equal(verdict_on_a_wrong_token(), ERG_E_UNKNOWN);
    close(observer);
}

static void handshakes_that_never_end_are_bounded_and_timed_out(void **state)
{
    (void)state;
    int visitors[WAITING_CONNECTIONS];
    for (size_t i = 0; i < ERG_COUNT(visitors); i++)
        visitors[i] = hand_dial(lane_path());
    struct hand_lane extra = { .socket = hand_dial(lane_path()) };
    assert_limit(hand_lane_verdict(&extra), "waiting_connections", WAITING_CONNECTIONS);
    close(extra.socket);
    assert_serves(client);
    for (size_t i = 0; i < ERG_COUNT(visitors); i++) {
        shutdown(visitors[i], SHUT_WR);
        await_end(visitors[i]);
    }

    set(FORGETFUL ", 'handshake_ms': 1000", "");
    erg_handle *served = open_spring(client, 3);
    int mute = hand_dial(shared_daemon()->socket);
    struct hand_lane uncollected = hand_lane_open(shared_daemon(), spring, HAND_SENT_HALF_A_TOKEN);
    await_end(mute);
    assert_error(hand_lane_verdict(&uncollected), ERG_E_TIMEOUT, "handshake_ms");
    await_status(client, "handles", 1);
    assert_ok(hand_error(uncollected.control, erg__draft("status")));
    assert_spring(served, 3);
    erg_close(served);
    hand_lane_close(&uncollected);
}

static int first_free_descriptor(void)
{
    int descriptor = 0;
    while (lstat(text_of("/proc/%d/fd/%d", shared_daemon()->pid, descriptor), &(struct stat){ 0 }) == 0)
        descriptor++;
    return descriptor;
}

static double daemon_cpu_ms(void)
{
    clockid_t clock;
    struct timespec used;
    require(clock_getcpuclockid(shared_daemon()->pid, &clock) == 0 && clock_gettime(clock, &used) == 0);
    return (double)used.tv_sec * 1e3 + (double)used.tv_nsec / 1e6;
}

static void with_no_descriptor_to_spare_connections_wait_and_nothing_spins(void **state)
{
    (void)state;
    erg_handle *handle = open_spring(client, 3);
    struct hand_lane lane = hand_lane_open(shared_daemon(), spring, HAND_HAS_TOKEN);
    assert_spring(handle, 3);
    await_status(client, "parked", true);
    rlim_t usual = limit_daemon(RLIMIT_NOFILE, first_free_descriptor());
    int control = hand_dial(shared_daemon()->socket);
    require(hand_send(control, GREETING, GREETING_BYTES));
    hand_lane_go_on(&lane, HAND_SENT_TOKEN);
    double before = daemon_cpu_ms();
    sleep_ms(400);
    assert_true(daemon_cpu_ms() - before < 100);
    assert_error(hand_error(lane.control, draft_open(spring, ERG_MIXED, true)), ERG_E_SYSTEM, "too many open files");
    assert_spring(handle, 3);

    limit_daemon(RLIMIT_NOFILE, usual);
    hand_lane_go_on(&lane, HAND_SERVED);
    assert_int_equal(recv(control, (char[GREETING_BYTES]){ 0 }, GREETING_BYTES, MSG_WAITALL), GREETING_BYTES);
    assert_ok(hand_error(control, erg__draft("status")));
    close(control);
    hand_lane_close(&lane);
    erg_close(handle);
}

static void a_thousand_clients_with_a_handle_each_are_served(void **state)
{
    (void)state;
    enum { CLIENTS = 1000 };
    struct rlimit files;
    require(getrlimit(RLIMIT_NOFILE, &files) == 0);
    require(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max }) == 0);
    if (files.rlim_max < 8 * CLIENTS)
        skip();
    struct test_case peptide = case_load("ala2-vacuum");
    static erg_client *clients[CLIENTS];
    static erg_handle *handles[CLIENTS];
    for (int i = 0; i < CLIENTS; i++) {
        clients[i] = daemon_connect(shared_daemon());
        assert_ok(erg_open(&handles[i], clients[i], peptide.model, ERG_MIXED));
    }
    for (size_t i = 0; i < CLIENTS; i++) {
        size_t frame = i % peptide.frames;
        double energy;
        assert_ok(erg_energy(handles[i], case_positions(&peptide, frame), NULL, &energy, NULL));
        assert_near(energy, case_total(&peptide, frame), case_tolerance(&peptide, frame, ERG_MIXED));
    }
    assert_near(status_of(client, "clients"), 1 + 2 * CLIENTS, 0);
    assert_int_equal(status_rows(client, "open_handles"), CLIENTS);
    assert_int_equal(status_rows(client, "resident_models"), 1);
    for (int i = 0; i < CLIENTS; i++) {
        erg_close(handles[i]);
        erg_disconnect(clients[i]);
    }
    await_status(client, "models", 0);
    assert_near(status_number(client, "memory", "pinned_bytes"), 0, 0);
    case_free(&peptide);
}

static int connect_client(void **state)
{
    (void)state;
    client = daemon_connect(shared_daemon());
    spring = spring_model(3);
    return 0;
}

#define fresh_test(test) cmocka_unit_test_setup(test, start_afresh)

int main(void)
{
    const struct CMUnitTest tests[] = {
        fresh_test(by_default_a_user_has_a_share_unless_the_socket_is_theirs_alone),
        fresh_test(too_many_atoms_are_refused_before_the_model_is_read),
        fresh_test(a_long_message_or_batch_is_refused_and_its_connection_goes_on),
        fresh_test(unfinished_messages_and_unread_replies_count_against_their_user),
        fresh_test(a_client_too_many_hears_why_and_gets_in_when_there_is_room),
        fresh_test(handles_and_their_memory_are_limited_for_each_user),
        fresh_test(loaded_models_are_limited_in_number_and_bytes),
        fresh_test(an_unused_model_stays_for_its_time),
        fresh_test(refusals_are_logged_at_most_once_a_second),
        fresh_test(only_so_many_unused_models_stay),
        fresh_test(a_loaded_model_loses_its_device_memory_but_not_its_id),
        fresh_test(running_out_of_memory_fails_that_request_alone),
        fresh_test(descriptors_that_are_never_read_are_bounded),
        fresh_test(handshakes_that_never_end_are_bounded_and_timed_out),
        fresh_test(with_no_descriptor_to_spare_connections_wait_and_nothing_spins),
        fresh_test(a_thousand_clients_with_a_handle_each_are_served),
    };
    return cmocka_run_group_tests(tests, connect_client, NULL);
}
