/* A stage that numbered jobs pass through one at a time, in order, whichever threads have them. */
#ifndef ERG_CLI_TURNS_H
#define ERG_CLI_TURNS_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

struct turns {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t next;
    bool closed;
};

#define TURNS_INIT ((struct turns){ .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER })

/* Returns false if the stage was closed before this job's turn. */
bool turn_await(struct turns *turns, size_t job);
void turn_pass(struct turns *turns);
/* Lets no further job in. */
void turns_close(struct turns *turns);

#endif
