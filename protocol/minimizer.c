#include "protocol/minimizer.h"

#include "protocol/minimum_frame.h"

#include <math.h>
#include <stdlib.h>

#define DEFAULT_TOLERANCE 10
/* A bell gets as many rounds as take about this long, so that a stop is heard. */
#define BELL_NS (100 * ERG_NS_PER_MS)
#define FIRST_ROUNDS 4
#define MOST_ROUNDS 4096
/* A fault deep in a run comes back each time, yet the bell that is sent again is only stale and is never blamed. */
#define MOST_VAIN_STARTS 20
#define NO_NUMBER UINT32_MAX /* A record that expects it is stale, and so fills a gap at no cost. */

/* One record of a slot. */
struct seat {
    bool taken;
    size_t frame;
    double first_squares, share_done, most_steps_made;
    uint32_t vain_starts; /* since it last got further than before */
};

struct slot {
    bool rung;
    uint8_t flags; /* that all its frames need */
    uint16_t records, taken;
    uint32_t rounds;
    int64_t rung_ns;
    struct seat seats[ERG_MOST_RECORDS];
};

struct erg_minimizer {
    struct erg_driver driver;
    struct erg_minimum_codec codec;
    struct erg_lane_layout layout;
    char *records;   /* [slots][layout.frames], as in the lane. Each keeps the start of its frame. */
    double *answers; /* the same */
    uint32_t number, rounds;

    struct erg_minimization call;
    size_t next_frame;
    double frames_done;
    bool more_promised, given_up;
    uint8_t queue[ERG_SLOTS]; /* the slots in flight, from the oldest */
    uint32_t oldest, in_flight;
    struct slot slots[ERG_SLOTS];
};

static size_t answer_words(const struct erg_minimizer *self)
{
    return self->layout.answer_bytes / sizeof(double);
}

static struct erg_minimum_record *record_at(const struct erg_minimizer *self, const struct slot *slot, size_t seat)
{
    const size_t index = (size_t)(slot - self->slots) * self->layout.frames + seat;
    return (struct erg_minimum_record *)(self->records + index * self->layout.frame_bytes);
}

static double *answer_at(const struct erg_minimizer *self, const struct slot *slot, size_t seat)
{
    return self->answers + ((size_t)(slot - self->slots) * self->layout.frames + seat) * answer_words(self);
}

static void note_progress(struct erg_minimizer *self, struct seat *seat, double share)
{
    self->frames_done += fmax(share - seat->share_done, 0);
    seat->share_done = fmax(share, seat->share_done);
}

/* Forces fall about evenly in their logarithm. */
static double share_reached(const struct erg_minimum_rules *rules, struct seat *seat, const double *answer)
{
    if (!seat->first_squares && answer[ERG_MINIMUM_STATUS] == ERG_OK)
        seat->first_squares = answer[ERG_MINIMUM_SQUARES];
    const double by_forces =
        log(seat->first_squares / answer[ERG_MINIMUM_SQUARES]) / log(seat->first_squares / rules->enough);
    return fmin(fmax(by_forces, answer[ERG_MINIMUM_STEPS] / (double)rules->most_steps), 1);
}

static bool is_stopping(const struct erg_minimizer *self)
{
    return self->driver.stop_asked || self->given_up;
}

static void take_answer(struct erg_minimizer *self, struct slot *slot, size_t index)
{
    struct seat *seat = &slot->seats[index];
    struct erg_minimum_record *record = record_at(self, slot, index);
    const double *answer = answer_at(self, slot, index);
    const bool stale = answer[ERG_MINIMUM_STATE] == ERG_STALE;
    record->head.expects = stale ? 0 : record->head.becomes;
    if (stale) {
        self->given_up |= ++seat->vain_starts == MOST_VAIN_STARTS;
    } else if (answer[ERG_MINIMUM_STEPS] > seat->most_steps_made) {
        seat->most_steps_made = answer[ERG_MINIMUM_STEPS];
        seat->vain_starts = 0;
    }
    if (answer[ERG_MINIMUM_STATE] != ERG_ENDED && !is_stopping(self)) {
        note_progress(self, seat, stale ? 0 : share_reached(&record->rules, seat, answer));
        return;
    }
    if (!stale)
        erg__minimum_read(&self->codec, &self->call, seat->frame, record, answer);
    note_progress(self, seat, 1);
    seat->taken = false;
    slot->taken--;
}

