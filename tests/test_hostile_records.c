/* Whatever records a client writes in a lane for any operation, it hurts only itself. */
#include "protocol/contact_record.h"
#include "protocol/group_record.h"
#include "protocol/pose_record.h"
#include "tests/support/by_hand.h"
#include "tests/support/garbage.h"
#include "tests/support/sound_record.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LOADS 10
#define MANY_ATOMS 500 /* Such a model gets a fifth as many loads, unless there is a seed. */
#define BELLS_A_LOAD 5
#define MOST_RECORDS 2
#define MOST_STEPS 8  /* moves or rounds in a bell that is waited for */
#define MOST_POSES 16 /* in a look at a small ligand */
#define SCRIBBLES 4

struct vandal {
    erg_model model;
    struct hand_lane lane;
    struct sound_record sound;
    uint64_t seed;
    uint32_t loads;
    bool may_look; /* at poses */
};

static size_t below(struct vandal *vandal, size_t count)
{
    return random_below(&vandal->seed, count);
}

/* As often as not beside a limit. */
static uint32_t draw_count(struct vandal *vandal, size_t limit)
{
    const uint64_t counts[] = { 0, 1, limit - 1, limit, limit + 1, 2 * limit, INT32_MAX, UINT32_MAX };
    const size_t choice = below(vandal, 2 * ERG_COUNT(counts) + 2);
    return (uint32_t)(choice < ERG_COUNT(counts)       ? counts[choice]
                      : choice < 2 * ERG_COUNT(counts) ? below(vandal, limit)
                                                       : random_bits(&vandal->seed));
}

static void spoil_doubles(struct vandal *vandal, void *from, const void *to)
{
    const size_t count = (size_t)((const double *)to - (double *)from);
    for (size_t times = below(vandal, 3) ? 1 : count; times--;)
        ((double *)from)[below(vandal, count)] = draw_garbage(&vandal->seed, below(vandal, 2));
}

/* With noise, or with one byte throughout, which piles atoms up. */
static void spoil_bytes(struct vandal *vandal, char *bytes, size_t size)
{
    if (below(vandal, 2))
        fill_randomly(bytes, size, &vandal->seed);
    else
        memset(bytes, below(vandal, 2) ? 0 : (int)below(vandal, 256), size);
}

static void spoil_chain(struct vandal *vandal, struct erg_chain_record *record)
{
    const size_t atoms = vandal->model.atoms,
                 bits_at = vandal->sound.size - sizeof(uint32_t) * record->rules.movers - ERG_CHAIN_BITS_BYTES(atoms);
    const size_t sites_at = ERG_CHAIN_FRAME_AT + (ERG_CELL_WORDS * sizeof(float) << (vandal->sound.flags & ERG_WIDE));
    char *bytes = (char *)record;
    uint32_t *movers = (uint32_t *)(bytes + bits_at + ERG_CHAIN_BITS_BYTES(atoms));
    for (uint32_t k = 0, all = !below(vandal, 4); all && k < record->rules.movers; k++)
        movers[k] = draw_count(vandal, record->rules.movers);
    if (!below(vandal, 4))
        spoil_cell(bytes + ERG_CHAIN_FRAME_AT, vandal->sound.flags & ERG_WIDE, &vandal->seed);
    if (!below(vandal, 4))
        spoil_bytes(vandal, bytes + sites_at, bits_at - sites_at);
    if (!below(vandal, 4)) {
        spoil_bytes(vandal, bytes + bits_at, ERG_CHAIN_BITS_BYTES(atoms));
        record->all_present = (uint32_t)below(vandal, 2);
    }
    if (!below(vandal, 3))
        spoil_doubles(vandal, &record->rules.kt, &record->rules + 1);
    uint32_t *counts[] = { &record->rules.movers, &record->rules.present, &record->rules.volume_interval,
                           &record->rules.walled, &record->wishes };
    for (size_t k = 0; k < ERG_COUNT(counts); k++)
        *counts[k] = below(vandal, 6) ? *counts[k] : draw_count(vandal, k < 2 ? atoms : 16);
}

static void spoil_structure(struct vandal *vandal, struct erg_minimum_record *record)
{
    char *positions = (char *)record + ERG_MINIMUM_POSITIONS_AT;
    char *moves = (char *)record + ERG_MINIMUM_MOVES_AT(vandal->model.atoms);
    if (!below(vandal, 3))
        spoil_doubles(vandal, &record->rules, &record->rules + 1);
    if (!below(vandal, 3))
        spoil_doubles(vandal, positions, moves);
    if (!below(vandal, 6))
        spoil_bytes(vandal, positions, (size_t)(moves - positions));
    if (!below(vandal, 4))
        spoil_bytes(vandal, moves, vandal->model.atoms);
}

