#include "tests/support/mixed_load.h"

#include "protocol/model_wire.h"
#include "tests/support/by_hand.h"
#include "tests/support/errands.h"
#include "tests/support/physics.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BATCH_ATOMS 8000 /* in all the frames of the longest batch: several slots of a small model's lane */
#define PAUSE_EVERY_MS 700
#define PAUSE_MS (6 * LOAD_PARK_MS)
#define RESIDENT_SUBJECTS 2
#define MOST_VISITS 8

static const char *const case_names[] = {
    "ala2-vacuum", "ala2-obc", "hostguest-vacuum",       "peptide-gbn2",
    "lj-fluid",    "ala2-pme", "ljpme-coarse-triclinic", "sites-cmap-ewald",
};
static const struct recipe searched = { "large enough for a GPU to search", 3200, ERG_PME, .mesh = { 32, 30, 28 } };

struct subject {
    struct test_case input;              /* with few frames */
    struct answers want[ERG_DOUBLE + 1]; /* for those */
    struct answers batch;                /* room for the longest, whose frames are those over and over */
    struct errand_end ends[ERRANDS][ERG_DOUBLE + 1];
};

/* A handle, through liberg or on the socket. */
struct use {
    const struct subject *subject;
    enum erg_precision precision;
    erg_handle *handle;
    char id[ERG_ID_SIZE];
};

static struct subject subjects[ERG_COUNT(case_names) + 1];
static struct load *load;
static uint64_t seed; /* this process's */

static struct answers prepare_batch(const struct test_case *input)
{
    struct test_case batch = *input;
    batch.frames = ERG_MAX(2, BATCH_ATOMS / input->atoms);
    batch.positions = allocate(batch.frames * input->atoms, sizeof(double[3]));
    batch.boxes = input->boxes ? allocate(batch.frames, sizeof(double[9])) : NULL;
    for (size_t frame = 0; frame < batch.frames; frame++) {
        size_t source = frame % input->frames;
        memcpy(case_positions(&batch, frame), case_positions(input, source), input->atoms * sizeof(double[3]));
        if (batch.boxes)
            memcpy(case_box(&batch, frame), case_box(input, source), sizeof(double[9]));
    }
    return answers_prepare(&batch, 0, batch.frames, WITH_ALL);
}

static void prepare_subject(struct subject *subject, struct test_case input)
{
    *subject = (struct subject){ .input = input, .batch = prepare_batch(&input) };
    struct result expected = input.expected ? (struct result){ 0 } : oracle(&input, 0);
    for (enum erg_precision precision = ERG_MIXED; precision <= ERG_DOUBLE; precision++) {
        subject->want[precision] = answers_alone(&input, precision);
        for (size_t frame = 0; frame < input.frames; frame++) {
            struct result got = answers_result(&subject->want[precision], input.model, frame);
            if (input.expected)
                assert_expected(&got, &input, frame, precision);
            else
                assert_result(&got, &expected, input.atoms, precision);
        }
    }
    while (input.model->tables[ERG_MASSES].count < input.atoms)
        add_row(input.model, ERG_MASSES, NULL, VALUES(1));
    for (enum errand errand = 0; errand < ERRANDS; errand++)
        for (enum erg_precision precision = ERG_MIXED; precision <= ERG_DOUBLE; precision++)
            subject->ends[errand][precision] = errand_alone(errand, &input, precision);
}

struct load *load_prepare(void)
{
    for (size_t i = 0; i < ERG_COUNT(case_names); i++)
        prepare_subject(&subjects[i], case_load(case_names[i]));
    prepare_subject(&subjects[ERG_COUNT(case_names)], case_make(&searched, 1, 1));
    return load = shared_memory(sizeof *load);
}

static void begin(const struct load_client *client)
{
    seed = client->seed;
    if (client->user != getuid())
        become_user(client->user, client->user);
}

/* By the clock, so that all pause together. */
static void pause_if_due(void)
{
    int into_cycle = (int)(erg__now_ns() / ERG_NS_PER_MS % PAUSE_EVERY_MS);
    if (into_cycle < PAUSE_MS)
        sleep_ms(PAUSE_MS - into_cycle);
}

/* Small models come up most. With another mass a model is new to the daemon, and has the same energies. */
static struct use draw_use(bool new_model)
{
    size_t among = 1 + random_below(&seed, ERG_COUNT(subjects));
    const struct subject *subject = &subjects[random_below(&seed, among)];
    subject->input.model->tables[ERG_MASSES].values[0] = new_model ? random_between(&seed, 1, 200) : 1;
    return (struct use){ .subject = subject, .precision = random_below(&seed, 3) ? ERG_MIXED : ERG_DOUBLE };
}

static struct use open_on_lane(struct use use)
{
    use.handle = daemon_open(shared_daemon(), use.subject->input.model, use.precision);
    load->opens++;
    return use;
}

static struct use open_on_socket(struct use use, int control, struct erg_draft request)
{
    snprintf(use.id, sizeof use.id, "%s", json_string(hand_ask(control, &request)->head, "handle"));
    load->opens++;
    return use;
}

static struct answers draw_request(const struct subject *subject)
{
    struct answers answers = subject->batch;
    struct erg_request *request = &answers.request;
    request->frames = random_below(&seed, 4) ? 1 : 1 + random_below(&seed, request->frames);
    request->terms = random_below(&seed, 2) ? request->terms : NULL;
    request->forces = random_below(&seed, 2) ? request->forces : NULL;
    request->virials = random_below(&seed, 4) ? NULL : request->virials;
    return answers;
}

