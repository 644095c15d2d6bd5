/* A lane as the dispatcher and the workers read it. An input is a list of writes to a sample's lane, of any use: frames
 * or records, bells, cancel words and any bytes at all. A bystander with the same model must then still get its bits.
 */
#include "protocol/contact_record.h"
#include "protocol/frame.h"
#include "protocol/group_record.h"
#include "protocol/molecules.h"
#include "protocol/pose_record.h"
#include "tests/fuzz/rig.h"
#include "tests/support/sound_record.h"

#include <string.h>
#include <sys/socket.h>

#define MOST_WRITES 32
#define MOST_ATOMS_A_BELL 1000            /* in one that is meant to be sound */
#define MOST_STEPS 16                     /* moves or rounds that a sound record asks for */
#define MOST_REST_NS (50 * ERG_NS_PER_MS) /* A record may ask for work without end. */

/* All that lasts from one input to the next, for a sample. */
struct stage {
    const struct sample *sample;
    struct erg_program *programs[ERG_USE_COUNT];
    struct sound_record records[ERG_USE_COUNT][2]; /* narrow and wide */
    struct erg_rows ligand;
    struct erg_codec codec;
    struct rig_lane bystander;
    double *want, *got; /* the energy, then the forces */
};

struct scribbler {
    struct stage *stage;
    enum erg_use use;
    const struct erg_program *program;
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

/* The last molecule, or if that is everything the last atom: an engine is safe with any ligand. */
static struct erg_rows ligand_of(const struct erg_model *model)
{
    struct erg_molecules molecules;
    const struct erg_rows marks = { .count = model->atoms, .values = calloc(model->atoms, sizeof(double)) };
    insist(marks.values && erg__molecules_init(&molecules, model) == 0);
    for (size_t atom = 0; atom < model->atoms; atom++)
        marks.values[atom] =
            molecules.count > 1 ? (size_t)molecules.of_atom[atom] == molecules.count - 1 : atom == model->atoms - 1;
    erg__molecules_fini(&molecules);
    return marks;
}

static struct stage *stage_at(size_t index)
{
    static struct stage stages[SAMPLES];
    struct stage *stage = &stages[index];
    if (stage->sample)
        return stage;
    const struct sample *sample = stage->sample = sample_at(index);
    const double *box = sample->box[0] != 0 ? sample->box : NULL;
    for (struct erg_model model = *sample->model; model.use < ERG_USE_COUNT; model.use++) {
        if (model.use == ERG_FOR_POSES)
            model.tables[ERG_LIGAND] = stage->ligand = ligand_of(sample->model);
        insist(erg__program_load(&stage->programs[model.use], rig_engine(), &model) == 0);
        for (int wide = 0; model.use != ERG_FOR_ENERGIES && wide < 2; wide++)
            insist((stage->records[model.use][wide] = sound_record_of(&model, sample->positions, box, wide)).bytes);
    }
    insist(erg__codec_init(&stage->codec, sample->model) == 0);
    insist(erg__codec_use_box(&stage->codec, box) == 0);
    rig_open(&stage->bystander, stage->programs[ERG_FOR_ENERGIES], sample->model, ERG_MIXED);
    stage->want = malloc(answer_bytes(stage));
    stage->got = malloc(answer_bytes(stage));
    evaluate(stage, stage->want);
    return stage;
}

static bool is_wide(const struct scribbler *scribbler)
{
    return scribbler->next.flags & ERG_WIDE;
}

static size_t frame_stride(const struct scribbler *scribbler)
{
    return (size_t)scribbler->program->layout.frame_bytes << (!scribbler->use && is_wide(scribbler));
}

/* Or a record. */
static char *choose_frame(struct scribbler *scribbler)
{
    const struct erg_lane_layout *layout = &scribbler->program->layout;
    return (char *)scribbler->lane.head + layout->input + (size_t)scribbler->next.slot * layout->slot_bytes +
           choose(&scribbler->choices, scribbler->next.frames) * frame_stride(scribbler);
}

/* Neighbours in the list of atoms go to places of the input's choosing. */
static void write_sound_trial(struct scribbler *scribbler, struct erg_trial_record *record)
{
    struct choices *choices = &scribbler->choices;
    const size_t atoms = scribbler->program->plan.atoms, first = choose(choices, atoms);
    const size_t word_bytes = sizeof(uint32_t) << is_wide(scribbler);
    const uint64_t absent = choose(choices, 4) == 1 ? ERG_ABSENT_AFTER : 0, step = choose(choices, 256);
    record->commits = (uint32_t)choose(choices, choose(choices, 2) ? ERG_MAX_MOVED + 1 : 1);
    record->moves = (uint32_t)choose(choices, ERG_MAX_MOVED + 1);
    for (size_t k = 0; k < (size_t)4 * (record->commits + record->moves); k++) {
        const uint64_t word = k % 4 == 3 ? (first + k / 4) % atoms | absent : k * step * 0x9e3779b97f4a7c15;
        memcpy((char *)(record + 1) + k * word_bytes, &word, word_bytes);
    }
}

/* Runs of atoms share a group. The band, and a few of the groups, may be out of range. */
static void choose_groups(struct scribbler *scribbler, struct erg_group_record *record)
{
    struct choices *choices = &scribbler->choices;
    const size_t atoms = scribbler->program->plan.atoms, run = 1 + choose(choices, 32);
    record->groups = 1 + (uint32_t)choose(choices, choose(choices, 2) ? atoms : 20);
    record->band_first = (uint32_t)choose(choices, choose(choices, 2) ? record->groups + 2 : 1);
    record->band_end = record->groups + 1 - (uint32_t)choose(choices, record->groups + 2);
    record->with_atoms = (uint32_t)choose(choices, 2);
    const size_t named = record->groups + choose(choices, 2);
    for (size_t atom = 0; atom < atoms; atom++)
        ((uint32_t *)((char *)record + ERG_GROUPS_AT))[atom] = (uint32_t)(atom / run % named);
}

/* A pose is the start of the whole frame, so the ligand lands on the receptor until other writes move it. */
static void write_sound_poses(struct scribbler *scribbler, struct erg_pose_record *record)
{
    struct choices *choices = &scribbler->choices;
    const struct sound_record *sound = &scribbler->stage->records[ERG_FOR_POSES][is_wide(scribbler)];
    const bool looks = scribbler->next.operation == ERG_LOOK;
    const bool follows = looks || (scribbler->bells && choose(choices, 8) != 1);
    const uint32_t with_kept = scribbler->program->plan.features & ERG_HAS_GB ? ERG_LEAN_COMPLEX : ERG_BETWEEN;
    memcpy(record, sound->bytes, ERG_MIN(sound->size, looks ? frame_stride(scribbler) : SIZE_MAX));
    record->head = (struct erg_record_head){ follows, !follows && choose(choices, 8) != 1 };
    record->piece = choose(choices, 2) ? (uint32_t)choose(choices, ERG_PIECES + 1) : with_kept;
    record->poses = (uint32_t)choose(choices, ERG_MOST_RECORDS);
    record->share = (uint32_t)choose(choices, ERG_MOST_RECORDS + 1);
}

/* Every record becomes 1, so one that expects 1 is let at whatever its area holds. */
static void write_sound_record(struct scribbler *scribbler, void *record)
{
    struct choices *choices = &scribbler->choices;
    const struct sound_record *sound = &scribbler->stage->records[scribbler->use][is_wide(scribbler)];
    const bool follows = scribbler->next.operation != ERG_ROUNDS || choose(choices, 3) == 1;
    if (scribbler->use == ERG_FOR_POSES) {
        write_sound_poses(scribbler, record);
        return;
    }
    if (scribbler->use == ERG_FOR_TRIALS && scribbler->next.operation != ERG_ROUNDS) {
        write_sound_trial(scribbler, record);
    } else if (scribbler->use == ERG_FOR_CONTACTS) {
        memcpy(record, sound->bytes, sound->size);
    } else if (scribbler->use == ERG_FOR_GROUPS) {
        choose_groups(scribbler, memcpy(record, sound->bytes, sound->size));
    } else if (scribbler->use == ERG_FOR_MINIMA) {
        struct erg_minimum_record *minimum = memcpy(record, sound->bytes, sound->size);
        minimum->most_rounds = (uint32_t)choose(choices, MOST_STEPS);
    } else {
        struct erg_chain_record *chain = memcpy(record, sound->bytes, sound->size);
        chain->wishes = follows ? (uint32_t)choose(choices, 16) : chain->wishes;
        chain->last_move = choose(choices, MOST_STEPS) + (uint64_t)follows * scribbler->bells * MOST_STEPS;
    }
    *(struct erg_record_head *)record = (struct erg_record_head){ follows, 1 };
}

static void write_sound_frame(struct scribbler *scribbler)
{
    struct stage *stage = scribbler->stage;
    if (scribbler->use)
        write_sound_record(scribbler, choose_frame(scribbler));
    else
        erg__frame_write(&stage->codec, stage->sample->positions, is_wide(scribbler), choose_frame(scribbler));
}

/* Operations mostly keep to one slot and one width, since that is how an area comes to be used again. */
static void choose_next_bell(struct scribbler *scribbler)
{
    struct choices *choices = &scribbler->choices;
    const struct erg_program *program = scribbler->program;
    const enum erg_use use = scribbler->use;
    union erg_bell *bell = &scribbler->next;
    if (!use || !scribbler->bells || choose(choices, 8) == 1) {
        const unsigned flags = use ? ERG_WIDE | ERG_SHEARED : ERG_REQUEST_FLAGS;
        bell->flags = choose(choices, 256) & (flags | ERG_RUN_ALONE | ERG_MORE_FOLLOW);
        bell->slot = (uint8_t)choose(choices, program->layout.slots);
    }
    bell->operation = first_operation(use);
    if (use && scribbler->bells)
        bell->operation += choose(choices, last_operation(use));
    if (use == ERG_FOR_POSES) {
        bell->operation =
            scribbler->bells && program->plan.has_quick_poses && choose(choices, 2) ? ERG_LOOK : ERG_ROUNDS;
        bell->flags ^= choose(choices, 2) ? ERG_WITH_FORCES : 0;
    }
    size_t fit = program->layout.frames >> (!use && is_wide(scribbler)),
           quick = MOST_ATOMS_A_BELL / program->plan.atoms;
    fit = erg__records_share_an_area(use) && bell->operation != ERG_LOOK ? 1 : fit;
    bell->frames = (uint16_t)(1 + choose(choices, choose(choices, 4) ? 1 : ERG_MIN(fit, quick)));
    write_sound_frame(scribbler);
}

/* A count or a number among the rules of a record. */
static void write_rule(struct scribbler *scribbler)
{
    double *word = (double *)choose_frame(scribbler) + choose(&scribbler->choices, ERG_CHAIN_FRAME_AT / sizeof(double));
    if (choose(&scribbler->choices, 2))
        *word = choose_number(&scribbler->choices);
    else
        ((uint32_t *)word)[choose(&scribbler->choices, 2)] = (uint32_t)choose(&scribbler->choices, 1024) - 1;
}

static size_t frame_in_record(const struct scribbler *scribbler)
{
    const size_t starts[ERG_USE_COUNT] = {
        [ERG_FOR_TRIALS] = ERG_CHAIN_FRAME_AT,
        [ERG_FOR_SWEEPS] = ERG_CHAIN_FRAME_AT,
        [ERG_FOR_MINIMA] = ERG_MINIMUM_POSITIONS_AT,
        [ERG_FOR_CONTACTS] = ERG_CONTACT_FRAME_AT,
        [ERG_FOR_GROUPS] = ERG_GROUP_FRAME_AT(scribbler->program->plan.atoms),
        [ERG_FOR_POSES] = ERG_POSE_FRAMES_AT,
    };
    return starts[scribbler->use];
}

static void write_cell_word(struct scribbler *scribbler)
{
    void *frame = choose_frame(scribbler) + frame_in_record(scribbler);
    size_t word = choose(&scribbler->choices, ERG_CELL_WORDS);
    double value = choose_number(&scribbler->choices);
    if (is_wide(scribbler))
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
    write_bytes(scribbler, choose_frame(scribbler), frame_stride(scribbler));
}

static void write_in_head(struct scribbler *scribbler)
{
    write_bytes(scribbler, scribbler->lane.head, sizeof(struct erg_lane_head));
}

static void write_anywhere(struct scribbler *scribbler)
{
    write_bytes(scribbler, scribbler->lane.head, scribbler->program->layout.bytes);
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

/* The dispatcher has then looked at this lane too. */
static void check_bystander(struct scribbler *scribbler)
{
    const struct stage *stage = scribbler->stage;
    evaluate(stage, stage->got);
    insist(memcmp(stage->got, stage->want, answer_bytes(stage)) == 0);
}

/* A record that follows can then be written without spoiling the one before. */
static void await_rest(struct scribbler *scribbler)
{
    check_bystander(scribbler);
    rig_await_rest(scribbler->use ? erg__now_ns() + MOST_REST_NS : INT64_MAX);
}

static void ring_sound_bell(struct scribbler *scribbler)
{
    ring(scribbler, scribbler->next);
    if (scribbler->use && choose(&scribbler->choices, 4) != 1)
        await_rest(scribbler);
    choose_next_bell(scribbler);
}

/* Each field is near its limit as often as not. */
static void ring_any_bell(struct scribbler *scribbler)
{
    struct choices *choices = &scribbler->choices;
    const struct erg_lane_layout *layout = &scribbler->program->layout;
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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static void (*const writes[])(struct scribbler *) = {
        ring_sound_bell, ring_sound_bell, ring_sound_bell,   ring_any_bell,   cancel,
        write_cell_word, write_cell_word, write_cell_word,   write_in_frame,  write_in_frame,
        write_in_head,   write_anywhere,  write_sound_frame, check_bystander, write_rule,
    };
    struct scribbler scribbler = { .choices = { data, size } };
    scribbler.stage = stage_at(choose(&scribbler.choices, SAMPLES));
    scribbler.use = (enum erg_use)choose(&scribbler.choices, ERG_USE_COUNT);
    scribbler.program = scribbler.stage->programs[scribbler.use];
    bool leaves_early = choose(&scribbler.choices, 4) == 1;
    rig_open(&scribbler.lane, scribbler.program, NULL, ERG_MIXED);
    choose_next_bell(&scribbler);
    if (scribbler.use == ERG_FOR_POSES && !leaves_early) { /* Most of its code needs a receptor, and then a pose. */
        ring_sound_bell(&scribbler);
        ring_sound_bell(&scribbler);
    }
    for (int count = 0; scribbler.choices.size && count < MOST_WRITES; count++)
        writes[choose(&scribbler.choices, ERG_COUNT(writes))](&scribbler);
    (leaves_early ? check_bystander : await_rest)(&scribbler);
    rig_close(&scribbler.lane);
    return 0;
}
