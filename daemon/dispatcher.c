/* The dispatcher's thread: its passes, and starting, pausing and parking the engine. The control thread leaves it mail
 * under a lock, which it takes only when told to. */
#include "daemon/dispatcher.h"

#include "daemon/bells.h"
#include "daemon/sentry.h"
#include "protocol/spin.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#define UNPIN_DELAY_NS (250 * ERG_NS_PER_MS) /* Closed lanes wait for company, since unpinning stops a device. */
#define UNPIN_FOR_NS ERG_NS_PER_MS           /* at a stretch, and with any left over ... */
#define UNPIN_AGAIN_NS (20 * ERG_NS_PER_MS)  /* ... again after this */
#define LEAST_PATIENCE_NS ERG_NS_PER_MS
#define WAKING_EVENTS 64

TAILQ_HEAD(port_list, erg_port);

struct erg_dispatcher {
    struct erg_engine *engine;
    void (*port_gone)(void *owner);
    pthread_t thread;
    int epoll, doorbell;
    int park_after_ms; /* read and written atomically */

    pthread_mutex_t lock;
    struct port_list arriving;
    SLIST_HEAD(, erg_port) leaving;
    bool stop_asked, drain_asked, has_mail;

    /* The thread's own, but for those that erg__dispatcher_state() reads. */
    alignas(ERG_CACHE_LINE) struct port_list open;
    struct port_list closed;
    bool running, stopping, parked, drained;
    uint64_t launches;
    int64_t pause_at_ns; /* when the engine must stop for a moment, or 0 */
    int64_t patience_ns; /* for it to empty by then */
    struct erg_bells bells;
    struct erg_sentry sentry;
    struct erg_ports ports;
    struct erg_schedule schedule;
};

static void pause_within(struct erg_dispatcher *dispatcher, int64_t delay_ns)
{
    int64_t at = erg__now_ns() + delay_ns;
    if (!dispatcher->pause_at_ns || at < dispatcher->pause_at_ns)
        dispatcher->pause_at_ns = at;
}

static void start_engine(struct erg_dispatcher *dispatcher)
{
    struct erg_engine *engine = dispatcher->engine;
    if (engine->start)
        erg__sentry_require(&dispatcher->sentry, engine->start(engine));
    if (engine->longest_run_ns)
        pause_within(dispatcher, engine->longest_run_ns);
    if (engine->unpin && !TAILQ_EMPTY(&dispatcher->closed))
        pause_within(dispatcher, UNPIN_AGAIN_NS);
    dispatcher->running = true;
    dispatcher->schedule.now_ns = erg__now_ns(); /* Nobody is charged for a pause. */
    erg__count(&dispatcher->launches, 1);
}

/* No worker may be busy. */
static void stop_engine(struct erg_dispatcher *dispatcher)
{
    if (dispatcher->running && dispatcher->engine->stop)
        erg__sentry_require(&dispatcher->sentry, dispatcher->engine->stop(dispatcher->engine));
    dispatcher->running = false;
    dispatcher->pause_at_ns = 0;
    dispatcher->patience_ns = LEAST_PATIENCE_NS;
}

static void free_quiet_ports(struct erg_dispatcher *dispatcher)
{
    if (TAILQ_EMPTY(&dispatcher->closed) || (dispatcher->running && dispatcher->engine->unpin))
        return;
    const int64_t until_ns = erg__now_ns() + UNPIN_FOR_NS;
    for (struct erg_port *port = TAILQ_FIRST(&dispatcher->closed), *next; port && erg__now_ns() < until_ns;
         port = next) {
        next = TAILQ_NEXT(port, link);
        if (port->source.workers)
            continue;
        TAILQ_REMOVE(&dispatcher->closed, port, link);
        erg__ports_unbind(&dispatcher->ports, port);
        dispatcher->port_gone(port->owner);
    }
}

static void close_port(struct erg_dispatcher *dispatcher, struct erg_port *port)
{
    erg__bells_remove(&dispatcher->bells, &port->source);
    erg__schedule_abandon(&dispatcher->schedule, &port->source);
    TAILQ_REMOVE(&dispatcher->open, port, link);
    TAILQ_INSERT_TAIL(&dispatcher->closed, port, link);
    if (port->pinned && dispatcher->running)
        pause_within(dispatcher, UNPIN_DELAY_NS);
}

