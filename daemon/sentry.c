#include "daemon/sentry.h"

#include "daemon/log.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define TICK_MS 20

/* Ticks are counted, not time, so that a daemon that was suspended does not wake to a hang. */
struct watch {
    uint64_t mark;
    int still_ticks;
};

static bool share_a_slot(const struct erg_flight *flights, size_t count)
{
    for (size_t k = 1; k < count; k++)
        if (flights[k].order.binding != flights[0].order.binding || flights[k].order.slot != flights[0].order.slot)
            return false;
    return true;
}

/* Logs the flight recorder and names the requests at fault to their callers: those of the stuck workers, or with NULL
 * all that were running. The lock is never given back, so a second thread's fault waits here for the end. */
static void end_in_fault(struct erg_sentry *sentry, const char *cause, const bool *stuck)
{
    struct erg_ports *ports = sentry->ports;
    static struct erg_flight flights[ERG_MAX_WORKERS];
    uid_t users[ERG_MAX_WORKERS];
    pthread_mutex_lock(&ports->lock);
    size_t count = erg__flights_read(ports, flights), named = 0;
    const uint32_t alone = share_a_slot(flights, count) ? ERG_NAMED_ALONE : 0;
    erg__log(LOG_ERR, "flight recorder: %zu of %d workers had an order", count, ports->engine->mailbox_count);
    for (const struct erg_flight *flight = flights; flight < flights + count; flight++) {
        const struct erg_label *label = &flight->label;
        erg__log(LOG_ERR, "worker %d%s: uid %u, pid %d, handle %s, model %s of %u atoms: %s", flight->worker,
                 stuck && stuck[flight->worker] ? " (stuck)" : "", label->user, label->process, label->handle,
                 label->model, flight->atoms, flight->doing);
        if (stuck && !stuck[flight->worker])
            continue;
        struct erg_lane_head *head = ports->by_binding[flight->order.binding]->source.head;
        __atomic_fetch_or(&head->named, 1U << flight->order.slot | alone, __ATOMIC_RELEASE);
        users[named++] = label->user;
    }
    erg__suspects_leave(&ports->suspects, users, named);
    sentry->fault(cause);
}

void erg__sentry_require(struct erg_sentry *sentry, int error)
{
    if (error)
        end_in_fault(sentry, erg__message(), NULL);
}

/* Returns for how many milliseconds the mark has stood still. */
static int observe(struct watch *watch, bool busy, uint64_t mark)
{
    watch->still_ticks = busy && mark == watch->mark ? watch->still_ticks + 1 : 0;
    watch->mark = mark;
    return watch->still_ticks * TICK_MS;
}

/* `watches` has one for each mailbox, and a last one for the dispatcher. */
static void look(struct erg_sentry *sentry, struct watch *watches)
{
    struct erg_engine *engine = sentry->ports->engine;
    erg__sentry_require(sentry, engine->check(engine));
    const int hang_after_ms = __atomic_load_n(&sentry->hang_after_ms, __ATOMIC_RELAXED);
    bool stuck[ERG_MAX_WORKERS] = { false }, hung = false, any_busy = false;
    uint64_t pulse = __atomic_load_n(&sentry->passes, __ATOMIC_RELAXED);
    for (int worker = 0; worker < engine->mailbox_count; worker++) {
        uint64_t mark;
        bool busy = erg__flight_is_busy(&engine->mailboxes[worker], &mark);
        stuck[worker] = observe(&watches[worker], busy, mark) >= hang_after_ms;
        hung |= stuck[worker];
        any_busy |= busy;
        pulse += mark;
    }
    __atomic_store_n(&sentry->pulse, pulse, __ATOMIC_RELAXED);
    if (observe(&watches[engine->mailbox_count], !any_busy, pulse) >= hang_after_ms || hung) {
        erg__set_message("%s has made no progress for %d ms", hung ? "a worker" : "the dispatcher", hang_after_ms);
        end_in_fault(sentry, erg__message(), stuck);
    }
}

/* Call it with the lock held. False if it is time to stop. */
static bool await_tick(struct erg_sentry *sentry)
{
    while (!sentry->watching && !sentry->stopping)
        pthread_cond_wait(&sentry->changed, &sentry->lock);
    const int64_t second = 1000 * ERG_NS_PER_MS, at_ns = erg__now_ns() + TICK_MS * ERG_NS_PER_MS;
    const struct timespec at = { at_ns / second, at_ns % second };
    while (!sentry->stopping && pthread_cond_clockwait(&sentry->changed, &sentry->lock, CLOCK_MONOTONIC, &at) == 0)
        continue;
    return !sentry->stopping;
}

static void *keep_watch(void *argument)
{
    struct erg_sentry *sentry = argument;
    struct watch watches[ERG_MAX_WORKERS + 1] = { 0 };
    pthread_mutex_lock(&sentry->lock);
    while (await_tick(sentry)) {
        pthread_mutex_unlock(&sentry->lock);
        look(sentry, watches);
        pthread_mutex_lock(&sentry->lock);
    }
    pthread_mutex_unlock(&sentry->lock);
    return NULL;
}

int erg__sentry_start(struct erg_sentry *sentry)
{
    pthread_mutex_init(&sentry->lock, NULL);
    pthread_cond_init(&sentry->changed, NULL);
    if ((errno = pthread_create(&sentry->thread, NULL, keep_watch, sentry)))
        return ERG_FAIL(ERG_E_SYSTEM, "cannot start the sentry: %m");
    pthread_setname_np(sentry->thread, "erg-sentry");
    return 0;
}

static void set_flag(struct erg_sentry *sentry, bool *flag, bool value)
{
    pthread_mutex_lock(&sentry->lock);
    *flag = value;
    pthread_mutex_unlock(&sentry->lock);
    if (value)
        pthread_cond_signal(&sentry->changed);
}

void erg__sentry_set_watching(struct erg_sentry *sentry, bool watching)
{
    set_flag(sentry, &sentry->watching, watching);
}

void erg__sentry_stop(struct erg_sentry *sentry)
{
    set_flag(sentry, &sentry->stopping, true);
    pthread_join(sentry->thread, NULL);
}
