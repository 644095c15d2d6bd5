/* What every test program shares. docs/testing.md describes the suite.
 *
 * A function here that cannot do its job fails the running test, so none returns an error. Every `const char *` that
 * they return lives until the program ends. They are for the main thread only.
 *
 * Linking this code also arms a watchdog, and gives the program a temporary folder that goes away when it ends. */
#ifndef ERG_TESTS_SUPPORT_H
#define ERG_TESTS_SUPPORT_H

#include "erg.h"
#include "protocol/base.h"

#include <cjson/cJSON.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/types.h>

#include <cmocka.h> /* needs setjmp.h and stdarg.h first */

/* Assertions (check.c). */

/* Like cmocka's fail_msg(), but the compiler and the analyzer know that it does not return. */
#define fail_test(...) fail_at(__FILE__, __LINE__, __VA_ARGS__)
#define require(condition) ((condition) ? (void)0 : fail_test("%s is false", #condition))
/* In double precision, and false for NaN; cmocka's own is neither. */
#define assert_near(got, want, tolerance) near_at(__FILE__, __LINE__, #got, got, want, tolerance)
#define assert_same_bits(got, want, doubles) same_bits_at(__FILE__, __LINE__, #got, got, want, doubles)
/* Upper and lower case are alike. */
#define assert_contains(text, words) contains_at(__FILE__, __LINE__, text, words)
/* A call of liberg returns no error; else its message is shown. */
#define assert_ok(call) ((call) >= 0 ? (void)0 : fail_test("%s: %s", #call, erg__message()))
/* A call of liberg returns `code`, with `words` in its message. */
#define assert_error(call, code, words) error_at(__FILE__, __LINE__, call, code, words)

_Noreturn void fail_at(const char *file, int line, const char *format, ...) __attribute__((format(printf, 3, 4)));
void near_at(const char *file, int line, const char *what, double got, double want, double tolerance);
void same_bits_at(const char *file, int line, const char *what, const double *got, const double *want, size_t doubles);
void contains_at(const char *file, int line, const char *text, const char *words);
void error_at(const char *file, int line, int result, int code, const char *words);

/* The program and its files (program.c). */

/* Ends the program, as a failure, `seconds` from now. It starts at $ERG_TEST_TIMEOUT, or two minutes. */
void watchdog(unsigned seconds);
void sleep_ms(int milliseconds);
/* Zeroed memory that lives until the program ends, so that a failed assertion leaks nothing. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));
void *copy_of(const void *from, size_t bytes) __attribute__((returns_nonnull));
const char *text_of(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* A new empty folder, with a path short enough to hold a socket. */
const char *temp_folder(void);
/* Lets other users into such a folder. */
void open_folder(const char *folder);
/* Writes a file of that name in a new folder, and returns its path. */
const char *temp_file(const char *name, const char *text);
/* A whole file, plain or gzipped. */
const char *read_text(const char *path);
/* "bin/erg", "examples/NAME", "config/ergd.json" or "systemd/NAME", of the build or bundle that holds this program. */
const char *built_path(const char *name);
/* $ERG_REFERENCE, or NULL if it is not set. */
const char *further_cases(void);
/* "ala2-vacuum/system.xml.gz": in tests/data, else in $ERG_REFERENCE, else NULL. */
const char *data_path(const char *name);

/* Processes (process.c). Each dies with this program. */

struct output {
    int status; /* the exit status, or 128 + the signal */
    const char *out, *err;
};

/* Runs a program to its end. A sanitizer's report fails the test. */
struct output run_program(const char *const argv[]);
/* run_erg("eval", system, frames, "--socket", shared_daemon()->socket) */
#define run_erg(...) run_program((const char *const[]){ built_path("bin/erg"), __VA_ARGS__, NULL })
/* Starts a program whose standard output and standard error go to those files, which may be the same. */
pid_t spawn_program(const char *const argv[], const char *out_path, const char *err_path);
/* Runs `body` in a forked child. It may assert: the child's status is 0 only if `body` returned. */
pid_t fork_child(void (*body)(void *argument), void *argument);
/* Skips the test unless this is root. */
void need_root(void);
/* For a child of root. Its groups are the one with the user's number, and `group`. */
void become_user(uid_t user, gid_t group);
/* Returns the exit status, or 128 + the signal. */
int wait_child(pid_t pid);
/* One that has ended is left for wait_child(). */
bool is_running(pid_t child);
/* Returns once every thread of the process has stopped. It need not be a child. */
void freeze(pid_t pid);
/* Zeroed memory that children forked later share with their parent. */
void *shared_memory(size_t bytes);
bool has_sanitizer_report(const char *text);

/* Daemons (daemon.c). Those on test_engine() run under the command in $ERG_TEST_WRAPPER, if it is set. */

/* Each may be NULL for the usual. */
struct daemon_options {
    const char *config; /* the text of its config file */
    const char *engine, *socket;
    const char *program;     /* "bin/ergd-faulty" */
    const char *environment; /* "NAME=value OTHER=value" */
};