static void read_mail(struct erg_dispatcher *dispatcher)
{
    /* A lock that is held is left for the next pass, or this thread would sleep on it. */
    if (!__atomic_load_n(&dispatcher->has_mail, __ATOMIC_RELAXED) || pthread_mutex_trylock(&dispatcher->lock))
        return;
    __atomic_store_n(&dispatcher->has_mail, false, __ATOMIC_RELAXED);
    for (struct erg_port *port; (port = TAILQ_FIRST(&dispatcher->arriving));) {
        TAILQ_REMOVE(&dispatcher->arriving, port, link);
        TAILQ_INSERT_TAIL(&dispatcher->open, port, link);
        erg__bells_add(&dispatcher->bells, &port->source);
        erg__schedule_refresh(&dispatcher->schedule);
        if (dispatcher->engine->relaunches && dispatcher->running)
            pause_within(dispatcher, 0);
    }
    for (struct erg_port *port; (port = SLIST_FIRST(&dispatcher->leaving));) {
        SLIST_REMOVE_HEAD(&dispatcher->leaving, leaving);
        close_port(dispatcher, port);
    }
    dispatcher->bells.draining = dispatcher->drain_asked;
    dispatcher->stopping = dispatcher->stop_asked;
    while (dispatcher->stopping && !TAILQ_EMPTY(&dispatcher->open))
        close_port(dispatcher, TAILQ_FIRST(&dispatcher->open));
    pthread_mutex_unlock(&dispatcher->lock);
}

static void note_if_drained(struct erg_dispatcher *dispatcher)
{
    if (dispatcher->bells.draining && !dispatcher->bells.continuing && !erg__schedule_has_work(&dispatcher->schedule))
        __atomic_store_n(&dispatcher->drained, true, __ATOMIC_RELAXED);
}

/* Returns whether work must be held back so that the engine empties. One slow unit should not hold everyone up for
 * the sake of closed lanes, so that pause is put off, and is more patient the next time. */
static bool pause_if_due(struct erg_dispatcher *dispatcher)
{
    int64_t late_ns = dispatcher->schedule.now_ns - dispatcher->pause_at_ns;
    if (!dispatcher->pause_at_ns || late_ns < 0)
        return false;
    if (!dispatcher->schedule.busy_count) {
        stop_engine(dispatcher);
    } else if (late_ns > dispatcher->patience_ns && !dispatcher->engine->longest_run_ns &&
               !dispatcher->engine->relaunches) {
        dispatcher->pause_at_ns += late_ns + UNPIN_DELAY_NS;
        dispatcher->patience_ns *= 2;
    }
    return true;
}

/* Returns whether it did anything. */
static bool make_pass(struct erg_dispatcher *dispatcher)
{
    struct erg_schedule *schedule = &dispatcher->schedule;
    erg__count(&dispatcher->sentry.passes, 1);
    read_mail(dispatcher);
    bool progress = erg__schedule_reap(schedule);
    progress |= erg__bells_listen(&dispatcher->bells);
    bool pausing = pause_if_due(dispatcher);
    free_quiet_ports(dispatcher);
    note_if_drained(dispatcher);
    if (pausing)
        return progress;
    if (!dispatcher->running && (progress || erg__schedule_has_work(schedule)))
        start_engine(dispatcher);
    return erg__schedule_assign(schedule) || progress;
}

static void sleep_until_woken(const struct erg_dispatcher *dispatcher)
{
    struct epoll_event events[WAKING_EVENTS];
    int count = epoll_wait(dispatcher->epoll, events, WAKING_EVENTS, -1);
    for (int k = 0; k < count; k++) {
        int descriptor = events[k].data.fd;
        if (descriptor == dispatcher->doorbell)
            (void)eventfd_read(descriptor, &(eventfd_t){ 0 });
        else if (!erg__lane_drain(descriptor))
            (void)epoll_ctl(dispatcher->epoll, EPOLL_CTL_DEL, descriptor, NULL);
    }
}

