/* Whatever a client writes in its lane, for every kind of model, it hurts only itself. */
#include "protocol/caller.h"
#include "protocol/topology.h"
#include "protocol/variables.h"
#include "tests/support/by_hand.h"
#include "tests/support/garbage.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#define MOST_FRAMES 40
#define PASSES 3 /* through every set of flags */
#define LANES 3
#define SCRIBBLES 6
#define PILE_SIDE 4 /* in cells of 216 atoms */
#define VAST_PILE_SIDE 10
#define VAST_PILE_TURNS 20

/* The model's frame as liberg would write it, and the flags of its bell. */
struct sound {
    void *frame;
    size_t bytes;
    uint8_t flags;
    struct erg_variables variables;
};

/* A caller writes it, in a lane that nobody serves. */
static struct sound write_sound(const struct test_case *input, const struct erg_lane_layout *layout,
                                enum erg_precision precision)
{
    struct erg_caller *caller;
    struct erg_topology topology;
    const struct answers answers = answers_prepare(input, 0, 1, ENERGIES_ONLY);
    struct erg_lane_head *lane = mmap(NULL, layout->bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int ends[2];
    require(lane != MAP_FAILED && socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    assert_ok(erg__caller_create(&caller, input->model, precision));
    erg__caller_attach(caller, lane, ends[0], 0);
    assert_ok(erg__caller_submit(caller, &answers.request));
    const union erg_bell bell = { .word = lane->bells[1] };
    assert_int_equal(bell.frames, 1);
    assert_ok(erg__topology_init(&topology, input->model));
    struct sound sound = { .bytes = (size_t)layout->frame_bytes << (bell.flags & ERG_WIDE),
                           .flags = bell.flags & ERG_REQUEST_FLAGS,
                           .variables = erg__variables_of(input->model, topology.sites) };
    sound.frame = copy_of((char *)lane + layout->input + (size_t)bell.slot * layout->slot_bytes, sound.bytes);
    erg__topology_fini(&topology);
    erg__caller_free(caller);
    munmap(lane, layout->bytes);
    close(ends[0]);
    close(ends[1]);
    return sound;
}

/* The positions stay sound, so that the work goes on. Counts and parts are drawn near the range that is allowed. */
static void spoil_variables(char *frame, const struct sound *sound, uint64_t *seed)
{
    const bool wide = sound->flags & ERG_WIDE;
    const uint64_t one_in = 1 + random_below(seed, 9);
    for (size_t word = sound->variables.head; word < sound->variables.frame_words; word++) {
        if (word <= sound->variables.head + ERG_VARIABLE_EXTRAS && random_below(seed, 4))
            put_real(frame, word, wide,
                     (double)random_below(seed, 2 * ERG_MOST_STATES) / (random_below(seed, 2) ? 1 : 8));
        else if (!random_below(seed, one_in))
            put_real(frame, word, wide, draw_garbage(seed, wide));
    }
}

static void write_garbage(char *frame, const struct sound *sound, uint64_t *seed)
{
    bool wide = sound->flags & ERG_WIDE;
    size_t cell_bytes = ERG_CELL_WORDS * sizeof(float) << wide, choice = random_below(seed, 8);
    memcpy(frame, sound->frame, sound->bytes);
    if (sound->variables.head && random_below(seed, 2)) {
        spoil_variables(frame, sound, seed);
        return;
    }
    if (choice == 0)
        fill_randomly(frame, sound->bytes, seed);
    else if (choice == 1)
        memset(frame + cell_bytes, (int)random_below(seed, 256), sound->bytes - cell_bytes);
    else if (choice <= 3)
        fill_randomly(frame + cell_bytes, sound->bytes - cell_bytes, seed);
    if (choice != 0)
        spoil_cell(frame, wide, seed);
}

/* Half have one frame, which is what a parcel takes. */
static union erg_bell draw_bell(const struct erg_lane_layout *layout, unsigned flags, uint64_t *seed)
{
    size_t most = ERG_MIN(layout->frames >> (flags & ERG_WIDE), MOST_FRAMES);
    return (union erg_bell){ .frames = (uint16_t)(random_below(seed, 2) ? 1 : 1 + random_below(seed, most)),
                             .slot = (uint8_t)random_below(seed, layout->slots),
                             .flags = (uint8_t)flags };
}

static double sound_energy(struct hand_lane *lane, const struct sound *sound)
{
    union erg_bell bell = { .frames = 1, .flags = sound->flags };
    memcpy(hand_lane_at(lane, lane->layout.input, 0), sound->frame, sound->bytes);
    hand_lane_ring(lane, bell);
    return *hand_lane_await(lane, bell);
}

/* Each is answered, and leaves nothing behind in the lane's scratch space that would change a sound frame's bits. */
static void test_garbage_frames(void **state)
{
    const struct trial *trial = *state;
    const struct known *known = known_kind(trial);
    uint64_t seed = known->input.atoms + trial->precision;
    bystander_start(known, trial->precision);
    struct hand_lane lane = hand_lane_open(shared_daemon(), known->input.model, HAND_SERVED);
    struct sound sound = write_sound(&known->input, &lane.layout, trial->precision);
    /* With variables, the caller adds a part of the energy. */
    const double want =
        sound.variables.head ? sound_energy(&lane, &sound) : *known->want[trial->precision].request.energies;
    require(isfinite(want));
    for (unsigned flags = sound.flags & ERG_WIDE; flags < PASSES * (ERG_REQUEST_FLAGS + 1); flags += 2) {
        union erg_bell bell = draw_bell(&lane.layout, flags & ERG_REQUEST_FLAGS, &seed);
        for (size_t frame = 0; frame < bell.frames; frame++)
            write_garbage((char *)hand_lane_at(&lane, lane.layout.input, bell.slot) + frame * sound.bytes, &sound,
                          &seed);
        hand_lane_ring(&lane, bell);
        const double *energies = hand_lane_await(&lane, bell);
        for (size_t frame = 0; frame < bell.frames; frame++)
            assert_false(isnan(energies[frame]));
    }
    const double after = sound_energy(&lane, &sound);
    assert_same_bits(&after, &want, 1);
    hand_lane_close(&lane);
    bystander_finish();
}

static void ring_every_slot(struct hand_lane *lane, const struct sound *sound, uint64_t *seed)
{
    for (unsigned slot = 0; slot < lane->layout.slots; slot++) {
        unsigned outputs = random_bits(seed) & ERG_REQUEST_FLAGS & ~ERG_WIDE;
        union erg_bell bell = draw_bell(&lane->layout, sound->flags | outputs, seed);
        for (size_t frame = 0; frame < bell.frames; frame++)
            memcpy((char *)hand_lane_at(lane, lane->layout.input, bell.slot) + frame * sound->bytes, sound->frame,
                   sound->bytes);
        hand_lane_ring(lane, bell);
    }
}

/* Random bits are almost never the count or the number that is due, so these are put in by hand. */
static void scribble_on_head(struct hand_lane *lane, uint32_t cancels, uint64_t *seed)
{
    fill_randomly(lane->head, sizeof *lane->head, seed);
    union erg_cancel cancel = { .count = cancels, .through = lane->bells + (uint32_t)random_below(seed, 19) - 9 };
    union erg_bell bell = { .word = random_bits(seed) };
    bell.number = lane->bells + 1;
    if (random_below(seed, 2))
        __atomic_store_n(&lane->head->cancel, cancel.word, __ATOMIC_RELAXED);
    if (cancels == SCRIBBLES)
        __atomic_store_n(&lane->head->bells[bell.number % ERG_SLOTS], bell.word, __ATOMIC_RELAXED);
    hand_send(lane->socket, "", 1);
}

/* The head is spared at first, so that the requests go on while their frames and answers change. */
static void test_scribbling(void **state)
{
    const struct trial *trial = *state;
    const struct known *known = known_kind(trial);
    uint64_t seed = known->input.atoms + trial->precision;
    bystander_start(known, trial->precision);
    for (int round = 0; round < LANES; round++) {
        struct hand_lane lane = hand_lane_open(shared_daemon(), known->input.model, HAND_SERVED);
        struct sound sound = write_sound(&known->input, &lane.layout, trial->precision);
        for (uint32_t pass = 1; pass <= SCRIBBLES; pass++) {
            ring_every_slot(&lane, &sound, &seed);
            fill_randomly(hand_lane_at(&lane, lane.layout.input, 0), lane.layout.bytes - lane.layout.input, &seed);
            if (pass > SCRIBBLES / 2 || round == 0)
                scribble_on_head(&lane, pass, &seed);
        }
        bystander_await();
        hand_lane_close(&lane);
    }
    bystander_finish();
}

/* Every atom is then every other's neighbour, which the plan's items were not sized for. */
static struct test_case make_pile(size_t side)
{
    static const struct recipe recipe = { "a cell", 216, ERG_PME, .no_bonded = true, .mesh = { 10, 10, 10 } };
    struct test_case cell = case_make(&recipe, 1, 1), pile = case_tile(&cell, side);
    case_free(&cell);
    memset(pile.positions, 0, pile.atoms * sizeof(double[3]));
    return pile;
}

static void test_pile_is_a_clash(void **state)
{
    const struct trial *trial = *state;
    struct test_case pile = make_pile(PILE_SIDE);
    bystander_start(known_kind(trial), ERG_MIXED);
    erg_handle *handle = daemon_open(shared_daemon(), pile.model, trial->precision);
    assert_int_equal(answers_of(handle, &pile, WITH_FORCES).request.statuses[0], ERG_CLASH);
    erg_close(handle);
    bystander_finish();
    case_free(&pile);
}

/* Its pairs would take a CPU minutes. Neither the bystander nor the closing of its lane may wait for them. */
static void test_vast_pile_holds_up_nobody(void **state)
{
    struct test_case pile = make_pile(VAST_PILE_SIDE);
    struct answers answers = answers_prepare(&pile, 0, 1, WITH_FORCES);
    bystander_start(known_kind(*state), ERG_MIXED);
    erg_handle *handle = daemon_open(shared_daemon(), pile.model, ERG_DOUBLE);
    assert_ok(erg_submit(handle, &answers.request));
    for (int turn = 0; turn < VAST_PILE_TURNS; turn++, sleep_ms(10))
        bystander_await();
    erg_close(handle);
    bystander_finish();
    case_free(&pile);
}

int main(void)
{
    for (struct kind *kind = kinds; kind < kinds + KINDS; kind++) {
        add_test_in_each_precision(text_of("garbage frames: %s", kind->recipe.name), test_garbage_frames, kind);
        add_test_in_each_precision(text_of("scribbling: %s", kind->recipe.name), test_scribbling, kind);
    }
    add_test_in_each_precision("a pile of atoms in one spot is a clash", test_pile_is_a_clash, kinds);
    add_test("a vast pile holds up nobody", test_vast_pile_holds_up_nobody, kinds);
    return run_added_tests();
}
