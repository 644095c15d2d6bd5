/* The dispatcher's thread: the life of ports, and starting, pausing and parking the engine. schedule.c hands out the
 * work. The control thread leaves ports in two lists under a lock, which the dispatcher takes only when told to. */
#include "daemon/dispatcher.h"

#include "daemon/schedule.h"
#include "protocol/spin.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define UNPIN_DELAY_NS (250 * ERG_NS_PER_MS) /* Closed lanes wait for company, since unpinning stops a device. */
#define CHECK_INTERVAL_NS (500 * ERG_NS_PER_MS)
#define WAKING_EVENTS 64

struct erg_port {
    struct erg_source source;
    struct erg_dispatcher *dispatcher;
    void *owner, *scratch;
    bool pinned;
    LIST_ENTRY(erg_port) link;
    SLIST_ENTRY(erg_port) leaving;
};

LIST_HEAD(port_list, erg_port);

struct erg_dispatcher {
    struct erg_engine *engine;
    struct erg_dispatcher_options options;
    pthread_t thread;
    int epoll, doorbell;

    pthread_mutex_t lock;
    struct port_list arriving;
    SLIST_HEAD(, erg_port) leaving;
    bool stop_asked, has_mail;
    bool binding_taken[ERG_MAX_BINDINGS];

    /* The thread's own, but for the two that erg__dispatcher_state() reads. */
    alignas(ERG_CACHE_LINE) struct port_list open;
    struct port_list closed;
    bool running, stopping, parked;
    uint64_t launches;
    int64_t pause_at_ns; /* when the engine must stop for a moment, or 0 */
    struct erg_schedule schedule;
};

static int take_binding(struct erg_dispatcher *dispatcher)
{
    pthread_mutex_lock(&dispatcher->lock);
    int binding = 0;
    while (binding < ERG_MAX_BINDINGS && dispatcher->binding_taken[binding])
        binding++;
    if (binding < ERG_MAX_BINDINGS)
        dispatcher->binding_taken[binding] = true;
    pthread_mutex_unlock(&dispatcher->lock);
    return binding < ERG_MAX_BINDINGS ? binding
                                      : ERG_FAIL(ERG_E_LIMIT, "the daemon has its limit of %d lanes open", binding);
}

/* A pinned port needs the engine stopped. */
static void free_port(struct erg_port *port)
{
    struct erg_dispatcher *dispatcher = port->dispatcher;
    struct erg_engine *engine = dispatcher->engine;
    if (port->pinned)
        engine->unpin(engine, port->source.head);
    if (port->scratch)
        engine->release(engine, port->scratch, port->source.program->scratch_bytes);
    pthread_mutex_lock(&dispatcher->lock);
    dispatcher->binding_taken[port->source.binding] = false;
    pthread_mutex_unlock(&dispatcher->lock);
}

void erg__port_free(struct erg_port *port)
{
    free(port);
}

void erg__dispatcher_tally(const struct erg_dispatcher *dispatcher, uid_t user, struct erg_tally *tally)
{
    (void)user;
    *tally = (struct erg_tally){ .requests = __atomic_load_n(&dispatcher->schedule.requests, __ATOMIC_RELAXED),
                                 .frames = __atomic_load_n(&dispatcher->schedule.frames, __ATOMIC_RELAXED) };
}

static void must(const struct erg_dispatcher *dispatcher, int error)
{
    if (error)
        dispatcher->options.fault(erg__message());
}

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
        must(dispatcher, engine->start(engine));
    if (engine->longest_run_ns)
        pause_within(dispatcher, engine->longest_run_ns);
    dispatcher->running = true;
    __atomic_store_n(&dispatcher->launches, dispatcher->launches + 1, __ATOMIC_RELAXED);
}

/* No worker may be busy. */
static void stop_engine(struct erg_dispatcher *dispatcher)
{
    if (dispatcher->running && dispatcher->engine->stop)
        must(dispatcher, dispatcher->engine->stop(dispatcher->engine));
    dispatcher->running = false;
    dispatcher->pause_at_ns = 0;
}

static void free_quiet_ports(struct erg_dispatcher *dispatcher)
{
    for (struct erg_port *port = LIST_FIRST(&dispatcher->closed), *next; port; port = next) {
        next = LIST_NEXT(port, link);
        if (port->source.workers || (port->pinned && dispatcher->running))
            continue;
        void *owner = port->owner;
        LIST_REMOVE(port, link);
        free_port(port);
        dispatcher->options.port_gone(owner);
    }
}

