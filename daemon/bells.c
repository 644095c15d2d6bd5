#include "daemon/bells.h"

#include <sys/socket.h>

#define COOL_AFTER_NS ERG_NS_PER_MS
#define NS_FOR_A_COLD_LOOK 1000 /* A pass looks at one cold lane, and one more for each such time since the last. */

void erg__bells_init(struct erg_bells *bells, struct erg_schedule *schedule)
{
    *bells = (struct erg_bells){ .schedule = schedule };
    TAILQ_INIT(&bells->warm);
    TAILQ_INIT(&bells->cold);
}

static void put_last(struct erg_bells *bells, struct erg_source *source, bool warm)
{
    struct erg_sources *list = warm ? &bells->warm : &bells->cold;
    TAILQ_INSERT_TAIL(list, source, link);
    bells->cold_count += !warm;
    source->warm = warm;
}

static void take_out(struct erg_bells *bells, struct erg_source *source)
{
    struct erg_sources *list = source->warm ? &bells->warm : &bells->cold;
    TAILQ_REMOVE(list, source, link);
    bells->cold_count -= !source->warm;
}

static void move_last(struct erg_bells *bells, struct erg_source *source, bool warm)
{
    take_out(bells, source);
    put_last(bells, source, warm);
}

static void set_continuing(struct erg_bells *bells, struct erg_source *source, bool continuing)
{
    bells->continuing += continuing - source->continuing;
    source->continuing = continuing;
}

void erg__bells_add(struct erg_bells *bells, struct erg_source *source)
{
    source->heard_ns = bells->schedule->now_ns;
    put_last(bells, source, true);
}

void erg__bells_remove(struct erg_bells *bells, struct erg_source *source)
{
    set_continuing(bells, source, false);
    take_out(bells, source);
}

/* All that a worker takes from a lane as an index or a size passes through here. */
static bool is_sound(union erg_bell bell, const struct erg_program *program)
{
    static const unsigned OPERATIONS[] = {
        [ERG_FOR_ENERGIES] = 1 << ERG_EVALUATE,
        [ERG_FOR_TRIALS] = 1 << ERG_ROUNDS | 1 << ERG_LOCAL | 1 << ERG_LOOK,
        [ERG_FOR_SWEEPS] = 1 << ERG_ROUNDS | 1 << ERG_LOCAL,
        [ERG_FOR_MINIMA] = 1 << ERG_ROUNDS,
        [ERG_FOR_CONTACTS] = 1 << ERG_ROUNDS,
        [ERG_FOR_GROUPS] = 1 << ERG_ROUNDS,
        [ERG_FOR_POSES] = 1 << ERG_ROUNDS | 1 << ERG_LOOK,
    };
    const uint32_t use = program->plan.use,
                   flags =
                       use ? ERG_WIDE | ERG_SHEARED | (use == ERG_FOR_POSES ? ERG_WITH_FORCES : 0) : ERG_REQUEST_FLAGS;
    uint32_t most = program->layout.frames >> (use ? 0 : bell.flags & ERG_WIDE);
    if (erg__records_share_an_area(use) && bell.operation != ERG_LOOK)
        most = 1;
    if (use == ERG_FOR_POSES && bell.operation == ERG_LOOK && !program->plan.has_quick_poses)
        most = 0;
    return OPERATIONS[use] >> bell.operation & 1 && bell.slot < program->layout.slots &&
           !(bell.flags & ~(flags | ERG_RUN_ALONE | ERG_MORE_FOLLOW)) && bell.frames && bell.frames <= most;
}

/* Only looks may share an area. Then a trial need not wait for the report of the last, which lags behind its answer. */
static bool has_room(const struct erg_source *source, union erg_bell bell)
{
    const unsigned slot = bell.slot % ERG_SLOTS;
    return source->live_tasks < source->program->layout.slots && !(source->changing >> slot & 1) &&
           (bell.operation == ERG_LOOK || !source->looks[slot]);
}

/* Gives a copy, so the caller cannot change it once it is checked. Acquire: the frames were written first. */
static bool has_bell(const struct erg_bells *bells, const struct erg_source *source, union erg_bell *bell)
{
    uint32_t number = source->bells_taken + 1;
    bell->word = __atomic_load_n(&source->head->bells[number % ERG_SLOTS], __ATOMIC_ACQUIRE);
    return bell->number == number && has_room(source, *bell) && (!bells->draining || source->continuing);
}