/* For one that ends a record. */
static void spoil_frame(struct vandal *vandal, void *record, size_t frame_at)
{
    char *frame = (char *)record + frame_at;
    const size_t cell_bytes = ERG_CELL_WORDS * sizeof(double);
    if (!below(vandal, 4))
        spoil_cell(frame, vandal->sound.flags & ERG_WIDE, &vandal->seed);
    if (!below(vandal, 4))
        spoil_bytes(vandal, frame + cell_bytes, vandal->sound.size - frame_at - cell_bytes);
}

static void spoil_search(struct vandal *vandal, struct erg_contact_record *record)
{
    spoil_frame(vandal, record, ERG_CONTACT_FRAME_AT);
    if (!below(vandal, 3))
        spoil_doubles(vandal, &record->rules.within, &record->rules.above + 1);
    record->rules.flags = draw_count(vandal, 8);
    record->skipped = draw_count(vandal, vandal->model.atoms);
    record->wanted = draw_count(vandal, vandal->model.atoms);
}

static void spoil_groups(struct vandal *vandal, struct erg_group_record *record)
{
    const size_t atoms = vandal->model.atoms, limit = below(vandal, 2) ? atoms : 4;
    spoil_frame(vandal, record, ERG_GROUP_FRAME_AT(atoms));
    record->groups = draw_count(vandal, limit);
    record->band_first = below(vandal, 2) ? 0 : draw_count(vandal, limit);
    record->band_end = draw_count(vandal, limit);
    record->with_atoms = draw_count(vandal, 2);
    for (size_t atom = 0; atom < atoms; atom++)
        ((uint32_t *)((char *)record + ERG_GROUPS_AT))[atom] = draw_count(vandal, limit);
}

/* A look's poses are whatever follows the first cell. Only a load keeps a receptor, or most would. */
static void write_poses(struct vandal *vandal, struct erg_pose_record *record, unsigned operation, bool loads)
{
    const uint32_t with_kept = vandal->model.tables[ERG_GB].count ? ERG_LEAN_COMPLEX : ERG_BETWEEN;
    memcpy(record, vandal->sound.bytes,
           ERG_MIN(vandal->sound.size, operation == ERG_LOOK ? vandal->lane.layout.frame_bytes : SIZE_MAX));
    if (operation == ERG_ROUNDS)
        spoil_frame(vandal, record, ERG_POSE_FRAMES_AT);
    else if (!below(vandal, 4))
        spoil_cell((char *)record + ERG_POSE_FRAMES_AT, vandal->sound.flags & ERG_WIDE, &vandal->seed);
    *record = (struct erg_pose_record){
        .head = { below(vandal, 16) > 0, loads },
        .piece = below(vandal, 2) ? with_kept : draw_count(vandal, ERG_PIECES),
        .poses = draw_count(vandal, MOST_POSES),
        .share = draw_count(vandal, ERG_MOST_RECORDS),
    };
}

/* Half have their atoms in order and in range, which gets them further. */
static void write_trial(struct vandal *vandal, struct erg_trial_record *record)
{
    const size_t entries = (size_t)2 * ERG_MAX_MOVED, atoms = vandal->model.atoms, first = below(vandal, atoms);
    const bool wide = vandal->sound.flags & ERG_WIDE, orderly = below(vandal, 2);
    record->commits = below(vandal, 2) ? 0 : draw_count(vandal, ERG_MAX_MOVED);
    record->moves = draw_count(vandal, ERG_MAX_MOVED);
    spoil_bytes(vandal, (char *)(record + 1), entries * sizeof(uint32_t[4]) << wide);
    for (size_t k = 0; k < entries; k++) {
        uint32_t atom = orderly ? (uint32_t)((first + k) % atoms) : draw_count(vandal, atoms);
        atom |= below(vandal, 8) ? 0 : ERG_ABSENT_AFTER;
        if (wide)
            ((uint64_t *)(record + 1))[4 * k + 3] = atom | (orderly ? 0 : random_bits(&vandal->seed) << 32);
        else
            ((uint32_t *)(record + 1))[4 * k + 3] = atom;
    }
}