static void close_port(struct erg_dispatcher *dispatcher, struct erg_port *port)
{
    (void)epoll_ctl(dispatcher->epoll, EPOLL_CTL_DEL, port->source.socket, NULL);
    erg__schedule_abandon(&dispatcher->schedule, &port->source);
    LIST_REMOVE(port, link);
    LIST_INSERT_HEAD(&dispatcher->closed, port, link);
    if (port->pinned && dispatcher->running)
        pause_within(dispatcher, UNPIN_DELAY_NS);
}

static void read_mail(struct erg_dispatcher *dispatcher)
{
    if (!__atomic_load_n(&dispatcher->has_mail, __ATOMIC_RELAXED))
        return;
    pthread_mutex_lock(&dispatcher->lock);
    __atomic_store_n(&dispatcher->has_mail, false, __ATOMIC_RELAXED);
    for (struct erg_port *port; (port = LIST_FIRST(&dispatcher->arriving));) {
        LIST_REMOVE(port, link);
        LIST_INSERT_HEAD(&dispatcher->open, port, link);
        erg__schedule_refresh(&dispatcher->schedule);
    }
    for (struct erg_port *port; (port = SLIST_FIRST(&dispatcher->leaving));) {
        SLIST_REMOVE_HEAD(&dispatcher->leaving, leaving);
        close_port(dispatcher, port);
    }
    dispatcher->stopping = dispatcher->stop_asked;
    while (dispatcher->stopping && !LIST_EMPTY(&dispatcher->open))
        close_port(dispatcher, LIST_FIRST(&dispatcher->open));
    pthread_mutex_unlock(&dispatcher->lock);
}

