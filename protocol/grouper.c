#include "protocol/grouper.h"

#include "protocol/frame.h"
#include "protocol/group_table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* What a slot's record is about. */
struct seat {
    size_t frame;
    double inverse_volume;
    bool wide;
    double flags[ERG_GROUP_STAMP];
};

struct erg_grouper {
    struct erg_driver driver;
    struct erg_codec codec;
    struct erg_group_tail constants;
    struct erg_lane_layout layout;
    size_t atoms;
    bool wide;
    char *records; /* [slots], as in the lane */
    struct erg_keyed *spare;
    uint32_t groups, room;
    uint32_t band; /* how many groups' pairs a hashed table is thought to hold */

    struct erg_group_request call;
    struct erg_pair_list list;
    size_t next_frame, listed_before;     /* The second is before the frame that is being listed. */
    size_t after_balanced;                /* one more than the last frame that had to go again wide, or 0 */
    uint32_t next_group;                  /* of a hashed frame that is under way */
    uint32_t oldest, in_flight, unwanted; /* The last are the oldest in flight. */
    struct seat seats[ERG_SLOTS];
};

static struct erg_group_record *record_at(const struct erg_grouper *self, uint32_t slot)
{
    return (struct erg_group_record *)(self->records + (size_t)slot * self->layout.frame_bytes);
}

static bool is_hashed(const struct erg_grouper *self)
{
    return ERG_IS_HASHED(self->groups, self->room);
}

static size_t words_before_atoms(const struct erg_grouper *self, bool wide)
{
    return ERG_GROUP_WORDS +
           (size_t)(ERG_ENTRY_WORDS(wide) + is_hashed(self)) * ERG_ENTRIES_FOR(self->groups, self->room);
}

static void end_frame(struct erg_grouper *self, size_t frame, enum erg_status status, double total, double remainder,
                      size_t pairs)
{
    const struct erg_group_request *call = &self->call;
    call->totals[frame] = total;
    if (call->remainders)
        call->remainders[frame] = remainder;
    if (call->statuses)
        call->statuses[frame] = status;
    if (call->counts)
        call->counts[frame] = pairs;
    for (size_t atom = 0; call->atom_energies && status != ERG_OK && atom < self->atoms; atom++)
        call->atom_energies[frame * self->atoms + atom] = total;
}

static int list_pairs(struct erg_grouper *self, const struct seat *seat, const double *answer)
{
    const struct erg_group_table table = { answer + ERG_GROUP_WORDS, self->groups,
                                           ERG_ENTRIES_FOR(self->groups, self->room), seat->wide };
    if (is_hashed(self))
        return erg__list_hashed_pairs(&self->list, &table, &self->spare);
    if (self->groups <= ERG_MAX_MESH_GROUPS)
        erg__list_all_pairs(&self->list, &table, &self->constants, seat->inverse_volume);
    else
        erg__list_dense_pairs(&self->list, &table);
    return 0;
}

static void take_atoms(const struct erg_grouper *self, const struct seat *seat, const double *answer)
{
    double *to = self->call.atom_energies + seat->frame * self->atoms;
    answer += words_before_atoms(self, seat->wide);
    for (size_t atom = 0; atom < self->atoms; atom++)
        to[atom] = answer[atom] + erg__tail_energy(self->constants.by_atom[atom], seat->inverse_volume);
}

