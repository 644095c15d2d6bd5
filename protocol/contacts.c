#include "protocol/contacts.h"

#include "protocol/contact_record.h"
#include "protocol/frame.h"

#include <math.h>
#include <stdlib.h>

#define CLASH_REACH_NM 0.1 /* Atoms clash well inside it, so the worst pair seldom needs a longer search. */

struct erg_contact_finder {
    struct erg_driver driver;
    struct erg_codec codec;
    bool always_wide;
    size_t room;
    struct erg_contact_record record;
    uint8_t flags; /* that its frame needs */
    double answer[ERG_CONTACTS_WORDS];

    struct erg_contact_call call;
    struct erg_contact_outcome outcome;
    double worst_size;
    size_t handed;
    bool in_flight;
};

/* A record that expects it is stale, and so costs nothing. */
#define NO_NUMBER UINT32_MAX

static void write_frame(struct erg_contact_finder *self, char *record)
{
    const struct erg_contact_search *search = &self->call.search;
    const enum erg_fit fit =
        erg__frame_write_fitting(&self->codec, search->positions, self->always_wide, record + ERG_CONTACT_FRAME_AT);
    self->flags = (fit == ERG_FITS_WIDE ? ERG_WIDE : 0) | (self->codec.cell.sheared ? ERG_SHEARED : 0);
    if (fit == ERG_FITS_NOT) {
        self->outcome.status = ERG_INVALID;
        self->record.head.expects = NO_NUMBER;
    }
    const uint8_t *first = search->first, *second = search->second;
    uint8_t *sides = (uint8_t *)record + ERG_CONTACT_SIDES_AT(self->codec.topology.sites, fit == ERG_FITS_WIDE);
    for (size_t atom = 0, atoms = first || second ? self->codec.topology.atoms : 0; atom < atoms; atom++)
        sides[atom] = (uint8_t)((!first || first[atom]) | (!second || second[atom]) << 1);
}

static uint8_t write_record(void *context, void *record)
{
    struct erg_contact_finder *self = context;
    if (!self->record.head.expects)
        write_frame(self, record);
    *(struct erg_contact_record *)record = self->record;
    return self->flags;
}

static void ring(struct erg_contact_finder *self, struct erg_caller *caller)
{
    self->record.skipped = self->call.skipped + self->handed;
    self->record.wanted = (uint32_t)ERG_MIN(self->call.most - self->handed, self->room);
    self->record.with_energies = self->call.with_energies;
    const struct erg_exchange exchange = {
        .operation = ERG_ROUNDS,
        .flags = ERG_MORE_FOLLOW,
        .records = 1,
        .answers = self->answer,
        .answer_words = ERG_CONTACTS_WORDS,
        .write = write_record,
        .context = self,
    };
    self->in_flight = true;
    erg__caller_exchange(caller, &exchange);
}

static void start_list(struct erg_contact_finder *self, struct erg_contact_rules rules)
{
    self->record.head = (struct erg_record_head){ 0, self->record.head.becomes % (NO_NUMBER - 1) + 1 };
    self->record.rules = rules;
    self->handed = 0;
}

/* Returns 0 if another record must follow, 1 if none, or an error. */
static int take_answer(struct erg_contact_finder *self, const struct erg_caller *caller)
{
    struct erg_contact_record *record = &self->record;
    if (self->outcome.status != ERG_OK)
        return 1;
    /* The flags can be taken from a lane that is then lost, with the pairs. A new lane has no stamp. */
    const char *answer = erg__caller_answer_in_lane(caller, 0);
    const bool stale = self->answer[ERG_CONTACTS_STATE] == ERG_STALE || !answer ||
                       *(const double *)(answer + ERG_CONTACTS_STAMP_AT) != 1;
    record->head.expects = stale ? 0 : record->head.becomes;
    if (stale)
        return 0;
    const struct erg_contact_part part = {
        .total = self->outcome.total = (size_t)self->answer[ERG_CONTACTS_TOTAL],
        .before = record->skipped,
        .count = (size_t)self->answer[ERG_CONTACTS_SENT],
        .pairs = (const struct erg_contact *)(answer + ERG_CONTACTS_PAIRS_AT),
        .energies = record->with_energies ? (const double *)(answer + ERG_CONTACTS_ENERGIES_AT(self->room)) : NULL,
    };
    int error = part.count ? self->call.take(self->call.context, &part) : 0;
    if (error)
        return error;
    self->handed += part.count;
    if (self->handed < self->call.most && part.before + part.count < part.total) {
        self->driver.share_done =
            (double)self->handed / (double)ERG_MIN(self->call.most, part.total - self->call.skipped);
        return 0;
    }
    if (!(record->rules.flags & ERG_ONLY_WORST) || record->rules.within == 0 || self->worst_size >= ERG_CLASH_ENERGY)
        return 1;
    start_list(self, (struct erg_contact_rules){ .flags = ERG_ONLY_WORST });
    return 0;
}