/* Returns whether it did anything. */
static bool make_pass(struct erg_dispatcher *dispatcher)
{
    struct erg_schedule *schedule = &dispatcher->schedule;
    read_mail(dispatcher);
    bool progress = erg__schedule_reap(schedule);
    for (struct erg_port *port = LIST_FIRST(&dispatcher->open); port; port = LIST_NEXT(port, link))
        progress |= erg__schedule_listen(schedule, &port->source);
    bool pausing = dispatcher->pause_at_ns && erg__now_ns() >= dispatcher->pause_at_ns;
    if (pausing && !schedule->busy_count)
        stop_engine(dispatcher);
    free_quiet_ports(dispatcher);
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

/* Returns at the next bell, or to stop. Mail and stray bytes leave it parked. */
static void park(struct erg_dispatcher *dispatcher)
{
    stop_engine(dispatcher);
    __atomic_store_n(&dispatcher->parked, true, __ATOMIC_RELAXED);
    for (;;) {
        for (struct erg_port *port = LIST_FIRST(&dispatcher->open); port; port = LIST_NEXT(port, link))
            erg__lane_announce_sleep(&port->source.head->dispatcher_asleep);
        /* A port that this pass adopts has not been told, so it must not be the last before sleep. */
        const struct erg_port *newest = LIST_FIRST(&dispatcher->open);
        if (make_pass(dispatcher) || dispatcher->stopping)
            break;
        if (newest == LIST_FIRST(&dispatcher->open))
            sleep_until_woken(dispatcher);
    }
    __atomic_store_n(&dispatcher->parked, false, __ATOMIC_RELAXED);
    for (struct erg_port *port = LIST_FIRST(&dispatcher->open); port; port = LIST_NEXT(port, link))
        __atomic_store_n(&port->source.head->dispatcher_asleep, 0, __ATOMIC_RELAXED);
}

static void *dispatch(void *argument)
{
    struct erg_dispatcher *dispatcher = argument;
    struct erg_engine *engine = dispatcher->engine;
    struct erg_spin spin = { 0 };
    park(dispatcher);
    while (!dispatcher->stopping || dispatcher->schedule.busy_count) {
        if (!make_pass(dispatcher)) {
            int64_t quiet_ns = erg__spin(&spin);
            bool has_work = erg__schedule_has_work(&dispatcher->schedule);
            if (quiet_ns < (has_work ? CHECK_INTERVAL_NS : dispatcher->options.park_after_ms * ERG_NS_PER_MS))
                continue;
            if (!has_work)
                park(dispatcher);
            else if (engine->check)
                must(dispatcher, engine->check(engine));
        }
        erg__spin_reset(&spin);
    }
    stop_engine(dispatcher);
    free_quiet_ports(dispatcher);
    return NULL;
}

/* Call it with the lock held, which it gives up. */
static void send_mail(struct erg_dispatcher *dispatcher)
{
    __atomic_store_n(&dispatcher->has_mail, true, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&dispatcher->lock);
    (void)eventfd_write(dispatcher->doorbell, 1);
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
    close(dispatcher->epoll);
    close(dispatcher->doorbell);
    free(dispatcher);
}

int erg__dispatcher_start(struct erg_dispatcher **dispatcher, struct erg_engine *engine,
                          const struct erg_dispatcher_options *options)
{
    struct erg_dispatcher *made = aligned_alloc(alignof(struct erg_dispatcher), sizeof *made);
    if (!made)
        return ERG_NO_MEMORY();
    *made = (struct erg_dispatcher){
        .engine = engine,
        .options = *options,
        .epoll = epoll_create1(EPOLL_CLOEXEC),
        .doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .parked = true,
    };
    erg__schedule_init(&made->schedule, engine);
    int error = watch(made, made->doorbell);
    if (!error) {
        errno = pthread_create(&made->thread, NULL, dispatch, made);
        error = errno ? ERG_FAIL(ERG_E_SYSTEM, "cannot start the dispatcher: %m") : 0;
    }
    if (error) {
        free_dispatcher(made);
        return error;
    }
    pthread_setname_np(made->thread, "erg-dispatcher");
    *dispatcher = made;
    return 0;
}

void erg__dispatcher_stop(struct erg_dispatcher *dispatcher)
{
    pthread_mutex_lock(&dispatcher->lock);
    dispatcher->stop_asked = true;
    send_mail(dispatcher);
    pthread_join(dispatcher->thread, NULL);
    free_dispatcher(dispatcher);
}

struct erg_dispatcher_state erg__dispatcher_state(const struct erg_dispatcher *dispatcher)
{
    return (struct erg_dispatcher_state){
        .parked = __atomic_load_n(&dispatcher->parked, __ATOMIC_RELAXED),
        .launches = __atomic_load_n(&dispatcher->launches, __ATOMIC_RELAXED),
    };
}

/* Pinning is the last step that can fail, since only the dispatcher can undo it. */
static int bind_port(struct erg_port *port, struct erg_engine *engine)
{
    const struct erg_program *program = port->source.program;
    int error = engine->allocate(engine, &port->scratch, program->scratch_bytes);
    void *lane = port->source.head;
    if (!error && engine->pin) {
        error = engine->pin(engine, &lane, port->source.head, program->layout.bytes);
        port->pinned = !error;
    }
    if (error)
        return error;
    struct erg_binding binding = { program->tables, lane, port->scratch, program->layout, program->plan };
    must(port->dispatcher, engine->upload(engine, &engine->bindings[port->source.binding], &binding, sizeof binding));
    return 0;
}

int erg__port_open(struct erg_port **port, struct erg_dispatcher *dispatcher, const struct erg_program *program,
                   void *lane, int socket, const struct erg_label *label, void *owner)
{
    (void)label;
    struct erg_port *made = malloc(sizeof *made);
    int binding = made ? take_binding(dispatcher) : ERG_NO_MEMORY();
    if (binding < 0) {
        free(made);
        return binding;
    }
    *made = (struct erg_port){
        .source = { .program = program, .head = lane, .socket = socket, .binding = (uint16_t)binding },
        .dispatcher = dispatcher,
        .owner = owner,
    };
    int error = watch(dispatcher, socket);
    if (!error)
        error = bind_port(made, dispatcher->engine);
    if (error) {
        (void)epoll_ctl(dispatcher->epoll, EPOLL_CTL_DEL, socket, NULL);
        free_port(made);
        free(made);
        return error;
    }
    *port = made;
    pthread_mutex_lock(&dispatcher->lock);
    LIST_INSERT_HEAD(&dispatcher->arriving, made, link);
    send_mail(dispatcher);
    return 0;
}

void erg__port_close(struct erg_port *port)
{
    struct erg_dispatcher *dispatcher = port->dispatcher;
    pthread_mutex_lock(&dispatcher->lock);
    SLIST_INSERT_HEAD(&dispatcher->leaving, port, leaving);
    send_mail(dispatcher);
}
