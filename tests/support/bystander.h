/* A bystander: a process that keeps evaluating on the shared daemon, and checks its bits, while a test misbehaves. */
#ifndef ERG_TESTS_BYSTANDER_H
#define ERG_TESTS_BYSTANDER_H

#include "tests/support/physics.h"

/* A random model of one frame, with the answers of an undisturbed run, which have been checked against the oracle. */
struct known {
    struct test_case input;
    struct answers want[ERG_DOUBLE + 1];
};

/* Takes the case. This is the first use of the shared daemon, which gets settings that let it come to rest soon. */
const struct known *known_of(struct test_case input);
/* Evaluates every output, and compares the bits. */
void assert_known(const struct known *known, erg_handle *handle, enum erg_precision precision);

/* Returns once it is at work on that model, whose tables the daemon holds once for all its clients. */
void bystander_start(const struct known *known, enum erg_precision precision);
/* Waits for it to make a whole request from now on. */
void bystander_await(void);
/* It must have had the right bits throughout, from the same daemon, which must then come back to the clients, handles,
 * models and descriptors that it started with. */
void bystander_finish(void);

#endif
