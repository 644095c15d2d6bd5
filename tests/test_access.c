/* Who may connect, and what one user can do to another. The other users are real, so most of this needs root. */
#include "protocol/sockets.h"
#include "tests/support/steering.h"
#include "tests/watch_daemon.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* Ids that no system gives out by default. Alice and Bob are members of the group, and Eve is not. */
enum { ALICE = 60901, BOB, EVE, MEMBERS = 60910 };

#define SETTINGS "'socket_group': 60910, 'evict_unused_after_s': 0"

static erg_client *root;
static const char *socket_path; /* for the next child */

/* What Alice holds while Bob tries his luck. */
static struct {
    char model[ERG_ID_SIZE], handle[ERG_ID_SIZE], token[ERG_ID_SIZE];
    int ready, over;
} * alice;

static void need_other_users(void)
{
    need_root();
    if (root)
        return;
    root = daemon_connect(shared_daemon_with("{\"socket_group\": 60910, \"evict_unused_after_s\": 0}"));
    open_folder(shared_daemon()->folder);
    alice = shared_memory(sizeof *alice);
}

struct errand {
    uid_t uid;
    void (*body)(void);
};

static void run_errand(void *argument)
{
    const struct errand *errand = argument;
    become_user(errand->uid, errand->uid == EVE ? EVE : MEMBERS);
    errand->body();
}

static pid_t start_as(uid_t uid, void (*body)(void))
{
    return fork_child(run_errand, &(struct errand){ uid, body });
}

static void run_as(uid_t uid, void (*body)(void))
{
    assert_int_equal(wait_child(start_as(uid, body)), 0);
}

static const char *socket_file(const char *socket, int lane)
{
    return text_of("%s%s", socket, lane ? ERG_LANE_SUFFIX : "");
}

static void be_kept_out(void)
{
    for (int lane = 0; lane < 2; lane++) {
        struct sockaddr_un address = { .sun_family = AF_UNIX };
        strncat(address.sun_path, socket_file(socket_path, lane), sizeof address.sun_path - 1);
        require(access(address.sun_path, F_OK) == 0); /* It is not the folder that is in the way. */
        assert_int_equal(connect(socket(AF_UNIX, SOCK_STREAM, 0), (struct sockaddr *)&address, sizeof address), -1);
        assert_int_equal(errno, EACCES);
    }
}

static void be_served(void)
{
    assert_serves(daemon_connect(shared_daemon()));
}

static void the_mode_and_group_decide_who_may_connect(void **state)
{
    (void)state;
    need_other_users();
    socket_path = shared_daemon()->socket;
    run_as(ALICE, be_served);
    run_as(EVE, be_kept_out);
    reconfigure(shared_daemon(), root, "'socket_group': 60903", "");
    run_as(ALICE, be_kept_out);
    run_as(EVE, be_served);
    reconfigure(shared_daemon(), root, SETTINGS ", 'socket_mode': '0600'", "");
    run_as(ALICE, be_kept_out);
    reconfigure(shared_daemon(), root, SETTINGS, "");
}

static void watch_sockets_appear(void *group)
{
    const char *const paths[] = { socket_file(socket_path, 0), socket_file(socket_path, 1) };
    for (int settled = 0; settled < 2;) {
        settled = 0;
        for (int lane = 0; lane < 2; lane++) {
            struct stat file;
            if (stat(paths[lane], &file) < 0)
                continue;
            assert_int_equal(file.st_mode & ACCESSPERMS & ~(file.st_gid == *(gid_t *)group ? 0660 : 0600), 0);
            settled += (file.st_mode & ACCESSPERMS) == 0660;
        }
    }
}

static void neither_socket_is_ever_more_open_than_asked(void **state)
{
    (void)state;
    gid_t group = geteuid() == 0 ? MEMBERS : getegid();
    mode_t usual = umask(0);
    for (int round = 0; round < 10; round++) {
        socket_path = text_of("%s/ergd.sock", temp_folder());
        pid_t watcher = fork_child(watch_sockets_appear, &group);
        struct daemon daemon = daemon_start_with(text_of("{\"socket_group\": %u}", group), "cpu", socket_path);
        assert_int_equal(wait_child(watcher), 0);
        daemon_stop(&daemon);
    }
    umask(usual);
}

