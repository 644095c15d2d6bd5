/* The caller's end of a lane, with the test in the daemon's place: moments that a real one hits only by chance. */
#include "protocol/caller.h"
#include "protocol/lane.h"
#include "tests/support/springs.h"
#include "tests/watch_daemon.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static struct erg_caller *caller;
static struct erg_lane_layout layout;
static struct erg_lane_head *head;
static int ends[2];

static void attach(void)
{
    head = shared_memory(layout.bytes);
    require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
    erg__caller_attach(caller, head, ends[0], 0);
}

static void replace_lane(uint32_t named)
{
    head->named = named;
    close(ends[1]);
    assert_int_equal(erg__caller_look(caller, true), ERG_LANE_LOST);
    erg__caller_detach(caller);
    close(ends[0]);
    attach();
}

static int start(void **state)
{
    (void)state;
    erg_model *model = spring_model(SPRING_ENERGY);
    assert_ok(erg__model_validate(model));
    assert_ok(erg__caller_create(&caller, model, ERG_MIXED));
    erg_model_free(model);
    layout = *erg__caller_layout(caller);
    attach();
    return 0;
}

static int finish(void **state)
{
    (void)state;
    erg__caller_free(caller);
    return close(ends[0]) | close(ends[1]);
}

static union erg_bell bell_at(uint32_t number)
{
    return (union erg_bell){ .word = head->bells[number % ERG_SLOTS] };
}

static void *in_slot_of(uint32_t number, uint32_t offset)
{
    assert_int_equal(bell_at(number).number, number);
    return (char *)head + (size_t)bell_at(number).slot * layout.slot_bytes + offset;
}

static void answer(uint32_t number, double energy)
{
    for (size_t frame = 0; frame < bell_at(number).frames; frame++)
        ((double *)in_slot_of(number, layout.energies))[frame] = energy;
}

static void answer_forces(uint32_t number, size_t frame, size_t components, float force)
{
    for (size_t k = 0; k < components; k++)
        ((float *)in_slot_of(number, layout.forces + frame * layout.frame_bytes))[k] = force;
}

static uint32_t slot_bit(uint32_t number)
{
    return 1U << bell_at(number).slot;
}

/* A bit for each of the first bells that has the flag. */
static unsigned flagged(unsigned flag)
{
    unsigned bits = 0;
    for (uint32_t number = 1; number <= ERG_SLOTS; number++)
        bits |= (bell_at(number).flags & flag ? 1U : 0U) << (number - 1);
    return bits;
}

static void a_half_taken_answer_is_taken_again_whole(void **state)
{
    (void)state;
    struct erg_request request = spring_request(3);
    request.forces = allocate(3, 6 * sizeof(double));
    assert_ok(erg__caller_submit(caller, &request));
    answer(1, 10);
    answer_forces(1, 0, 6, 1);
    answer_forces(1, 1, 4, 1);
    answer_forces(1, 2, 6, 1);
    replace_lane(0);
    assert_int_equal(erg__caller_progress(caller), 1);
    assert_int_equal(bell_at(1).frames, 2);

    answer(1, 20);
    answer_forces(1, 0, 6, 2);
    answer_forces(1, 1, 6, 2);
    assert_int_equal(erg__caller_poll(caller, false), 1);
    assert_same_bits(request.energies, ((double[]){ 10, 20, 20 }), 3);
    for (size_t k = 0; k < 18; k++)
        assert_near(request.forces[k], k < 6 ? 1 : 2, 0);
}

static void only_a_suspect_that_is_named_alone_is_blamed(void **state)
{
    (void)state;
    struct erg_request requests[] = { spring_request(1), spring_request(2 * layout.frames + 1), spring_request(2) };
    for (size_t i = 0; i < ERG_COUNT(requests); i++)
        assert_ok(erg__caller_submit(caller, &requests[i]));
    assert_int_equal(flagged(ERG_MORE_FOLLOW), 0x6);
    assert_int_equal(flagged(ERG_RUN_ALONE), 0);

    replace_lane(slot_bit(3) | ERG_NAMED_ALONE); /* Alone, but only the first time. */
    assert_int_equal(flagged(ERG_RUN_ALONE), 0x4);
    replace_lane(0); /* a kill */
    assert_int_equal(flagged(ERG_RUN_ALONE), 0x4);
    replace_lane(slot_bit(3) | slot_bit(5));
    assert_int_equal(flagged(ERG_RUN_ALONE), 0x14);

    replace_lane(slot_bit(3) | ERG_NAMED_ALONE);
    assert_int_equal(bell_at(1).frames, 1);
    assert_int_equal(bell_at(2).frames, 2);
    assert_int_equal(bell_at(3).word, 0);
    answer(1, 1);
    answer(2, 3);
    assert_int_equal(erg__caller_poll(caller, false), 1);
    assert_error(erg__caller_poll(caller, false), ERG_E_FAULT, "twice");
    assert_int_equal(erg__caller_poll(caller, false), 1);
    assert_near(requests[0].energies[0] + requests[2].energies[1], 4, 0);
}

static void nothing_is_rung_or_ended_until_a_cancel_is_confirmed(void **state)
{
    (void)state;
    struct erg_request cancelled = spring_request(2), next = spring_request(1);
    assert_ok(erg__caller_submit(caller, &cancelled));
    erg__caller_cancel(caller);
    assert_int_equal(head->cancel, ((union erg_cancel){ .count = 1, .through = 1 }).word);
    assert_ok(erg__caller_submit(caller, &next));
    answer(1, 10); /* from a worker that has yet to hear of it */
    assert_int_equal(erg__caller_poll(caller, false), 0);
    assert_int_equal(bell_at(2).word, 0);

    head->cancelled = head->cancel;
    assert_error(erg__caller_poll(caller, false), ERG_E_CANCELLED, "cancelled");
    assert_int_equal(erg__caller_poll(caller, false), 0);
    answer(2, 20);
    assert_int_equal(erg__caller_poll(caller, false), 1);
    assert_near(cancelled.energies[0], 0, 0);
    assert_near(next.energies[0], 20, 0);
}

static void a_pulse_is_a_sign_of_life(void **state)
{
    (void)state;
    struct erg_request request = spring_request(1);
    assert_ok(erg__caller_submit(caller, &request));
    uint64_t before = erg__caller_signs_of_life(caller);
    assert_int_equal(erg__caller_poll(caller, true), 0);
    assert_int_equal(erg__caller_signs_of_life(caller), before);
    head->pulse++;
    assert_int_not_equal(erg__caller_signs_of_life(caller), before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_half_taken_answer_is_taken_again_whole, start, finish),
        cmocka_unit_test_setup_teardown(only_a_suspect_that_is_named_alone_is_blamed, start, finish),
        cmocka_unit_test_setup_teardown(nothing_is_rung_or_ended_until_a_cancel_is_confirmed, start, finish),
        cmocka_unit_test_setup_teardown(a_pulse_is_a_sign_of_life, start, finish),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
