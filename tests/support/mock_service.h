/* A process that listens as a daemon does, as any user, and gives every request one fixed reply. */
#ifndef ERG_TESTS_MOCK_SERVICE_H
#define ERG_TESTS_MOCK_SERVICE_H

#include "tests/support/support.h"

#include <stdatomic.h>

struct mock {
    pid_t pid;
    const char *socket;
    atomic_size_t *received; /* bytes, over all connections */
};

/* `keys` is the reply's JSON between its braces, besides `protocol` and `version`. Anybody may connect. */
struct mock mock_start(const char *path, uid_t user, const char *keys);
/* Leaves its socket behind. */
void mock_kill(const struct mock *mock);

#endif