static int advance(struct erg_driver *driver, struct erg_caller *caller)
{
    struct erg_contact_finder *self = ERG_CONTAINER(driver, struct erg_contact_finder, driver);
    int state = self->in_flight ? take_answer(self, caller) : 0;
    self->in_flight = false;
    if (!state && driver->stop_asked)
        state = ERG_FAIL(ERG_E_CANCELLED, "the search for contacts was cancelled");
    if (state)
        erg__caller_none_follow(caller);
    else
        ring(self, caller);
    return state;
}

static void abandon(struct erg_driver *driver)
{
    ERG_CONTAINER(driver, struct erg_contact_finder, driver)->in_flight = false;
}

int erg__contacts_create(struct erg_contact_finder **finder, const struct erg_model *model,
                         enum erg_precision precision)
{
    struct erg_contact_finder *self = calloc(1, sizeof *self);
    if (!self)
        return ERG_NO_MEMORY();
    int error = erg__codec_init(&self->codec, model);
    if (error) {
        free(self);
        return error;
    }
    self->driver = (struct erg_driver){ .advance = advance, .abandon = abandon };
    self->always_wide = precision == ERG_DOUBLE;
    self->room = erg__contact_room(model->atoms);
    *finder = self;
    return 0;
}

void erg__contacts_free(struct erg_contact_finder *finder)
{
    if (!finder)
        return;
    erg__codec_fini(&finder->codec);
    free(finder);
}

struct erg_driver *erg__contacts_driver(struct erg_contact_finder *finder)
{
    return &finder->driver;
}

const struct erg_contact_outcome *erg__contacts_outcome(const struct erg_contact_finder *finder)
{
    return &finder->outcome;
}

static int use_frame(struct erg_contact_finder *self, const double *positions, const double *box)
{
    if (!positions)
        return ERG_FAIL(ERG_E_ARGUMENT, "a search for contacts needs positions");
    int error = erg__codec_use_box(&self->codec, box);
    if (error)
        return error;
    self->outcome = (struct erg_contact_outcome){ .status = ERG_OK };
    self->driver.share_done = 0;
    self->driver.stop_asked = self->in_flight = false; /* A fork may have cut the last call short. */
    return 0;
}

static int check_search(const struct erg_contact_search *search)
{
    if (!(search->within >= 0 && search->within <= ERG_MAX_COORDINATE))
        return ERG_FAIL(ERG_E_ARGUMENT, "the distance is %g; expected one above 0, and at most %g nm", search->within,
                        ERG_MAX_COORDINATE);
    if (search->within == 0 && !search->by_energy)
        return ERG_FAIL(ERG_E_ARGUMENT, "a search for contacts needs a distance above 0, or an energy");
    if (search->by_energy && !isfinite(search->above))
        return ERG_FAIL(ERG_E_ARGUMENT, "the energy that pairs must be above is %g; expected a finite one",
                        search->above);
    return 0;
}

static int check_box(const struct erg_codec *codec, double within)
{
    const double(*vectors)[3] = codec->cell.vectors;
    const double width = fmin(vectors[0][0], fmin(vectors[1][1], vectors[2][2]));
    if (codec->periodic && width < ERG_MIN_WIDTH_IN_CUTOFFS * within)
        return ERG_FAIL(ERG_E_BOX,
                        "the box (%g x %g x %g nm) is too small for contacts within %g nm: "
                        "the distance may be at most half its least width, %g nm",
                        vectors[0][0], vectors[1][1], vectors[2][2], within, width / 2);
    return 0;
}

int erg__contacts_begin(struct erg_contact_finder *finder, const struct erg_contact_call *call)
{
    const struct erg_contact_search *search = &call->search;
    int error;
    if ((error = check_search(search)) || (error = use_frame(finder, search->positions, search->box)) ||
        (error = check_box(&finder->codec, search->within)))
        return error;
    const bool by_sides = search->first || search->second;
    finder->call = *call;
    start_list(finder, (struct erg_contact_rules){
                           .within = search->within,
                           .above = search->above,
                           .flags = (search->by_energy ? ERG_BY_ENERGY : 0) | (by_sides ? ERG_BY_SIDES : 0),
                       });
    return 0;
}

static int keep_worst(void *context, const struct erg_contact_part *part)
{
    struct erg_contact_finder *self = context;
    for (size_t k = 0; k < part->count; k++) {
        const double size = part->energies[k];
        if (size > self->worst_size ||
            (size == self->worst_size && part->pairs[k].distance < self->outcome.worst.distance)) {
            self->worst_size = size;
            self->outcome.has_worst = true;
            self->outcome.worst = part->pairs[k];
        }
    }
    return 0;
}

int erg__contacts_begin_worst(struct erg_contact_finder *finder, const double *positions, const double *box)
{
    int error = use_frame(finder, positions, box);
    if (error)
        return error;
    finder->call = (struct erg_contact_call){
        .search.positions = positions, .most = SIZE_MAX, .with_energies = true, .take = keep_worst, .context = finder
    };
    finder->worst_size = 0;
    start_list(finder, (struct erg_contact_rules){ .within = CLASH_REACH_NM, .flags = ERG_ONLY_WORST });
    return 0;
}