static void check(const struct use *use, const struct answers *got)
{
    for (size_t frame = 0; frame < got->request.frames; frame++)
        assert_same_frame(got, frame, &use->subject->want[use->precision], frame % use->subject->input.frames);
    load->frames += (long)got->request.frames;
}

static void evaluate_on_lane(const struct use *use)
{
    struct answers answers = draw_request(use->subject);
    answers_fill(&answers, use->handle);
    check(use, &answers);
}

static void run_an_errand(const struct use *use)
{
    const enum errand errand = (enum errand)random_below(&seed, ERRANDS);
    const struct errand_end *want = &use->subject->ends[errand][use->precision];
    struct errand_end got = { .positions = use->subject->batch.request.forces };
    errand_run(errand, use->handle, &use->subject->input, &got);
    assert_same_bits(&got.energy, &want->energy, 1);
    assert_same_bits(got.positions, want->positions, 3 * use->subject->input.atoms);
    load->errands++;
}

static void copy_array(void *to, const struct erg_msg *reply, const char *key, enum erg_element element, size_t count)
{
    struct erg_array array;
    assert_ok(erg__msg_array(reply, reply->head, key, element, &array));
    assert_int_equal(array.count, count);
    memcpy(to, array.items, count * element);
    free(array.items);
}

static void evaluate_on_socket(const struct use *use, int control)
{
    struct answers answers = draw_request(use->subject);
    struct erg_request *request = &answers.request;
    request->terms = request->virials = NULL;
    struct erg_draft draft = draft_evaluate(use->id, request, answers.atoms);
    const struct erg_msg *reply = hand_ask(control, &draft);
    copy_array(request->energies, reply, "energies", ERG_FLOAT64, request->frames);
    copy_array(request->statuses, reply, "statuses", ERG_INT32, request->frames);
    if (request->forces)
        copy_array(request->forces, reply, "forces", ERG_FLOAT64, request->frames * answers.atoms * 3);
    check(use, &answers);
}

/* The frames that were answered first count too. */
static void cancel_a_batch(const struct use *use)
{
    struct answers answers = use->subject->batch;
    assert_ok(erg_submit(use->handle, &answers.request));
    usleep((useconds_t)random_below(&seed, 300));
    assert_ok(erg_poll(use->handle));
    answers.request.frames = erg_progress(use->handle);
    assert_ok(erg_cancel(use->handle));
    check(use, &answers);
    load->cancels++;
}

static void use_a_loaded_model(int control)
{
    struct use use = draw_use(true);
    char model[ERG_ID_SIZE];
    erg_client *client = daemon_connect(shared_daemon());
    assert_ok(erg_load(client, use.subject->input.model, model));
    struct erg_draft request = erg__draft("open");
    erg__draft_text(&request, request.head, "model", model);
    erg__draft_text(&request, request.head, "precision", erg__precision_names[use.precision]);
    use = open_on_socket(use, control, request);
    assert_ok(erg_unload(client, model));
    erg_disconnect(client);
    evaluate_on_socket(&use, control);
    hand_release(control, use.id);
}

void load_resident(void *client)
{
    begin(client);
    int control = hand_connect(shared_daemon());
    struct use lanes[RESIDENT_SUBJECTS], plain = { .subject = subjects, .precision = ERG_DOUBLE };
    plain = open_on_socket(plain, control, draft_open(subjects->input.model, plain.precision, false));
    for (size_t i = 0; i < RESIDENT_SUBJECTS; i++)
        lanes[i] = open_on_lane((struct use){ .subject = &subjects[i], .precision = i % 2 });
    while (!load->over) {
        for (; !load->resting; pause_if_due()) {
            for (size_t i = 0; i < 10 * RESIDENT_SUBJECTS; i++)
                evaluate_on_lane(&lanes[i % RESIDENT_SUBJECTS]);
            evaluate_on_socket(&plain, control);
        }
        for (load->residents_at_rest++; load->resting && !load->over;)
            sleep_ms(1);
        load->residents_at_rest--;
    }
}

void load_regular(void *client)
{
    begin(client);
    int control = hand_connect(shared_daemon());
    struct use use = open_on_lane(draw_use(false));
    for (; !load->resting; pause_if_due()) {
        size_t choice = random_below(&seed, 32);
        if (choice < 2) {
            erg_close(use.handle);
            use = open_on_lane(draw_use(choice));
        } else if (choice == 2) {
            use_a_loaded_model(control);
        } else if (choice == 3) {
            require(json_number(hand_status(control), "handles") >= 1);
        } else if (choice < 6) {
            cancel_a_batch(&use);
        } else if (choice < 9) {
            run_an_errand(&use);
        } else {
            evaluate_on_lane(&use);
        }
    }
    erg_close(use.handle);
}

void load_visitor(void *client)
{
    begin(client);
    pause_if_due();
    struct use use = draw_use(true);
    int control = random_below(&seed, 4) ? -1 : hand_connect(shared_daemon());
    use = control < 0 ? open_on_lane(use)
                      : open_on_socket(use, control, draft_open(use.subject->input.model, use.precision, false));
    for (size_t visits = 1 + random_below(&seed, MOST_VISITS); visits--;)
        if (control < 0)
            evaluate_on_lane(&use);
        else
            evaluate_on_socket(&use, control);
    if (control < 0 && random_below(&seed, 3) == 0)
        run_an_errand(&use);
    if (control < 0 && random_below(&seed, 2)) {
        assert_ok(erg_submit(use.handle, &use.subject->batch.request));
        raise(SIGKILL);
    }
}