static void a_private_daemon_is_wholly_its_owners(void **state)
{
    (void)state;
    need_other_users();
    const char *folder = temp_folder();
    open_folder(folder);
    socket_path = text_of("%s/ergd.sock", folder);
    const char *const argv[] = {
        built_path("bin/ergd"), "--private", "--engine", "cpu", "--socket", socket_path, NULL
    };
    assert_int_equal(run_program(argv).status, 0);
    erg_client *owner;
    assert_ok(erg_connect(&owner, socket_path, NULL));
    run_as(ALICE, be_kept_out);
    assert_near(status_number(owner, "limits", "user_device_bytes"),
                status_number(owner, "memory", "device_total_bytes"), 0);
    require(kill((pid_t)status_of(owner, "pid"), SIGTERM) == 0);
    erg_disconnect(owner);
}

static void await_flag(const int *flag)
{
    while (!__atomic_load_n(flag, __ATOMIC_ACQUIRE))
        sleep_ms(1);
}

static void hold_things_and_then_use_them(void)
{
    erg_model *model = spring_model(3);
    assert_ok(erg_load(daemon_connect(shared_daemon()), model, alice->model));
    struct hand_lane lane = hand_lane_open(shared_daemon(), model, HAND_HAS_TOKEN);
    memcpy(alice->token, lane.token, sizeof lane.token);
    strncat(alice->handle, hand_open_loaded(lane.control, alice->model), sizeof alice->handle - 1);
    assert_near(hand_energy(lane.control, alice->handle, SPRING_STRETCHED, 2), 3, 1e-6);
    __atomic_store_n(&alice->ready, 1, __ATOMIC_RELEASE);
    await_flag(&alice->over);
    hand_lane_go_on(&lane, HAND_SERVED);
    assert_near(hand_energy(lane.control, alice->handle, SPRING_STRETCHED, 2), 3, 1e-6);
    assert_ok(hand_error(lane.control, draft_with("release", "model", alice->model)));
}

static void try_what_is_alices(void)
{
    int control = hand_connect(shared_daemon());
    static const char *const handle_ops[] = { "evaluate", "progress", "cancel", "release" };
    for (size_t i = 0; i < ERG_COUNT(handle_ops); i++)
        assert_error(hand_error(control, draft_with(handle_ops[i], "handle", alice->handle)), ERG_E_UNKNOWN, "handle");
    static const char *const model_ops[] = { "open", "load", "release" };
    for (size_t i = 0; i < ERG_COUNT(model_ops); i++)
        assert_error(hand_error(control, draft_with(model_ops[i], "model", alice->model)), ERG_E_UNKNOWN, "model");
    struct hand_lane lane = { .socket = hand_dial(socket_file(shared_daemon()->socket, 1)), .file = -1 };
    require(hand_send(lane.socket, alice->token, ERG_TOKEN_BYTES));
    assert_error(hand_lane_verdict(&lane), ERG_E_UNKNOWN, "unknown token");
    assert_int_equal(lane.file, -1);
}

/* Bob's model equals Alice's, and his rows do not show it. */
static void see_only_what_is_bobs(void)
{
    erg_client *client = daemon_connect(shared_daemon());
    assert_int_equal(status_rows(client, "open_handles"), 0);
    assert_int_equal(status_rows(client, "resident_models"), 0);
    char id[ERG_ID_SIZE];
    assert_ok(erg_load(client, spring_model(3), id));
    assert_string_not_equal(id, alice->model);
    open_spring(client, 3);
    static const char *const lists[] = { "users", "open_handles", "resident_models" };
    for (size_t i = 0; i < ERG_COUNT(lists); i++)
        assert_int_equal(status_rows(client, lists[i]), 1);
    const cJSON *status = detailed_status(client);
    require(row_with(status, "open_handles", "uid", BOB) && row_with(status, "resident_models", "handles", 1));
    assert_near(json_number(row_with(status, "users", "uid", BOB), "requests"), 0, 0);
    assert_ok(erg_unload(client, id));
}

