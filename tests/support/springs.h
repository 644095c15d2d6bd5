/* Requests of any length for the model of spring_model(SPRING_ENERGY), whose answers have a closed form. */
#ifndef ERG_TESTS_SPRINGS_H
#define ERG_TESTS_SPRINGS_H

#include "tests/support/support.h"

#define SPRING_ENERGY 7
#define LONG_BATCH 100000 /* many times what a lane holds */

/* Its energies start as zeros, which no frame's is. */
struct erg_request spring_request(size_t frames);
void assert_answered_up_to(const struct erg_request *request, size_t frames);
void assert_answered(const struct erg_request *request);
/* erg_poll() until the oldest request ends, sleeping on the descriptor in between. Returns what it last did. */
int poll_to_end(erg_handle *handle, int descriptor);

#endif