static void set_parked(struct erg_dispatcher *dispatcher, bool parked)
{
    __atomic_store_n(&dispatcher->parked, parked, __ATOMIC_RELAXED);
    erg__sentry_set_watching(&dispatcher->sentry, !parked);
}

/* Returns at the next bell, or to stop. Mail and stray bytes leave it parked. */
static void park(struct erg_dispatcher *dispatcher)
{
    stop_engine(dispatcher);
    malloc_trim(0); /* free() gives back only the top of the heap. */
    set_parked(dispatcher, true);
    for (;;) {
        read_mail(dispatcher);
        free_quiet_ports(dispatcher);
        note_if_drained(dispatcher);
        if (dispatcher->stopping || !erg__bells_may_sleep(&dispatcher->bells))
            break;
        if (TAILQ_EMPTY(&dispatcher->closed))
            sleep_until_woken(dispatcher);
    }
    set_parked(dispatcher, false);
}

static void *dispatch(void *argument)
{
    struct erg_dispatcher *dispatcher = argument;
    struct erg_spin spin = { 0 };
    park(dispatcher);
    while (!dispatcher->stopping || dispatcher->schedule.busy_count) {
        if (!make_pass(dispatcher)) {
            int64_t park_after_ns = __atomic_load_n(&dispatcher->park_after_ms, __ATOMIC_RELAXED) * ERG_NS_PER_MS;
            if (erg__spin(&spin) < park_after_ns || erg__schedule_has_work(&dispatcher->schedule))
                continue;
            park(dispatcher);
        }
        erg__spin_reset(&spin);
    }
    stop_engine(dispatcher);
    while (!TAILQ_EMPTY(&dispatcher->closed))
        free_quiet_ports(dispatcher);
    return NULL;
}

/* Call it with the lock held, which it gives up before the doorbell wakes the thread. */
static void send_mail(struct erg_dispatcher *dispatcher)
{
    __atomic_store_n(&dispatcher->has_mail, true, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&dispatcher->lock);
    (void)eventfd_write(dispatcher->doorbell, 1);
}

static void ask(struct erg_dispatcher *dispatcher, bool *request)
{
    pthread_mutex_lock(&dispatcher->lock);
    *request = true;
    send_mail(dispatcher);
}

static int watch(const struct erg_dispatcher *dispatcher, int descriptor)
{
    struct epoll_event event = { .events = EPOLLIN, .data.fd = descriptor };
    if (epoll_ctl(dispatcher->epoll, EPOLL_CTL_ADD, descriptor, &event))
        return ERG_FAIL(ERG_E_SYSTEM, "the dispatcher cannot watch a descriptor: %m");
    return 0;
}

static void free_dispatcher(struct erg_dispatcher *dispatcher)
{
    erg__ports_fini(&dispatcher->ports);
    close(dispatcher->epoll);
    close(dispatcher->doorbell);
    munmap(dispatcher, sizeof *dispatcher);
}

static int start_threads(struct erg_dispatcher *dispatcher)
{
    int error;
    if ((error = watch(dispatcher, dispatcher->doorbell)) || (error = erg__sentry_start(&dispatcher->sentry)))
        return error;
    if ((errno = pthread_create(&dispatcher->thread, NULL, dispatch, dispatcher))) {
        error = ERG_FAIL(ERG_E_SYSTEM, "cannot start the dispatcher: %m");
        erg__sentry_stop(&dispatcher->sentry);
        return error;
    }
    pthread_setname_np(dispatcher->thread, "erg-dispatcher");
    return 0;
}

