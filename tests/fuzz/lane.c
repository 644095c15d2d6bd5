/* A lane as the dispatcher and the workers read it. An input is a list of writes to a sample's lane: frames, bells,
 * cancel words and any bytes at all. A bystander with the same program must then still get its bits. */
#include "protocol/frame.h"
#include "tests/fuzz/rig.h"

#include <string.h>
#include <sys/socket.h>

#define MOST_WRITES 32
#define MOST_ATOMS_A_BELL 1000 /* in one that is meant to be sound */

/* All that lasts from one input to the next, for a sample. */
struct stage {
    const struct sample *sample;
    struct erg_program *program;
    struct erg_codec codec;
    struct rig_lane bystander;
    double *want, *got; /* the energy, then the forces */
};

struct scribbler {
    struct stage *stage;
    struct choices choices;
    struct rig_lane lane;
    uint32_t bells, cancels;
    union erg_bell next; /* the bell that the frames being written are for */
};

static void evaluate(const struct stage *stage, double *answer)
{
    const struct sample *sample = stage->sample;
    const struct erg_request request = { 1, sample->positions, stage->codec.periodic ? stage->codec.box : NULL, answer,
                                         .forces = answer + 1 };
    insist(rig_evaluate(&stage->bystander, &request) >= 0);
}

static size_t answer_bytes(const struct stage *stage)
{
    return (1 + 3 * stage->sample->model->atoms) * sizeof(double);
}

static struct stage *stage_at(size_t index)
{
    static struct stage stages[SAMPLES];
    struct stage *stage = &stages[index];
    if (stage->sample)
        return stage;
    const struct sample *sample = stage->sample = sample_at(index);
    insist(erg__program_load(&stage->program, rig_engine(), sample->model) == 0);
    insist(erg__codec_init(&stage->codec, sample->model) == 0);
    insist(erg__codec_use_box(&stage->codec, sample->box[0] != 0 ? sample->box : NULL) == 0);
    rig_open(&stage->bystander, stage->program, sample->model, ERG_MIXED);
    stage->want = malloc(answer_bytes(stage));
    stage->got = malloc(answer_bytes(stage));
    evaluate(stage, stage->want);
    return stage;
}

static char *choose_frame(struct scribbler *scribbler)
{
    const struct erg_lane_layout *layout = &scribbler->stage->program->layout;
    size_t frame = choose(&scribbler->choices, scribbler->next.frames);
    return (char *)scribbler->lane.head + layout->input + (size_t)scribbler->next.slot * layout->slot_bytes +
           (frame * layout->frame_bytes << (scribbler->next.flags & ERG_WIDE));
}

static void write_sound_frame(struct scribbler *scribbler)
{
    struct stage *stage = scribbler->stage;
    erg__frame_write(&stage->codec, stage->sample->positions, scribbler->next.flags & ERG_WIDE,
                     choose_frame(scribbler));
}

static void choose_next_bell(struct scribbler *scribbler)
{
    const struct erg_program *program = scribbler->stage->program;
    union erg_bell *bell = &scribbler->next;
    bell->flags = choose(&scribbler->choices, 256) & (ERG_REQUEST_FLAGS | ERG_RUN_ALONE | ERG_MORE_FOLLOW);
    bell->slot = (uint8_t)choose(&scribbler->choices, program->layout.slots);
    size_t fit = program->layout.frames >> (bell->flags & ERG_WIDE), quick = MOST_ATOMS_A_BELL / program->plan.atoms;
    bell->frames =
        (uint16_t)(1 + choose(&scribbler->choices, choose(&scribbler->choices, 4) ? 1 : ERG_MIN(fit, quick)));
    write_sound_frame(scribbler);
}

static void write_cell_word(struct scribbler *scribbler)
{
    void *frame = choose_frame(scribbler);
    size_t word = choose(&scribbler->choices, ERG_CELL_WORDS);
    double value = choose_number(&scribbler->choices);
    if (scribbler->next.flags & ERG_WIDE)
        ((double *)frame)[word] = value;
    else
        ((float *)frame)[word] = (float)value;
}