struct daemon {
    pid_t pid;                                  /* ergd's own, for signals and /proc */
    pid_t child;                                /* what this program started: ergd, or its wrapper */
    const char *folder, *socket, *config, *log; /* paths; the log has both of its output streams */
    struct daemon_options options;
    int tie[2]; /* under a wrapper, a pipe that ends it with this program */
};

/* $ERG_TEST_ENGINE, or "cpu". */
const char *test_engine(void);
bool on_gpu(void);
/* Starts ergd with test_engine() and waits until it answers. `config` is the text of its config file, or NULL. */
struct daemon daemon_start(const char *config);
/* The same, with a chosen engine and socket. Either may be NULL for the usual. */
struct daemon daemon_start_with(const char *config, const char *engine, const char *socket);
struct daemon daemon_launch(struct daemon_options options);
/* Once it has ended, starts it again with the same socket, config file and `options`. It gets new pids and a new log.
 */
void daemon_restart(struct daemon *daemon);
bool daemon_is_running(const struct daemon *daemon);
/* Waits for it to end. Returns its exit status, or 128 + the signal. */
int daemon_wait(const struct daemon *daemon);
/* Sends SIGKILL and waits. */
void daemon_kill(const struct daemon *daemon);
/* Sends SIGTERM and waits. An exit status other than 0, or a sanitizer's report, fails the test. */
void daemon_stop(const struct daemon *daemon);
/* The program's one daemon with default settings, started on first use: a GPU daemon takes a second to start.
 * It is stopped when the program ends, and fails the program as daemon_stop() would. */
const struct daemon *shared_daemon(void);
/* The same, with that config if this is its first use. */
const struct daemon *shared_daemon_with(const char *config);
erg_client *daemon_connect(const struct daemon *daemon);
/* Connects, opens a handle and disconnects. */
erg_handle *daemon_open(const struct daemon *daemon, const erg_model *model, enum erg_precision precision);

/* Cases: a model, frames and OpenMM's answers (case.c). tests/data/README.md describes the files. */

struct test_case {
    erg_model *model;
    size_t atoms, frames;
    double *positions; /* [frames][atoms][3] */
    double *boxes;     /* [frames][9], or NULL if the frames have none */
    double *forces;    /* expected for frame 0; NULL from case_read() */
    cJSON *expected;   /* expected.json; NULL from case_read() */
};

/* case_file("ala2-vacuum", "system.xml.gz"), or NULL if there is none. */
const char *case_file(const char *name, const char *file);
/* case_load("ala2-vacuum") */
struct test_case case_load(const char *name);
/* A model and its frames, from any two files. */
struct test_case case_read(const char *system_path, const char *frames_path);
/* The case takes the model. */
struct test_case case_with_frames(erg_model *model, const char *frames_path);
/* A case's Amber topology, with the options that made its System, and its first frame. It has no `forces`. */
struct test_case case_load_amber(const char *name);
void case_free(struct test_case *loaded);
double *case_positions(const struct test_case *loaded, size_t frame);
/* NULL if the frames have no box. */
double *case_box(const struct test_case *loaded, size_t frame);
/* [count][erg_model_parameters()] from `first` on: the defaults, but for those that expected.json sets. NULL if it
 * sets none. */
double *case_parameters(const struct test_case *loaded, size_t first, size_t count);
/* A frame's part of expected.json. */
const cJSON *case_expected(const struct test_case *loaded, size_t frame);
/* A frame's expected energy, its expected energies by force class, and how far off each may be. */
double case_total(const struct test_case *loaded, size_t frame);
const cJSON *case_terms(const struct test_case *loaded, size_t frame);
double case_tolerance(const struct test_case *loaded, size_t frame, enum erg_precision precision);

/* Of two Lennard-Jones atoms with sigma 0.3 nm and epsilon 1 kJ/mol. */
double pair_energy(double distance);

/* The stated accuracy, for a frame whose terms have sizes that add up to `size`. */
double energy_tolerance(enum erg_precision precision, double size, size_t atoms);
/* The stated accuracy of a trial's change or a pose's score, without GB. */
double difference_tolerance(double difference);
/* The stated accuracy of forces, as a relative RMS. */
double force_tolerance(enum erg_precision precision);
void assert_forces(const double *got, const double *want, size_t atoms, enum erg_precision precision);

/* The caller frees it with cJSON_Delete(). */
cJSON *parse_json(const char *text);
double json_number(const cJSON *object, const char *key);
/* 0 where there is no such key. */
double json_number_or_zero(const cJSON *object, const char *key);
/* A list of exactly `count` numbers, flat or in rows. */
double *json_numbers(const cJSON *object, const char *key, size_t count);
const char *json_string(const cJSON *object, const char *key);

/* Random numbers that are the same on every machine (random.c). Any value of `*seed` will do. */

uint64_t random_bits(uint64_t *seed);
/* From 0 to count - 1. */
size_t random_below(uint64_t *seed, size_t count);
/* The numbers from 0 to count - 1, shuffled. */
size_t *random_order(uint64_t *seed, size_t count);
double random_between(uint64_t *seed, double low, double high);

#endif
