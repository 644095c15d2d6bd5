/* erg ipi, against a mock of i-PI's server. Energies and forces are OpenMM's, and virials the oracle's. */
#include "tests/command.h"
#include "tests/support/physics.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/un.h>
#include <unistd.h>

#define BOHR 0.0529177210903 /* CODATA 2018, in nm and kJ/mol */
#define HARTREE 2625.4996394799
#define HEADER_BYTES 12

enum { POSITIONS, CELLS, INVERSES, ENERGIES, FORCES, VIRIALS, ARRAYS };

struct mock {
    const char *address, *log;
    int listener, socket;
    pid_t driver;
    size_t batch, atoms;
    bool is_shared, has_named_segments;
    double *arrays[ARRAYS];
    size_t bytes[ARRAYS];
};

/* It is bound, but does not listen yet. */
static struct mock mock_bind(bool over_tcp)
{
    struct mock mock = { .address = text_of("%s/ipi", temp_folder()), .log = temp_file("log", ""), .batch = 1 };
    struct sockaddr_un local = { .sun_family = AF_UNIX };
    struct sockaddr_in loopback = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    snprintf(local.sun_path, sizeof local.sun_path, "%s", mock.address);
    struct sockaddr *address = over_tcp ? (struct sockaddr *)&loopback : (struct sockaddr *)&local;
    socklen_t size = over_tcp ? sizeof loopback : sizeof local;
    mock.listener = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    require(bind(mock.listener, address, size) == 0 && getsockname(mock.listener, address, &size) == 0);
    if (over_tcp)
        mock.address = text_of("127.0.0.1:%d", ntohs(loopback.sin_port));
    return mock;
}

static void start_driver(struct mock *mock, const char *system, const char *option)
{
    const char *argv[] = { built_path("bin/erg"),   "ipi",    system, mock->address, "--socket",
                           shared_daemon()->socket, "--json", option, NULL };
    mock->driver = spawn_program(argv, mock->log, mock->log);
}

