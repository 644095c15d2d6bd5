#include "daemon/loop.h"

#include <stdlib.h>

struct erg_watch {
    uv_poll_t poll;
    void (*ready)(void *owner);
    void *owner;
};

struct erg_alarm {
    uv_timer_t timer;
    struct erg_alarm **place;
    void (*ring)(void *owner);
    void *owner;
};

struct erg_chore {
    uv_idle_t idle;
    void (*run)(void *owner);
    void *owner;
};

int erg__uv_check(int result, const char *action)
{
    return result < 0 ? ERG_FAIL(ERG_E_SYSTEM, "cannot %s: %s", action, uv_strerror(result)) : 0;
}

static void on_poll(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    struct erg_watch *watch = poll->data;
    watch->ready(watch->owner);
}

int erg__watch_start(struct erg_watch **watch, int descriptor, int events, void (*ready)(void *owner), void *owner)
{
    erg__watch_stop(watch);
    struct erg_watch *made = malloc(sizeof *made);
    if (!made)
        return ERG_NO_MEMORY();
    *made = (struct erg_watch){ .poll.data = made, .ready = ready, .owner = owner };
    int error = erg__uv_check(uv_poll_init(uv_default_loop(), &made->poll, descriptor), "watch a descriptor");
    if (error) {
        free(made);
        return error;
    }
    uv_poll_start(&made->poll, events, on_poll);
    *watch = made;
    return 0;
}

static void free_closed(uv_handle_t *handle)
{
    free(handle->data);
}

void erg__watch_stop(struct erg_watch **watch)
{
    if (*watch)
        uv_close((uv_handle_t *)&(*watch)->poll, free_closed);
    *watch = NULL;
}

static void on_timer(uv_timer_t *timer)
{
    struct erg_alarm *alarm = timer->data;
    erg__alarm_stop(alarm->place); /* The loop frees it later. */
    alarm->ring(alarm->owner);
}

int erg__alarm_set(struct erg_alarm **alarm, int64_t delay_ms, void (*ring)(void *owner), void *owner)
{
    erg__alarm_stop(alarm);
    struct erg_alarm *made = malloc(sizeof *made);
    if (!made)
        return ERG_NO_MEMORY();
    *made = (struct erg_alarm){ .timer.data = made, .place = alarm, .ring = ring, .owner = owner };
    uv_timer_init(uv_default_loop(), &made->timer);
    uv_timer_start(&made->timer, on_timer, (uint64_t)delay_ms, 0);
    uv_unref((uv_handle_t *)&made->timer);
    *alarm = made;
    return 0;
}

void erg__alarm_stop(struct erg_alarm **alarm)
{
    if (*alarm)
        uv_close((uv_handle_t *)&(*alarm)->timer, free_closed);
    *alarm = NULL;
}

static void on_idle(uv_idle_t *idle)
{
    struct erg_chore *chore = idle->data;
    chore->run(chore->owner);
}

int erg__chore_start(struct erg_chore **chore, void (*run)(void *owner), void *owner)
{
    if (*chore)
        return 0;
    struct erg_chore *made = malloc(sizeof *made);
    if (!made)
        return ERG_NO_MEMORY();
    *made = (struct erg_chore){ .idle.data = made, .run = run, .owner = owner };
    uv_idle_init(uv_default_loop(), &made->idle);
    uv_idle_start(&made->idle, on_idle);
    *chore = made;
    return 0;
}

void erg__chore_stop(struct erg_chore **chore)
{
    if (*chore)
        uv_close((uv_handle_t *)&(*chore)->idle, free_closed);
    *chore = NULL;
}

static void on_bell(uv_async_t *bell)
{
    erg__inbox_drain(bell->data);
}

int erg__inbox_init(struct erg_inbox *inbox)
{
    *inbox = (struct erg_inbox){ .bell.data = inbox, .mutex = PTHREAD_MUTEX_INITIALIZER };
    STAILQ_INIT(&inbox->notes);
    int error = erg__uv_check(uv_async_init(uv_default_loop(), &inbox->bell, on_bell), "start the event loop");
    if (!error)
        uv_unref((uv_handle_t *)&inbox->bell);
    return error;
}

void erg__inbox_post(struct erg_inbox *inbox, struct erg_note *note, void (*run)(struct erg_note *note))
{
    note->run = run;
    pthread_mutex_lock(&inbox->mutex);
    STAILQ_INSERT_TAIL(&inbox->notes, note, link);
    pthread_mutex_unlock(&inbox->mutex);
    uv_async_send(&inbox->bell);
}

void erg__inbox_drain(struct erg_inbox *inbox)
{
    pthread_mutex_lock(&inbox->mutex);
    struct erg_note *note = STAILQ_FIRST(&inbox->notes);
    STAILQ_INIT(&inbox->notes);
    pthread_mutex_unlock(&inbox->mutex);
    while (note) {
        struct erg_note *next = STAILQ_NEXT(note, link);
        note->run(note);
        note = next;
    }
}