static void take_oldest(struct erg_minimizer *self)
{
    struct slot *slot = &self->slots[self->queue[self->oldest++ % ERG_SLOTS]];
    self->in_flight--;
    slot->rung = false;
    for (size_t seat = 0; seat < slot->records; seat++)
        if (slot->seats[seat].taken)
            take_answer(self, slot, seat);
    if (slot->taken) {
        const double fitting = slot->rounds * (double)BELL_NS / (double)(erg__now_ns() - slot->rung_ns + 1);
        self->rounds = (uint32_t)fmin(fitting + 1, MOST_ROUNDS);
    }
}

/* A frame waits for a slot whose bell has the flags that it needs, since they change its bits. */
static void fill(struct erg_minimizer *self, struct slot *slot)
{
    const size_t seats = ERG_MIN(ERG_CEIL_DIV(self->call.frames, self->layout.slots), self->layout.frames);
    for (size_t seat = 0; slot->taken < seats && self->next_frame < self->call.frames; self->next_frame++) {
        while (slot->seats[seat].taken)
            seat++;
        struct erg_minimum_record *record = record_at(self, slot, seat);
        uint8_t flags;
        if (!erg__minimum_write(&self->codec, &self->call, self->next_frame, record, &flags)) {
            self->frames_done++;
            continue;
        }
        if (slot->taken && flags != slot->flags)
            return;
        self->number = self->number % (NO_NUMBER - 1) + 1;
        record->head = (struct erg_record_head){ 0, self->number };
        slot->seats[seat] = (struct seat){ .taken = true, .frame = self->next_frame };
        slot->flags = flags;
        slot->taken++;
    }
}

/* With no frame in the slot, the bell only tells the daemon that no more follow. */
static void ring(struct erg_minimizer *self, struct slot *slot, struct erg_caller *caller)
{
    bool loads = false;
    slot->records = 0;
    for (size_t seat = 0, left = slot->taken; left || !seat; seat++, slot->records++) {
        struct erg_minimum_record *record = record_at(self, slot, seat);
        left -= slot->seats[seat].taken;
        record->head.expects = slot->seats[seat].taken ? record->head.expects : NO_NUMBER;
        record->most_rounds = self->rounds;
        loads |= !record->head.expects;
    }
    slot->rung = true;
    slot->rounds = self->rounds;
    slot->rung_ns = erg__now_ns();
    self->more_promised = slot->taken;
    self->queue[(self->oldest + self->in_flight++) % ERG_SLOTS] = (uint8_t)(slot - self->slots);
    const struct erg_exchange exchange = {
        .operation = ERG_ROUNDS,
        .slot = (uint8_t)(slot - self->slots),
        .flags = slot->flags | (slot->taken ? ERG_MORE_FOLLOW : 0),
        .records = slot->records,
        .input = record_at(self, slot, 0),
        .stride = self->layout.frame_bytes,
        .bytes = loads ? self->layout.frame_bytes : offsetof(struct erg_minimum_record, rules),
        .answers = answer_at(self, slot, 0),
        .answer_words = answer_words(self),
    };
    erg__caller_exchange(caller, &exchange);
}