/* Eight bytes of the input, over and over, somewhere in the area. */
static void write_bytes(struct scribbler *scribbler, void *area, size_t bytes)
{
    uint8_t pattern[8];
    choose_bytes(&scribbler->choices, pattern, sizeof pattern);
    size_t from = choose(&scribbler->choices, bytes);
    size_t count = choose(&scribbler->choices, 2) ? sizeof pattern : choose(&scribbler->choices, bytes);
    for (size_t k = from; k < ERG_MIN(from + count, bytes); k++)
        ((volatile uint8_t *)area)[k] = pattern[k % sizeof pattern];
}

static void write_in_frame(struct scribbler *scribbler)
{
    size_t bytes = (size_t)scribbler->stage->program->layout.frame_bytes << (scribbler->next.flags & ERG_WIDE);
    write_bytes(scribbler, choose_frame(scribbler), bytes);
}

static void write_in_head(struct scribbler *scribbler)
{
    write_bytes(scribbler, scribbler->lane.head, sizeof(struct erg_lane_head));
}

static void write_anywhere(struct scribbler *scribbler)
{
    write_bytes(scribbler, scribbler->lane.head, scribbler->stage->program->layout.bytes);
}

static void publish(struct scribbler *scribbler, uint64_t *to, uint64_t word)
{
    __atomic_store_n(to, word, __ATOMIC_RELEASE);
    (void)send(scribbler->lane.caller_socket, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void ring(struct scribbler *scribbler, union erg_bell bell)
{
    bell.number = ++scribbler->bells;
    publish(scribbler, &scribbler->lane.head->bells[bell.number % ERG_SLOTS], bell.word);
}

static void ring_sound_bell(struct scribbler *scribbler)
{
    ring(scribbler, scribbler->next);
    choose_next_bell(scribbler);
}

/* Each field is near its limit as often as not. */
static void ring_any_bell(struct scribbler *scribbler)
{
    struct choices *choices = &scribbler->choices;
    const struct erg_lane_layout *layout = &scribbler->stage->program->layout;
    union erg_bell bell = scribbler->next;
    if (choose(choices, 2))
        choose_bytes(choices, &bell.word, sizeof bell.word);
    if (choose(choices, 2))
        bell.frames = (uint16_t)((layout->frames >> choose(choices, 2)) + choose(choices, 3));
    if (choose(choices, 2))
        bell.slot = (uint8_t)(layout->slots - 1 + choose(choices, 2));
    ring(scribbler, bell);
}

static void cancel(struct scribbler *scribbler)
{
    union erg_cancel word = { .count = ++scribbler->cancels, .through = scribbler->bells };
    size_t how = choose(&scribbler->choices, 4);
    if (how == 1)
        word.through += (uint32_t)choose(&scribbler->choices, 4 * ERG_SLOTS) - 2 * ERG_SLOTS;
    if (how == 2)
        choose_bytes(&scribbler->choices, &word.word, sizeof word.word);
    scribbler->bells = word.through;
    publish(scribbler, &scribbler->lane.head->cancel, word.word);
}

/* The dispatcher has then looked at this lane too. */
static void check_bystander(struct scribbler *scribbler)
{
    const struct stage *stage = scribbler->stage;
    evaluate(stage, stage->got);
    insist(memcmp(stage->got, stage->want, answer_bytes(stage)) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static void (*const writes[])(struct scribbler *) = {
        ring_sound_bell, ring_sound_bell, ring_sound_bell,   ring_any_bell,   cancel,
        write_cell_word, write_cell_word, write_cell_word,   write_in_frame,  write_in_frame,
        write_in_head,   write_anywhere,  write_sound_frame, check_bystander,
    };
    struct scribbler scribbler = { .choices = { data, size } };
    scribbler.stage = stage_at(choose(&scribbler.choices, SAMPLES));
    bool leaves_early = choose(&scribbler.choices, 4) == 1;
    rig_open(&scribbler.lane, scribbler.stage->program, NULL, ERG_MIXED);
    choose_next_bell(&scribbler);
    for (int count = 0; scribbler.choices.size && count < MOST_WRITES; count++)
        writes[choose(&scribbler.choices, ERG_COUNT(writes))](&scribbler);
    check_bystander(&scribbler);
    if (!leaves_early)
        rig_await_rest();
    rig_close(&scribbler.lane);
    return 0;
}