/* Every record becomes 1, so one that expects 1 is let at whatever the area holds. */
static void write_record(struct vandal *vandal, void *record, unsigned operation, bool loads, uint32_t steps)
{
    const enum erg_use use = vandal->model.use;
    if (use == ERG_FOR_GROUPS) {
        spoil_groups(vandal, memcpy(record, vandal->sound.bytes, vandal->sound.size));
        return;
    }
    if (use == ERG_FOR_POSES) {
        write_poses(vandal, record, operation, loads);
        return;
    }
    if (use == ERG_FOR_TRIALS && operation != ERG_ROUNDS) {
        write_trial(vandal, record);
    } else if (use == ERG_FOR_CONTACTS) {
        spoil_search(vandal, memcpy(record, vandal->sound.bytes, vandal->sound.size));
    } else if (use == ERG_FOR_MINIMA) {
        memcpy(record, vandal->sound.bytes, vandal->sound.size);
        if (below(vandal, 4))
            spoil_structure(vandal, record);
        ((struct erg_minimum_record *)record)->most_rounds = steps;
    } else {
        struct erg_chain_record *chain = memcpy(record, vandal->sound.bytes, vandal->sound.size);
        chain->wishes = loads ? chain->wishes : (uint32_t)below(vandal, 16) & ~(uint32_t)ERG_LOADS;
        if (below(vandal, 4))
            spoil_chain(vandal, chain);
        chain->last_move = steps;
    }
    *(struct erg_record_head *)record = (struct erg_record_head){ below(vandal, 16) ? !loads : loads, 1 };
}

static union erg_bell ring_garbage(struct vandal *vandal, unsigned slot, bool loads, uint32_t steps)
{
    const enum erg_use use = vandal->model.use;
    const struct erg_lane_layout *layout = &vandal->lane.layout;
    union erg_bell bell = { .slot = slot, .flags = vandal->sound.flags };
    bell.operation = ERG_ROUNDS + (loads ? 0 : below(vandal, last_operation(use)));
    bell.frames = (uint16_t)ERG_MIN(layout->frames, MOST_RECORDS);
    if (vandal->may_look && !loads && below(vandal, 2))
        bell.operation = ERG_LOOK;
    if (use == ERG_FOR_POSES && below(vandal, 2))
        bell.flags |= ERG_WITH_FORCES;
    if ((use == ERG_FOR_TRIALS || use == ERG_FOR_POSES) && bell.operation != ERG_LOOK)
        bell.frames = 1;
    bell.flags ^= below(vandal, 8) ? 0 : below(vandal, 4) ? ERG_SHEARED : ERG_WIDE;
    for (size_t k = 0; k < bell.frames; k++)
        write_record(vandal, (char *)hand_lane_at(&vandal->lane, layout->input, slot) + k * layout->frame_bytes,
                     bell.operation, loads, steps);
    hand_lane_ring(&vandal->lane, bell);
    return bell;
}

/* A table of groups starts with its total. */
static void assert_has_state(const struct vandal *vandal, const double *answer, enum erg_record_state least)
{
    assert_true(vandal->model.use == ERG_FOR_GROUPS || (*answer == ERG_STALE && least == ERG_STALE) ||
                *answer == ERG_UNDER_WAY || *answer == ERG_ENDED);
}

/* The next bell of a slot is not taken before its last is done, so the second answer is not mixed with an older one. */
static double energy_of_sound_record(struct vandal *vandal)
{
    static const size_t FIRST_WORDS[ERG_USE_COUNT] = {
        [ERG_FOR_TRIALS] = ERG_CHAIN_TOTAL,    [ERG_FOR_SWEEPS] = ERG_CHAIN_TOTAL,
        [ERG_FOR_MINIMA] = ERG_MINIMUM_ENERGY, [ERG_FOR_CONTACTS] = ERG_CONTACTS_TOTAL,
        [ERG_FOR_GROUPS] = ERG_GROUP_TOTAL,    [ERG_FOR_POSES] = ERG_ROUND_TERMS,
    };
    const union erg_bell bell = { .frames = 1, .operation = ERG_ROUNDS, .flags = vandal->sound.flags };
    const bool poses = vandal->model.use == ERG_FOR_POSES;
    double energy = NAN;
    for (int twice = 0; twice < 2; twice++) {
        memcpy(hand_lane_at(&vandal->lane, vandal->lane.layout.input, 0), vandal->sound.bytes, vandal->sound.size);
        hand_lane_ring(&vandal->lane, bell);
        const double *answer = hand_lane_await(&vandal->lane, bell);
        assert_has_state(vandal, answer, ERG_UNDER_WAY);
        energy = 0;
        for (size_t k = 0; k < (poses ? ERG_TERM_COUNT : 1); k++)
            energy += hand_lane_await_word(&vandal->lane, answer + FIRST_WORDS[vandal->model.use] + k);
        vandal->may_look = poses && hand_lane_await_word(&vandal->lane, answer + ERG_ROUND_MOST_POSES) > 0;
    }
    return energy;
}