int erg__dispatcher_start(struct erg_dispatcher **dispatcher, struct erg_engine *engine,
                          const struct erg_dispatcher_options *options)
{
    /* Mapped, so that it is zero and its large tables cost nothing until they are used. */
    struct erg_dispatcher *made = mmap(NULL, sizeof *made, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (made == MAP_FAILED)
        return ERG_NO_MEMORY();
    made->engine = engine;
    made->port_gone = options->port_gone;
    made->epoll = epoll_create1(EPOLL_CLOEXEC);
    made->doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    made->parked = true;
    TAILQ_INIT(&made->arriving);
    TAILQ_INIT(&made->open);
    TAILQ_INIT(&made->closed);
    made->sentry = (struct erg_sentry){ .ports = &made->ports, .fault = options->fault };
    pthread_mutex_init(&made->lock, NULL);
    erg__dispatcher_set_delays(made, options->park_after_ms, options->hang_after_ms);
    erg__ports_init(&made->ports, engine, options->suspects_file);
    erg__schedule_init(&made->schedule, engine);
    erg__bells_init(&made->bells, &made->schedule);
    int error = start_threads(made);
    if (error)
        free_dispatcher(made);
    else
        *dispatcher = made;
    return error;
}

void erg__dispatcher_set_delays(struct erg_dispatcher *dispatcher, int park_after_ms, int hang_after_ms)
{
    __atomic_store_n(&dispatcher->park_after_ms, park_after_ms, __ATOMIC_RELAXED);
    __atomic_store_n(&dispatcher->sentry.hang_after_ms, hang_after_ms, __ATOMIC_RELAXED);
}

void erg__dispatcher_drain(struct erg_dispatcher *dispatcher)
{
    ask(dispatcher, &dispatcher->drain_asked);
}

void erg__dispatcher_stop(struct erg_dispatcher *dispatcher)
{
    ask(dispatcher, &dispatcher->stop_asked);
    pthread_join(dispatcher->thread, NULL);
    erg__sentry_stop(&dispatcher->sentry);
    free_dispatcher(dispatcher);
}

void erg__dispatcher_check(struct erg_dispatcher *dispatcher)
{
    erg__sentry_require(&dispatcher->sentry, dispatcher->engine->check(dispatcher->engine));
}

struct erg_dispatcher_state erg__dispatcher_state(const struct erg_dispatcher *dispatcher)
{
    return (struct erg_dispatcher_state){
        .parked = __atomic_load_n(&dispatcher->parked, __ATOMIC_RELAXED),
        .drained = __atomic_load_n(&dispatcher->drained, __ATOMIC_RELAXED),
        .launches = __atomic_load_n(&dispatcher->launches, __ATOMIC_RELAXED),
        .pulse = __atomic_load_n(&dispatcher->sentry.pulse, __ATOMIC_RELAXED),
    };
}

void erg__dispatcher_tally(const struct erg_dispatcher *dispatcher, uid_t user, struct erg_tally *tally)
{
    erg__ports_tally(&dispatcher->ports, user, tally);
}

size_t erg__dispatcher_flights(struct erg_dispatcher *dispatcher, struct erg_flight flights[ERG_MAX_WORKERS])
{
    pthread_mutex_lock(&dispatcher->ports.lock);
    size_t count = erg__flights_read(&dispatcher->ports, flights);
    pthread_mutex_unlock(&dispatcher->ports.lock);
    return count;
}

int erg__port_open(struct erg_port **port, struct erg_dispatcher *dispatcher, const struct erg_program *program,
                   void *lane, int socket, const struct erg_label *label, void *owner)
{
    struct erg_port *made = malloc(sizeof *made);
    if (!made)
        return ERG_NO_MEMORY();
    *made = (struct erg_port){
        .source = { .program = program, .head = lane, .socket = socket },
        .label = *label,
        .dispatcher = dispatcher,
        .owner = owner,
    };
    int error;
    if ((error = watch(dispatcher, socket)) || (error = erg__ports_bind(&dispatcher->ports, made))) {
        erg__dispatcher_check(dispatcher);
        (void)epoll_ctl(dispatcher->epoll, EPOLL_CTL_DEL, socket, NULL);
        erg__port_free(made);
        return error;
    }
    *port = made;
    pthread_mutex_lock(&dispatcher->lock);
    TAILQ_INSERT_TAIL(&dispatcher->arriving, made, link);
    send_mail(dispatcher);
    return 0;
}

void erg__port_close(struct erg_port *port)
{
    struct erg_dispatcher *dispatcher = port->dispatcher;
    (void)epoll_ctl(dispatcher->epoll, EPOLL_CTL_DEL, port->source.socket, NULL);
    pthread_mutex_lock(&dispatcher->lock);
    SLIST_INSERT_HEAD(&dispatcher->leaving, port, leaving);
    send_mail(dispatcher);
}