static void admit(struct mock *mock)
{
    require(listen(mock->listener, 1) == 0 && (mock->socket = accept4(mock->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0);
    close(mock->listener);
}

static struct mock serve(const char *system, const char *option)
{
    struct mock mock = mock_bind(false);
    start_driver(&mock, system, option);
    admit(&mock);
    return mock;
}

/* A driver that has refused the start of a message may be gone before its end. */
static void put(const struct mock *mock, const void *bytes, size_t size)
{
    send(mock->socket, bytes, size, MSG_NOSIGNAL);
}

static void put_count(const struct mock *mock, size_t count)
{
    put(mock, &(int32_t){ (int32_t)count }, sizeof(int32_t));
}

static void put_text(const struct mock *mock, const char *text)
{
    put_count(mock, strlen(text));
    put(mock, text, strlen(text));
}

static void say(const struct mock *mock, const char *word)
{
    put(mock, text_of("%-12s", word), HEADER_BYTES);
}

static void get(const struct mock *mock, void *bytes, size_t size)
{
    if (recv(mock->socket, bytes, size, MSG_WAITALL) != (ssize_t)size)
        fail_test("the driver went away: %s", read_text(mock->log));
}

static void expect_count(const struct mock *mock, size_t want)
{
    int32_t count;
    get(mock, &count, sizeof count);
    assert_int_equal(count, want);
}

static void ask(const struct mock *mock, const char *word, const char *want)
{
    char header[HEADER_BYTES + 1] = "";
    say(mock, word);
    get(mock, header, HEADER_BYTES);
    assert_string_equal(header, text_of("%-12s", want));
}

static void send_init(const struct mock *mock, const char *text)
{
    ask(mock, "STATUS", "NEEDINIT");
    say(mock, "INIT");
    put_count(mock, 0);
    put_text(mock, text);
}

static const char *segment_name(int array)
{
    return text_of("ipi_shm_%d_test_%d", getpid(), array);
}

static void begin(struct mock *mock, size_t atoms, size_t batch)
{
    const size_t each[ARRAYS] = { 3 * atoms, 9, 9, 1, 3 * atoms, 9 };
    mock->atoms = atoms;
    mock->batch = batch;
    for (int array = 0; array < ARRAYS; array++) {
        const size_t bytes = mock->bytes[array] = batch * each[array] * sizeof(double);
        mock->arrays[array] = allocate(bytes, 1);
        if (!mock->is_shared)
            continue;
        const int segment = shm_open(segment_name(array), O_RDWR | O_CREAT | O_EXCL, 0600);
        require(segment >= 0 && ftruncate(segment, (off_t)bytes) == 0);
        mock->arrays[array] = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, segment, 0);
        close(segment);
    }
    send_init(mock, batch > 1 ? text_of("  batch_size:%zu", batch) : " ");
    ask(mock, "STATUS", "READY");
}

/* The case's virtual sites must be its last atoms. A case with no box gets a cell that is too small for anything. */
static void place(struct mock *mock, size_t index, const struct test_case *input, size_t frame)
{
    const double *box = case_box(input, frame);
    for (size_t k = 0; k < 3 * mock->atoms; k++)
        mock->arrays[POSITIONS][3 * mock->atoms * index + k] = case_positions(input, frame)[k] / BOHR;
    for (size_t vector = 0; vector < 3; vector++)
        for (size_t axis = 0; axis < 3; axis++)
            mock->arrays[CELLS][9 * index + 3 * axis + vector] = box ? box[3 * vector + axis] / BOHR : axis == vector;
}

static void send_request(struct mock *mock)
{
    say(mock, "POSDATA");
    if (mock->is_shared || mock->batch > 1)
        put_count(mock, mock->atoms);
    for (int array = 0; mock->is_shared && !mock->has_named_segments && array < ARRAYS; array++)
        put_text(mock, segment_name(array));
    mock->has_named_segments = true;
    if (mock->is_shared)
        return;
    for (size_t index = 0; index < mock->batch; index++) {
        put(mock, mock->arrays[CELLS] + 9 * index, sizeof(double[9]));
        put(mock, mock->arrays[INVERSES] + 9 * index, sizeof(double[9]));
    }
    if (mock->batch == 1)
        put_count(mock, mock->atoms);
    put(mock, mock->arrays[POSITIONS], mock->bytes[POSITIONS]);
}

static void exchange(struct mock *mock)
{
    send_request(mock);
    ask(mock, "STATUS", "HAVEDATA");
    ask(mock, "GETFORCE", "FORCEREADY");
    if (!mock->is_shared) {
        get(mock, mock->arrays[ENERGIES], mock->bytes[ENERGIES]);
        expect_count(mock, mock->atoms);
        get(mock, mock->arrays[FORCES], mock->bytes[FORCES]);
        get(mock, mock->arrays[VIRIALS], mock->bytes[VIRIALS]);
    }
    for (size_t index = 0; index < mock->batch; index++)
        expect_count(mock, 0);
    for (int array = 0; mock->is_shared && array < ARRAYS; array++)
        shm_unlink(segment_name(array));
    ask(mock, "STATUS", "READY");
}

static double *scaled(const double *values, size_t count, double factor)
{
    double *copy = allocate(count, sizeof(double));
    for (size_t k = 0; k < count; k++)
        copy[k] = values[k] * factor;
    return copy;
}

static void assert_answer(const struct mock *mock, size_t index, const struct test_case *input, size_t frame)
{
    assert_near(mock->arrays[ENERGIES][index] * HARTREE, case_total(input, frame),
                case_tolerance(input, frame, ERG_MIXED));
    if (frame)
        return;
    const size_t width = 3 * mock->atoms;
    const struct result want = oracle(input, 0);
    assert_forces(scaled(mock->arrays[FORCES] + width * index, width, HARTREE / BOHR), input->forces, mock->atoms,
                  ERG_MIXED);
    assert_virial(scaled(mock->arrays[VIRIALS] + 9 * index, 9, HARTREE), want.virial, size_of_terms(&want),
                  input->atoms, ERG_MIXED);
}

static void assert_ends(const struct mock *mock, int status, const char *words)
{
    shutdown(mock->socket, SHUT_WR);
    const int ended_with = wait_child(mock->driver);
    close(mock->socket);
    assert_false(has_sanitizer_report(read_text(mock->log)));
    assert_contains(read_text(mock->log), words);
    assert_int_equal(ended_with, status);
}

/* Two requests, of frames 1, 0, 0 ... and 2, 1, 0, 0 ..., as far as the batch goes; then one of frame 0. */
static void assert_serves(const char *name, bool over_tcp, bool is_shared, size_t batch)
{
    struct test_case input = case_load(name);
    struct mock mock = mock_bind(over_tcp);
    mock.is_shared = is_shared;
    start_driver(&mock, case_file(name, "system.xml.gz"), NULL);
    admit(&mock);
    begin(&mock, input.atoms, batch);
    size_t distinct = 0;
    for (size_t request = 1; request <= 3; request++) {
        const size_t first = request % 3;
        for (size_t index = 0; index < batch; index++)
            place(&mock, index, &input, first - ERG_MIN(index, first));
        exchange(&mock);
        for (size_t index = 0; index < batch; index++)
            assert_answer(&mock, index, &input, first - ERG_MIN(index, first));
        distinct += ERG_MIN(batch, first + 1);
    }
    say(&mock, "EXIT");
    assert_ends(&mock, 0, text_of("{\"requests\":3,\"structures\":%zu,", distinct));
    case_free(&input);
}

static void a_triclinic_cell_goes_one_at_a_time(void **state)
{
    (void)state;
    assert_serves("solute-rf-triclinic", false, false, 1);
}

static void a_batch_has_a_cell_for_each_structure(void **state)
{
    (void)state;
    assert_serves("solute-rf-triclinic", true, false, 2);
}

static void a_system_with_no_box_ignores_the_cell(void **state)
{
    (void)state;
    assert_serves("ala2-vacuum", false, false, 5);
}

static void shared_memory_is_recognised(void **state)
{
    (void)state;
    assert_serves("lj-mixture-switched", false, true, 1);
    assert_serves("lj-mixture-switched", false, true, 4);
}

/* The second particle is a site half way between the others, in a well k x^2 that acts on nothing else. */
static void virtual_sites_are_left_out_and_set_is_obeyed(void **state)
{
    (void)state;
    const char *system = temp_file(
        "site.xml",
        "<System version='1'><Particles><Particle mass='1'/><Particle mass='0'><TwoParticleAverageSite p1='0' p2='2' "
        "w1='.5' w2='.5'/></Particle><Particle mass='1'/></Particles><Forces>"
        "<Force type='CustomExternalForce' version='1' energy='k*x^2'><PerParticleParameters/><GlobalParameters>"
        "<Parameter name='k' default='1'/></GlobalParameters><Particles><Particle index='1'/></Particles>"
        "</Force></Forces></System>");
    struct mock mock = serve(system, "--set=k=50");
    begin(&mock, 2, 1);
    mock.arrays[POSITIONS][0] = 0.1 / BOHR;
    mock.arrays[POSITIONS][3] = 0.3 / BOHR;
    exchange(&mock);
    assert_near(mock.arrays[ENERGIES][0] * HARTREE, 50 * 0.2 * 0.2, 1e-4);
    for (int k = 0; k < 6; k++)
        assert_near(mock.arrays[FORCES][k] * HARTREE / BOHR, k % 3 ? 0 : -50 * 0.2, 1e-3);
    assert_ends(&mock, 0, "\"requests\":1");

    mock = serve(system, NULL);
    begin(&mock, 3, 1);
    send_request(&mock);
    assert_ends(&mock, 1, "i-PI has 3 atoms and the system has 2; that is without its virtual sites");
}

/* The pair, in the second of two structures. */
static void assert_refuses_pair(double distance, double edge, const char *words)
{
    struct mock mock = serve(periodic_pair(), NULL);
    begin(&mock, 2, 2);
    mock.arrays[POSITIONS][3] = 0.3 / BOHR;
    mock.arrays[POSITIONS][9] = distance / BOHR;
    for (int k = 0; k < 9; k += 4) {
        mock.arrays[CELLS][k] = 3 / BOHR;
        mock.arrays[CELLS][9 + k] = edge / BOHR;
    }
    send_request(&mock);
    say(&mock, "GETFORCE");
    char byte;
    assert_int_equal(recv(mock.socket, &byte, 1, 0), 0); /* an end, and no reset */
    assert_ends(&mock, 1, words);
}

static void a_structure_with_no_energy_gets_no_answer(void **state)
{
    (void)state;
    assert_refuses_pair(0.001, 3, "structure 1 of i-PI's request 0 is a clash: atoms 0");
    assert_refuses_pair(NAN, 3, "not finite");
    assert_refuses_pair(0.3, 1.5, "too small for the cutoff");
}

static void a_server_that_breaks_the_protocol_is_named(void **state)
{
    (void)state;
    const char *pair = periodic_pair();
    const char *const inits[][2] = { { " lambda : 0.5 , ", "use --set" },
                                     { " batch_size:0", "from 1 to 65536" },
                                     { " batch_size:65537", "from 1 to 65536" },
                                     { text_of("%5000s", ""), "the limit is" } };
    const char *const words[][2] = { { "HELLO", "no message of i-PI's" },
                                     { "GETFORCE", "before it sent positions" },
                                     { "POSDATA", "in the middle of a message" } };
    for (size_t i = 0; i < ERG_COUNT(inits); i++) {
        struct mock mock = serve(pair, NULL);
        send_init(&mock, inits[i][0]);
        assert_ends(&mock, 1, inits[i][1]);
    }
    for (size_t i = 0; i < ERG_COUNT(words); i++) {
        struct mock mock = serve(pair, NULL);
        say(&mock, words[i][0]);
        assert_ends(&mock, 1, words[i][1]);
    }
    struct mock mock = serve(pair, NULL);
    begin(&mock, 1, 4);
    send_request(&mock);
    assert_ends(&mock, 1, "i-PI has 1 atoms and the system has 2");
    mock = serve(pair, NULL);
    say(&mock, "POSDATA");
    put_count(&mock, 2);
    put_text(&mock, segment_name(ARRAYS));
    assert_ends(&mock, 1, "cannot open i-PI's shared memory");
}

static void it_waits_for_the_server_but_not_for_ever(void **state)
{
    (void)state;
    for (int over_tcp = 0; over_tcp < 2; over_tcp++) {
        struct mock mock = mock_bind(over_tcp);
        start_driver(&mock, periodic_pair(), NULL);
        assert_failed(erg("ipi", periodic_pair(), mock.address, "--wait", "0.1"), 1, "no i-PI listens at");
        admit(&mock);
        ask(&mock, "STATUS", "NEEDINIT");
        assert_ends(&mock, 0, "\"requests\":0");
    }
    assert_failed(erg("ipi", periodic_pair(), text_of("%s/absent", temp_folder()), "--wait", "0"), 1, "No such file");
    assert_failed(erg("ipi", periodic_pair(), "localhost:http"), 2, "HOST:PORT");
    assert_failed(erg("ipi", periodic_pair(), text_of("%0200d", 0)), 2, "bytes");
}

static void constraints_must_be_owned_up_to(void **state)
{
    (void)state;
    const char *system = case_file("ala2-obc", "system.xml.gz");
    assert_failed(erg("ipi", system, text_of("%s/absent", temp_folder())), 1, "12 constraints");
    struct test_case input = case_load("ala2-obc");
    struct mock mock = serve(system, "--ignore-constraints");
    begin(&mock, input.atoms, 1);
    place(&mock, 0, &input, 0);
    exchange(&mock);
    assert_answer(&mock, 0, &input, 0);
    assert_ends(&mock, 0, "\"requests\":1");
    case_free(&input);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_triclinic_cell_goes_one_at_a_time),
        cmocka_unit_test(a_batch_has_a_cell_for_each_structure),
        cmocka_unit_test(a_system_with_no_box_ignores_the_cell),
        cmocka_unit_test(shared_memory_is_recognised),
        cmocka_unit_test(virtual_sites_are_left_out_and_set_is_obeyed),
        cmocka_unit_test(a_structure_with_no_energy_gets_no_answer),
        cmocka_unit_test(a_server_that_breaks_the_protocol_is_named),
        cmocka_unit_test(it_waits_for_the_server_but_not_for_ever),
        cmocka_unit_test(constraints_must_be_owned_up_to),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