static void what_is_one_users_another_can_neither_use_nor_list(void **state)
{
    (void)state;
    need_other_users();
    pid_t holder = start_as(ALICE, hold_things_and_then_use_them);
    await_flag(&alice->ready);
    pid_t trier = start_as(BOB, try_what_is_alices);
    assert_int_equal(wait_child(trier), 0);
    assert_contains(read_text(shared_daemon()->log), text_of("refused uid %d pid %d: unknown token", BOB, trier));
    run_as(BOB, see_only_what_is_bobs);
    const cJSON *status = detailed_status(root);
    assert_near(json_number(row_with(status, "users", "uid", ALICE), "handles"), 2, 0);
    assert_near(json_number(row_with(status, "open_handles", "uid", ALICE), "pid"), holder, 0);
    __atomic_store_n(&alice->over, 1, __ATOMIC_RELEASE);
    assert_int_equal(wait_child(holder), 0);
}

static void see_a_busy_worker(void)
{
    erg_client *client = daemon_connect(shared_daemon());
    const cJSON *worker;
    while (!(worker = cJSON_GetObjectItem(detailed_status(client), "busy_workers")->child))
        continue;
    assert_int_equal(cJSON_GetArraySize(worker), 1);
    assert_in_range(json_number(worker, "worker"), 0, status_of(client, "workers") - 1);
}

static void another_users_worker_shows_only_that_it_is_busy(void **state)
{
    (void)state;
    need_other_users();
    struct test_case loaded = case_load("ala2-pme");
    erg_handle *handle = daemon_open(shared_daemon(), loaded.model, ERG_DOUBLE);
    struct erg_request request = { loaded.frames, loaded.positions, loaded.boxes,
                                   .energies = allocate(loaded.frames, sizeof(double)) };
    pid_t watcher = start_as(BOB, see_a_busy_worker);
    int status;
    while (waitpid(watcher, &status, WNOHANG) == 0)
        assert_ok(erg_evaluate(handle, &request));
    assert_int_equal(status, 0);
    erg_close(handle);
    case_free(&loaded);
}

static void one_user_at_a_limit_leaves_the_others_theirs(void **state)
{
    (void)state;
    need_other_users();
    reconfigure(shared_daemon(), root, SETTINGS, "'user_handles': 1, 'user_clients': 3");
    erg_handle *only = open_spring(root, 3), *second;
    erg_model *model = spring_model(3);
    assert_error(erg_open(&second, root, model, ERG_MIXED), ERG_E_LIMIT, "user_handles");
    run_as(BOB, be_served);
    erg_model_free(model);
    erg_close(only);
    reconfigure(shared_daemon(), root, SETTINGS, "");
}

/* Root sends one request on each of many connections. Returns whether Bob, who comes after them all, is served before
 * most. */
static bool bob_overtakes(struct erg_draft (*heavy)(int index))
{
    enum { CONNECTIONS = 64 };
    struct pollfd greedy[CONNECTIONS];
    struct bytes requests[CONNECTIONS];
    for (int i = 0; i < CONNECTIONS; i++) {
        greedy[i] = (struct pollfd){ hand_connect(shared_daemon()), POLLIN, 0 };
        struct erg_draft request = heavy(i);
        requests[i] = hand_frame(&request);
        require(hand_send(greedy[i].fd, requests[i].data, requests[i].size - 1));
    }
    for (int i = 0; i < CONNECTIONS; i++) {
        require(hand_send(greedy[i].fd, requests[i].data + requests[i].size - 1, 1));
        free(requests[i].data);
    }
    run_as(BOB, be_served);
    int answered = poll(greedy, CONNECTIONS, 0);
    for (int i = 0; i < CONNECTIONS; i++)
        close(greedy[i].fd);
    await_status(root, "clients", 1);
    return answered <= CONNECTIONS / 2;
}

/* A busy host may hold Bob himself back, but not every time. */
static void assert_bob_overtakes(struct erg_draft (*heavy)(int index))
{
    for (int tries = 1; !bob_overtakes(heavy); tries++)
        require(tries < 5);
}