static bool has_cancel(const struct erg_source *source, union erg_cancel *cancel)
{
    cancel->word = __atomic_load_n(&source->head->cancel, __ATOMIC_ACQUIRE);
    return cancel->word != source->cancel_seen;
}

static bool has_ended_early(const struct erg_bells *bells, const struct erg_source *source)
{
    return bells->draining && source->continuing &&
           __atomic_load_n(&source->head->none_follow, __ATOMIC_RELAXED) == source->bells_taken;
}

static void take_bell(struct erg_bells *bells, struct erg_source *source, union erg_bell bell)
{
    source->bells_taken = bell.number;
    source->broken = !is_sound(bell, source->program);
    if (source->broken)
        (void)shutdown(source->socket, SHUT_RDWR); /* Its caller learns of it, and its owner closes it. */
    else
        erg__schedule_take(bells->schedule, source, bell);
    set_continuing(bells, source, !source->broken && bell.flags & ERG_MORE_FOLLOW);
}

static void begin_cancel(struct erg_bells *bells, struct erg_source *source, union erg_cancel cancel)
{
    erg__schedule_abandon(bells->schedule, source);
    set_continuing(bells, source, false);
    source->bells_taken = cancel.through;
    source->cancel_seen = cancel.word;
    source->cancelling = true;
}

/* Release: the workers' last answers are in the lane before its caller overwrites them. */
static void confirm_cancel(struct erg_source *source)
{
    source->cancelling = false;
    __atomic_store_n(&source->head->cancelled, source->cancel_seen, __ATOMIC_RELEASE);
    erg__lane_wake(&source->head->caller_asleep, source->socket);
}

static bool listen_to(struct erg_bells *bells, struct erg_source *source)
{
    union erg_bell bell;
    union erg_cancel cancel;
    if (source->broken || (source->cancelling && source->workers))
        return false;
    if (source->cancelling)
        confirm_cancel(source);
    else if (has_cancel(source, &cancel))
        begin_cancel(bells, source, cancel);
    else if (has_ended_early(bells, source))
        set_continuing(bells, source, false);
    else if (has_bell(bells, source, &bell))
        take_bell(bells, source, bell);
    else
        return false;
    source->heard_ns = bells->schedule->now_ns;
    return true;
}

static bool listen_to_warm(struct erg_bells *bells)
{
    bool heard = false;
    /* Each new bell is in another core's cache, and this way they all come at once. */
    for (const struct erg_source *source = TAILQ_FIRST(&bells->warm); source; source = TAILQ_NEXT(source, link))
        __builtin_prefetch(source->head->bells);
    for (struct erg_source *source = TAILQ_FIRST(&bells->warm), *next; source; source = next) {
        next = TAILQ_NEXT(source, link);
        if (listen_to(bells, source))
            heard = true;
        else if (source->live_tasks || source->cancelling)
            source->heard_ns = bells->schedule->now_ns;
        else if (bells->schedule->now_ns - source->heard_ns > COOL_AFTER_NS)
            move_last(bells, source, false);
    }
    return heard;
}

bool erg__bells_listen(struct erg_bells *bells)
{
    int64_t looks = 1 + (bells->schedule->now_ns - bells->listened_ns) / NS_FOR_A_COLD_LOOK;
    bells->listened_ns = bells->schedule->now_ns;
    bool heard = listen_to_warm(bells);
    for (looks = ERG_MIN(looks, bells->cold_count); looks > 0; looks--) {
        struct erg_source *source = TAILQ_FIRST(&bells->cold);
        bool rang = listen_to(bells, source);
        move_last(bells, source, rang);
        heard |= rang;
    }
    return heard;
}

static bool any_has_news(struct erg_bells *bells, const struct erg_sources *list)
{
    for (struct erg_source *source = TAILQ_FIRST(list); source; source = TAILQ_NEXT(source, link)) {
        union erg_bell bell;
        union erg_cancel cancel;
        erg__lane_announce_sleep(&source->head->dispatcher_asleep);
        if (!source->broken &&
            (has_cancel(source, &cancel) || has_ended_early(bells, source) || has_bell(bells, source, &bell))) {
            move_last(bells, source, true);
            return true;
        }
    }
    return false;
}

/* The flags stay set after waking. Each caller clears its own, at the price of one byte that was not needed. */
bool erg__bells_may_sleep(struct erg_bells *bells)
{
    return !any_has_news(bells, &bells->warm) && !any_has_news(bells, &bells->cold);
}