/* Each is answered, and leaves nothing behind in an area that would change a sound record's bits. */
static void send_garbage(struct vandal *vandal, const struct known *known, enum erg_precision precision)
{
    const struct result want = answers_result(&known->want[precision], known->input.model, 0);
    const double before = energy_of_sound_record(vandal);
    if (vandal->model.use != ERG_FOR_CONTACTS) /* which gives a count */
        assert_near(before, want.energy, energy_tolerance(precision, size_of_terms(&want), vandal->model.atoms));
    for (uint32_t count = 0; count < vandal->loads * BELLS_A_LOAD; count++) {
        const uint32_t steps = (uint32_t)below(vandal, MOST_STEPS);
        const uint32_t after = vandal->model.use == ERG_FOR_MINIMA ? 0 : count % BELLS_A_LOAD * MOST_STEPS;
        const union erg_bell bell = ring_garbage(vandal, 0, count % BELLS_A_LOAD == 0, after + steps);
        const double *answers = hand_lane_await(&vandal->lane, bell);
        for (size_t k = 0; k < bell.frames; k++)
            assert_has_state(vandal, answers + k * vandal->lane.layout.answer_bytes / sizeof(double), ERG_STALE);
    }
    const double after = energy_of_sound_record(vandal);
    assert_same_bits(&after, &before, 1);
}

/* The records ask for work without end, and change while they are read. The lane is then closed under them. */
static void scribble(struct vandal *vandal)
{
    const struct erg_lane_layout *layout = &vandal->lane.layout;
    const unsigned slots = ERG_MIN(ERG_TRIAL_SLOTS, layout->slots);
    for (int pass = 0; pass < SCRIBBLES; pass++) {
        for (unsigned slot = 0; slot < slots; slot++)
            ring_garbage(vandal, slot, pass % 2 == 0, UINT32_MAX);
        if (pass % 2 == 0)
            bystander_await();
        fill_randomly(hand_lane_at(&vandal->lane, layout->input, 0), slots * (size_t)layout->slot_bytes, &vandal->seed);
    }
    bystander_await();
}

/* The last molecule. */
static struct erg_rows ligand_of(const erg_model *model)
{
    int32_t *molecule_of = allocate(model->atoms, sizeof *molecule_of);
    const int molecules = erg_model_molecules(model, molecule_of);
    const struct erg_rows marks = { .count = model->atoms, .values = allocate(model->atoms, sizeof(double)) };
    for (size_t atom = 0; atom < model->atoms; atom++)
        marks.values[atom] = molecule_of[atom] == molecules - 1;
    return marks;
}

static void test_garbage_records(void **state)
{
    const struct trial *trial = *state;
    const struct known *known = known_kind(trial);
    const struct test_case *input = &known->input;
    const char *seed = getenv("ERG_TEST_SEED");
    bystander_start(known, trial->precision);
    for (enum erg_use use = ERG_FOR_TRIALS; use < ERG_USE_COUNT; use++) {
        struct vandal vandal = { *input->model, .seed = input->atoms + trial->precision };
        vandal.seed += seed ? strtoull(seed, NULL, 10) << 32 : 0;
        vandal.loads = input->atoms < MANY_ATOMS || seed ? LOADS : LOADS / 5;
        vandal.model.use = use;
        if (use == ERG_FOR_POSES)
            vandal.model.tables[ERG_LIGAND] = ligand_of(input->model);
        vandal.sound = sound_record_of(&vandal.model, input->positions, input->boxes, trial->precision == ERG_DOUBLE);
        require(vandal.sound.bytes);
        vandal.lane = hand_lane_open(shared_daemon(), &vandal.model, HAND_SERVED);
        send_garbage(&vandal, known, trial->precision);
        scribble(&vandal);
        hand_lane_close(&vandal.lane);
        free(vandal.sound.bytes);
    }
    bystander_finish();
}

int main(void)
{
    for (struct kind *kind = kinds; kind < kinds + KINDS; kind++)
        add_test_in_each_precision(kind->recipe.name, test_garbage_records, kind);
    return run_added_tests();
}
