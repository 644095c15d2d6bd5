/* The dispatcher and the CPU engine inside a fuzzer, with a fence round every lane, table and scratch space. */
#ifndef ERG_FUZZ_RIG_H
#define ERG_FUZZ_RIG_H

#include "daemon/dispatcher.h"
#include "protocol/caller.h"
#include "protocol/lane.h"
#include "tests/fuzz/fuzz.h"

#include <semaphore.h>

#define SAMPLES 15

#define insist(condition)                                                                                              \
    ((condition) ? (void)0                                                                                             \
                 : (fprintf(stderr, "ERROR: %s:%d: %s is false; the last message is: %s\n", __FILE__, __LINE__,        \
                            #condition, erg_message()),                                                                \
                    abort()))

/* A fuzzer's input, read as a list of choices. Past its end they are all 0. */
struct choices {
    const uint8_t *data;
    size_t size;
};

void choose_bytes(struct choices *choices, void *to, size_t bytes);
/* From 0 to count - 1. */
size_t choose(struct choices *choices, size_t count);
/* Most often one at which some rule or some arithmetic changes. */
double choose_number(struct choices *choices);

/* Tries to add a custom force of any kind, and returns the error (custom.c). */
int add_chosen_custom(erg_model *model, struct choices *choices);

/* A small model from tests/data, and its first frame. Between them they have every table and method. */
struct sample {
    erg_model *model;
    double *positions, box[9];
};

const struct sample *sample_at(size_t index);

/* Started on first use. It searches for the neighbours of models that the daemon would tile, to keep them small. */
struct erg_engine *rig_engine(void);
/* Waits until the dispatcher has nothing to do, or until the deadline. */
void rig_await_rest(int64_t deadline);

struct rig_lane {
    const struct erg_program *program;
    struct erg_lane_head *head;
    struct erg_port *port;
    int caller_socket, port_socket;
    sem_t gone;
    struct erg_caller *caller; /* NULL without a model */
};

/* With the program's model it has a caller too; with NULL it is rung by hand. */
void rig_open(struct rig_lane *lane, const struct erg_program *program, const erg_model *model,
              enum erg_precision precision);
int rig_evaluate(const struct rig_lane *lane, const struct erg_request *request);
void rig_close(struct rig_lane *lane);

/* The fuzzers' build of the CPU engine calls these in place of mmap() and munmap(). */
void *fenced_mmap(void *address, size_t bytes, int protection, int flags, int file, off_t offset);
int fenced_munmap(void *memory, size_t bytes);

#endif