static struct erg_draft slow_to_plan(int index)
{
    enum { ATOMS = 60000 };
    erg_model *model;
    assert_ok(erg_model_create(&model, ATOMS));
    assert_ok(erg_model_set(model, ERG_CUTOFF, 1 + index));
    static double uncharged[ATOMS][3];
    assert_ok(erg_model_add(model, ERG_NONBONDED, ATOMS, NULL, uncharged[0], 0));
    struct erg_draft request = draft_open(model, ERG_MIXED, true);
    erg_model_free(model);
    return request;
}

static struct erg_draft slow_to_parse(int index)
{
    enum { NUMBERS = 200000 };
    static char list[2 * NUMBERS + 2];
    for (int i = 0; !index && i < NUMBERS; i++)
        stpcpy(list + 2 * i, i ? ",1]" : "[1]");
    struct erg_draft request = erg__draft("status");
    require(cJSON_AddRawToObject(request.head, "detail", list));
    return request;
}

static void one_users_slow_requests_let_anothers_through(void **state)
{
    (void)state;
    need_other_users();
    assert_bob_overtakes(slow_to_plan);
    assert_bob_overtakes(slow_to_parse);
}

static int *matrices_begun;

/* Each state needs 5,050 integrals of its own, so all of them would take minutes. */
static void ask_for_an_endless_matrix(void)
{
    enum { ATOMS = 100, STATES = 20000 };
    double numbers[3 * ATOMS];
    for (int k = 0; k < 3 * ATOMS; k++)
        numbers[k] = k;
    erg_model *model;
    assert_ok(erg_model_create(&model, ATOMS));
    assert_ok(erg_model_set_box(model, (const double[]){ 400, 0, 0, 0, 400, 0, 0, 0, 400 }));
    assert_ok(erg_model_add_parameter(model, "k", 1));
    const struct erg_custom force = { ERG_CUSTOM_NONBONDED, "pairs",
                                      "1/(r^6+k+a1*a2)",    .rows = ATOMS,
                                      .columns = 1,         .column_names = (const char *[]){ "a" },
                                      .values = numbers,    .method = ERG_CUTOFF_PERIODIC,
                                      .cutoff = 1,          .long_range_correction = true };
    assert_ok(erg_model_add_custom(model, &force));
    const int control = hand_connect(shared_daemon());
    const char *handle = hand_open(control, model);
    struct erg_draft request = draft_evaluate(handle, &(struct erg_request){ .frames = 1, numbers }, ATOMS);
    cJSON *states = erg__draft_list(&request, request.head, "states");
    for (int k = 0; k < STATES; k++)
        erg__draft_number(&request, erg__draft_object(&request, states, NULL), "k", k);
    hand_post(control, request);
    struct erg_draft progress = draft_with("progress", "handle", handle);
    assert_near(json_number(hand_ask(control, &progress)->head, "requests"), 1, 0);
    __atomic_add_fetch(matrices_begun, 1, __ATOMIC_RELEASE);
    pause();
}

static void many_users_endless_matrices_let_another_open_a_handle(void **state)
{
    (void)state;
    need_other_users();
    enum { USERS = 5, FIRST_USER = 60920 };
    matrices_begun = shared_memory(sizeof *matrices_begun);
    pid_t users[USERS];
    for (int k = 0; k < USERS; k++) {
        users[k] = start_as(FIRST_USER + k, ask_for_an_endless_matrix);
        while (__atomic_load_n(matrices_begun, __ATOMIC_ACQUIRE) == k && is_running(users[k]))
            sleep_ms(1);
    }
    run_as(BOB, be_served);
    for (int k = 0; k < USERS; k++) {
        kill(users[k], SIGKILL);
        assert_int_equal(wait_child(users[k]), 128 + SIGKILL);
    }
    await_status(root, "clients", 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_mode_and_group_decide_who_may_connect),
        cmocka_unit_test(neither_socket_is_ever_more_open_than_asked),
        cmocka_unit_test(a_private_daemon_is_wholly_its_owners),
        cmocka_unit_test(what_is_one_users_another_can_neither_use_nor_list),
        cmocka_unit_test(another_users_worker_shows_only_that_it_is_busy),
        cmocka_unit_test(one_user_at_a_limit_leaves_the_others_theirs),
        cmocka_unit_test(one_users_slow_requests_let_anothers_through),
        cmocka_unit_test(many_users_endless_matrices_let_another_open_a_handle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