/* A frame with more bands to come is sent again. */
static int take_oldest(struct erg_grouper *self, const struct erg_caller *caller)
{
    const uint32_t slot = self->oldest++ % self->layout.slots;
    const struct seat *seat = &self->seats[slot];
    const struct erg_group_record *record = record_at(self, slot);
    const double *answer = erg__caller_answer_in_lane(caller, (uint8_t)slot), total = seat->flags[ERG_GROUP_TOTAL];
    self->in_flight--;
    if (self->unwanted) {
        self->unwanted--;
        return 0;
    }
    const bool lost = !answer || answer[ERG_GROUP_STAMP] != 1; /* The lane was, after its flags came. */
    const bool balanced = !seat->wide && erg__may_balance(&self->codec.balance, total, seat->inverse_volume);
    if (balanced)
        self->after_balanced = seat->frame + 1;
    if (lost || balanced) { /* Frames end in order. */
        self->unwanted = self->in_flight;
        self->next_frame = seat->frame;
        return 0;
    }
    if (isinf(total)) {
        end_frame(self, seat->frame, ERG_CLASH, INFINITY, INFINITY, 0);
        return 0;
    }
    if (seat->flags[ERG_GROUP_OVERFLOWED] != 0) {
        self->band = ERG_MAX((record->band_end - record->band_first) / 2, 1);
        self->next_frame = seat->frame;
        return 0;
    }
    if (record->with_atoms)
        take_atoms(self, seat, answer);
    int error = list_pairs(self, seat, answer);
    self->next_group = record->band_end < self->groups ? record->band_end : 0;
    if (self->next_group) {
        self->next_frame = seat->frame;
        return error;
    }
    end_frame(self, seat->frame, ERG_OK, total, total - self->list.sum, self->list.count - self->listed_before);
    self->listed_before = self->list.count;
    self->list.sum = 0;
    return error;
}

static enum erg_fit write_frame(struct erg_grouper *self, size_t frame, char *to)
{
    const double *positions = self->call.positions + 3 * self->atoms * frame;
    (void)erg__codec_use_box(&self->codec, self->call.boxes ? self->call.boxes + 9 * frame : NULL);
    const bool wide = self->wide || frame + 1 == self->after_balanced;
    return erg__frame_write_fitting(&self->codec, positions, wide, to);
}

static void send_next(struct erg_grouper *self, struct erg_caller *caller)
{
    const uint32_t slot = (self->oldest + self->in_flight) % self->layout.slots;
    const size_t frame = self->next_frame++, frame_at = ERG_GROUP_FRAME_AT(self->atoms);
    struct erg_group_record *record = record_at(self, slot);
    const enum erg_fit fit = write_frame(self, frame, (char *)record + frame_at);
    if (fit == ERG_FITS_NOT) {
        end_frame(self, frame, ERG_INVALID, NAN, NAN, 0);
        return;
    }
    const bool wide = fit == ERG_FITS_WIDE, more = self->next_frame < self->call.frames || is_hashed(self);
    *record =
        (struct erg_group_record){ self->groups, self->next_group, ERG_MIN(self->next_group + self->band, self->groups),
                                   self->call.atom_energies && !self->next_group };
    self->seats[slot] = (struct seat){ frame, erg__codec_inverse_volume(&self->codec), wide, { 0 } };
    self->in_flight++;
    const struct erg_exchange exchange = {
        .operation = ERG_ROUNDS,
        .slot = (uint8_t)slot,
        .flags = (wide ? ERG_WIDE : 0) | (self->codec.cell.sheared ? ERG_SHEARED : 0) | (more ? ERG_MORE_FOLLOW : 0),
        .records = 1,
        .input = record,
        .bytes = (size_t)((char *)erg__frame_site((char *)record + frame_at, self->codec.topology.sites, wide) -
                          (char *)record),
        .answers = self->seats[slot].flags,
        .answer_words = ERG_GROUP_STAMP,
    };
    erg__caller_exchange(caller, &exchange);
}

static int advance(struct erg_driver *driver, struct erg_caller *caller)
{
    struct erg_grouper *self = ERG_CONTAINER(driver, struct erg_grouper, driver);
    /* Only a hashed table can fail here, and it has one record in flight at a time. */
    const int error = self->in_flight ? take_oldest(self, caller) : 0;
    const uint32_t most = is_hashed(self) ? 1 : self->layout.slots;
    while (!error && !driver->stop_asked && self->in_flight < most && self->next_frame < self->call.frames)
        send_next(self, caller);
    driver->share_done =
        self->call.frames ? (double)(self->next_frame - (self->in_flight - self->unwanted)) / (double)self->call.frames
                          : 1;
    if (self->in_flight)
        return 0;
    if (self->call.frames > 1 || is_hashed(self))
        erg__caller_none_follow(caller);
    if (error)
        return error;
    if (self->next_frame < self->call.frames)
        return ERG_FAIL(ERG_E_CANCELLED, "the group energies were cancelled");
    if (self->call.pairs && self->list.count > self->list.room)
        return ERG_FAIL(ERG_E_LIMIT, "%zu pairs of groups interact, and there is room for %zu", self->list.count,
                        self->list.room);
    return 1;
}

