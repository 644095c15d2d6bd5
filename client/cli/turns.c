#include "client/cli/turns.h"

bool turn_await(struct turns *turns, size_t job)
{
    pthread_mutex_lock(&turns->lock);
    while (turns->next != job && !turns->closed)
        pthread_cond_wait(&turns->changed, &turns->lock);
    bool open = !turns->closed;
    pthread_mutex_unlock(&turns->lock);
    return open;
}

static void change(struct turns *turns, bool close)
{
    pthread_mutex_lock(&turns->lock);
    turns->next++;
    turns->closed |= close;
    pthread_mutex_unlock(&turns->lock);
    pthread_cond_broadcast(&turns->changed);
}

void turn_pass(struct turns *turns)
{
    change(turns, false);
}

void turns_close(struct turns *turns)
{
    change(turns, true);
}