static int advance(struct erg_driver *driver, struct erg_caller *caller)
{
    struct erg_minimizer *self = ERG_CONTAINER(driver, struct erg_minimizer, driver);
    if (self->in_flight)
        take_oldest(self);
    for (struct slot *slot = self->slots; slot < self->slots + self->layout.slots; slot++) {
        if (!slot->rung && !is_stopping(self))
            fill(self, slot);
        if (!slot->rung && slot->taken)
            ring(self, slot, caller);
    }
    if (!self->in_flight && self->more_promised)
        ring(self, self->slots, caller);
    driver->share_done = self->call.frames ? fmin(self->frames_done / (double)self->call.frames, 1) : 1;
    if (self->in_flight)
        return 0;
    if (self->given_up)
        return ERG_FAIL(ERG_E_DAEMON, "the daemon was replaced %d times before the minimisation got any further",
                        MOST_VAIN_STARTS);
    return driver->stop_asked ? ERG_FAIL(ERG_E_CANCELLED, "the minimisation was cancelled") : 1;
}

static void abandon(struct erg_driver *driver)
{
    struct erg_minimizer *self = ERG_CONTAINER(driver, struct erg_minimizer, driver);
    self->in_flight = 0;
    self->more_promised = self->given_up = false;
    for (struct slot *slot = self->slots; slot < self->slots + ERG_SLOTS; slot++)
        if (slot->rung || slot->taken)
            *slot = (struct slot){ 0 };
}

int erg__minimizer_create(struct erg_minimizer **minimizer, const struct erg_model *model, enum erg_precision precision)
{
    struct erg_minimizer *self = calloc(1, sizeof *self);
    if (!self)
        return ERG_NO_MEMORY();
    int error = erg__minimum_codec_init(&self->codec, model, precision);
    if (error) {
        free(self);
        return error;
    }
    struct erg_model for_minima = *model;
    for_minima.use = ERG_FOR_MINIMA;
    self->layout = erg__layout_for(&for_minima, self->codec.frames.topology.sites);
    self->driver = (struct erg_driver){ .advance = advance, .abandon = abandon };
    self->rounds = FIRST_ROUNDS;
    self->records = calloc((size_t)self->layout.slots * self->layout.frames, self->layout.frame_bytes);
    self->answers = calloc((size_t)self->layout.slots * self->layout.frames, self->layout.answer_bytes);
    if (!self->records || !self->answers) {
        erg__minimizer_free(self);
        return ERG_NO_MEMORY();
    }
    *minimizer = self;
    return 0;
}

void erg__minimizer_free(struct erg_minimizer *minimizer)
{
    if (!minimizer)
        return;
    erg__minimum_codec_fini(&minimizer->codec);
    free(minimizer->records);
    free(minimizer->answers);
    free(minimizer);
}

struct erg_driver *erg__minimizer_driver(struct erg_minimizer *minimizer)
{
    return &minimizer->driver;
}

static int check(struct erg_minimizer *self, const struct erg_minimization *call)
{
    if (call->frames && (!call->positions || !call->minima))
        return ERG_FAIL(ERG_E_ARGUMENT, "a minimisation needs positions, and room for its minima");
    if (!(call->tolerance >= 0 && isfinite(call->tolerance)))
        return ERG_FAIL(ERG_E_ARGUMENT, "the tolerance is %g; expected a force above 0, or 0 for the default",
                        call->tolerance);
    return erg__codec_check_boxes(&self->codec.frames, call->frames, call->boxes);
}

int erg__minimizer_begin(struct erg_minimizer *minimizer, const struct erg_minimization *call)
{
    int error = check(minimizer, call);
    if (error)
        return error;
    abandon(&minimizer->driver); /* A fork may have cut the last call short. */
    minimizer->call = *call;
    minimizer->call.tolerance = call->tolerance ? call->tolerance : DEFAULT_TOLERANCE;
    minimizer->next_frame = 0;
    minimizer->frames_done = minimizer->driver.share_done = 0;
    minimizer->driver.stop_asked = false;
    erg__minimum_freeze(&minimizer->codec, call->frozen);
    for (size_t frame = 0; frame < call->frames; frame++)
        call->minima[frame] = (struct erg_minimum){ .energy = NAN, .rms_force = NAN };
    return 0;
}