static void abandon(struct erg_driver *driver)
{
    struct erg_grouper *self = ERG_CONTAINER(driver, struct erg_grouper, driver);
    self->in_flight = self->unwanted = 0;
}

static int make_parts(struct erg_grouper *self, const struct erg_model *model)
{
    int error;
    if ((error = erg__codec_init(&self->codec, model)) || (error = erg__group_tail_init(&self->constants, model)))
        return error;
    self->layout = erg__layout_for(model, self->codec.topology.sites);
    self->records = calloc(self->layout.slots, self->layout.frame_bytes);
    return self->records ? 0 : ERG_NO_MEMORY();
}

int erg__grouper_create(struct erg_grouper **grouper, const struct erg_model *model, enum erg_precision precision)
{
    struct erg_grouper *self = calloc(1, sizeof *self);
    if (!self)
        return ERG_NO_MEMORY();
    self->driver = (struct erg_driver){ .advance = advance, .abandon = abandon };
    self->atoms = model->atoms;
    self->room = erg__group_room(model->atoms);
    self->wide = precision == ERG_DOUBLE;
    int error = make_parts(self, model);
    if (error)
        erg__grouper_free(self);
    else
        *grouper = self;
    return error;
}

void erg__grouper_free(struct erg_grouper *grouper)
{
    if (!grouper)
        return;
    erg__codec_fini(&grouper->codec);
    erg__group_tail_fini(&grouper->constants);
    free(grouper->records);
    free(grouper->spare);
    free(grouper);
}

struct erg_driver *erg__grouper_driver(struct erg_grouper *grouper)
{
    return &grouper->driver;
}

/* The records keep the groups of the last call. */
static int take_groups(struct erg_grouper *self, size_t groups, const int32_t *group_of)
{
    const size_t bytes = self->atoms * sizeof *group_of, most = ERG_MIN(self->atoms, ERG_MAX_GROUPS);
    if (groups == self->groups && (!groups || memcmp(self->records + ERG_GROUPS_AT, group_of, bytes) == 0))
        return 0;
    if (groups > most)
        return ERG_FAIL(ERG_E_LIMIT, "there are %zu groups; a model of %zu atoms can have up to %zu", groups,
                        self->atoms, most);
    for (size_t atom = 0; groups && atom < self->atoms; atom++)
        if (group_of[atom] < ERG_NO_GROUP || group_of[atom] >= (int32_t)groups)
            return ERG_FAIL(ERG_E_ARGUMENT, "atom %zu is in group %d; expected 0 to %zu, or -1 for none", atom,
                            group_of[atom], groups - 1);
    for (uint32_t slot = 0; groups && slot < self->layout.slots; slot++)
        memcpy((char *)record_at(self, slot) + ERG_GROUPS_AT, group_of, bytes);
    if (groups && groups <= ERG_MAX_MESH_GROUPS)
        erg__group_tail_split(&self->constants, groups, group_of);
    self->groups = self->band = (uint32_t)groups;
    return 0;
}

int erg__grouper_begin(struct erg_grouper *grouper, const struct erg_group_request *call)
{
    if (call->frames && (!call->positions || !call->totals))
        return ERG_FAIL(ERG_E_ARGUMENT, "group energies need positions, and room for the totals");
    if (call->groups && !call->group_of)
        return ERG_FAIL(ERG_E_ARGUMENT, "there are %zu groups, but group_of is NULL", call->groups);
    if (call->pairs && !call->counts)
        return ERG_FAIL(ERG_E_ARGUMENT, "a list of pairs needs room for its counts");
    int error;
    if ((error = erg__codec_check_boxes(&grouper->codec, call->frames, call->boxes)) ||
        (error = take_groups(grouper, call->groups, call->group_of)))
        return error;
    abandon(&grouper->driver); /* A fork may have cut the last call short. */
    grouper->call = *call;
    grouper->list = (struct erg_pair_list){ .pairs = call->pairs, .room = call->pairs ? call->room : 0 };
    grouper->oldest = 0; /* One frame a call then keeps to one slot, which stays in the caches. */
    grouper->next_frame = grouper->listed_before = grouper->after_balanced = grouper->next_group = 0;
    grouper->driver.share_done = 0;
    return 0;
}
