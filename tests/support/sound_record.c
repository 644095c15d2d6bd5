#include "tests/support/sound_record.h"

#include "protocol/chain_load.h"
#include "protocol/contact_record.h"
#include "protocol/frame.h"
#include "protocol/group_record.h"
#include "protocol/minimizer.h"
#include "protocol/pose_record.h"

#include <stdlib.h>
#include <string.h>

/* Every molecule is a mover, whatever its size. */
static void add_rules(struct sound_record *sound, const struct erg_chain_loader *loader)
{
    const uint32_t molecules = (uint32_t)loader->molecules.count;
    ((struct erg_chain_record *)sound->bytes)->rules = (struct erg_sweep_rules){
        .movers = molecules,
        .present = molecules,
        .volume_interval = loader->codec.periodic ? 7 : 0,
        .walled = !loader->codec.periodic,
        .kt = 5,
        .pressure = 1,
        .translation = 0.01,
        .turn = 0.1,
        .log_volume = 0.01,
        .least_scale = 0.99,
        .most_scale = 2,
    };
    for (uint32_t molecule = 0; molecule < molecules; molecule++, sound->size += sizeof molecule)
        memcpy((char *)sound->bytes + sound->size, &molecule, sizeof molecule);
}

static bool write_chain(struct sound_record *sound, const struct erg_model *model, struct erg_state *state, bool wide)
{
    struct erg_chain_loader loader;
    struct erg_mapping mapping;
    if (erg__chain_loader_init(&loader, model))
        return false;
    sound->size = erg__chain_bytes(&loader);
    sound->bytes = calloc(sound->size + model->atoms * sizeof(uint32_t), 1);
    const bool written = sound->bytes && erg__chain_load(&loader, state, wide, sound->bytes, &mapping) == ERG_OK;
    if (written) {
        ((struct erg_chain_record *)sound->bytes)->wishes |= ERG_TOTALS | ERG_READIES;
        sound->flags = erg__mapping_flags(&mapping);
        if (model->use == ERG_FOR_SWEEPS)
            add_rules(sound, &loader);
    }
    erg__chain_loader_fini(&loader);
    return written;
}

/* The driver's own first record, from a lane that nobody serves. */
static bool write_structure(struct sound_record *sound, const struct erg_model *model, struct erg_state *state,
                            enum erg_precision precision)
{
    const struct erg_minimization call = { 1, state->positions, state->box, .minima = &(struct erg_minimum){ 0 } };
    struct erg_minimizer *minimizer = NULL;
    struct erg_caller *caller = NULL;
    struct erg_lane_head *lane = NULL;
    if (!erg__minimizer_create(&minimizer, model, precision) && !erg__minimizer_begin(minimizer, &call) &&
        !erg__caller_create(&caller, model, precision) &&
        (lane = aligned_alloc(ERG_PAGE_BYTES, erg__caller_lane_bytes(caller)))) {
        const struct erg_lane_layout *layout = erg__caller_layout(caller);
        struct erg_driver *driver = erg__minimizer_driver(minimizer);
        erg__caller_attach(caller, memset(lane, 0, layout->bytes), -1, 0);
        sound->size = ERG_MINIMUM_BYTES(model->atoms);
        if (!driver->advance(driver, caller) && (sound->bytes = malloc(sound->size))) {
            const union erg_bell bell = { .word = lane->bells[1] };
            memcpy(sound->bytes, (char *)lane + layout->input + (size_t)bell.slot * layout->slot_bytes, sound->size);
            ((struct erg_minimum_record *)sound->bytes)->most_rounds = 1;
            sound->flags = bell.flags & (ERG_WIDE | ERG_SHEARED);
        }
    }
    erg__caller_free(caller);
    erg__minimizer_free(minimizer);
    free(lane);
    return sound->bytes;
}

/* For a record that ends in a frame. The rest is left as zeros. */
static bool write_frame(struct sound_record *sound, const struct erg_model *model, struct erg_state *state, bool wide,
                        size_t frame_at)
{
    struct erg_codec codec;
    if (erg__codec_init(&codec, model))
        return false;
    sound->size = frame_at + ((ERG_CELL_WORDS + 3 * codec.topology.sites) * sizeof(float) << wide);
    const bool written =
        (sound->bytes = calloc(sound->size + ERG_BUS_LINE, 1)) && !erg__codec_use_box(&codec, state->box) &&
        erg__frame_write(&codec, state->positions, wide, (char *)sound->bytes + frame_at) != ERG_FITS_NOT;
    sound->flags = (wide ? ERG_WIDE : 0) | (codec.cell.sheared ? ERG_SHEARED : 0);
    erg__codec_fini(&codec);
    return written;
}

static bool write_search(struct sound_record *sound, const struct erg_model *model, struct erg_state *state, bool wide)
{
    if (!write_frame(sound, model, state, wide, ERG_CONTACT_FRAME_AT))
        return false;
    *(struct erg_contact_record *)sound->bytes =
        (struct erg_contact_record){ .wanted = 1000, .with_energies = 1, .rules.within = 0.4 };
    return true;
}

static bool write_groups(struct sound_record *sound, const struct erg_model *model, struct erg_state *state, bool wide)
{
    const uint32_t groups = 2;
    if (!write_frame(sound, model, state, wide, ERG_GROUP_FRAME_AT(model->atoms)))
        return false;
    *(struct erg_group_record *)sound->bytes = (struct erg_group_record){ .groups = groups, .band_end = groups };
    for (size_t atom = 0; atom < model->atoms; atom++)
        ((uint32_t *)((char *)sound->bytes + ERG_GROUPS_AT))[atom] = (uint32_t)(atom * groups / model->atoms);
    return true;
}

static bool write_complex(struct sound_record *sound, const struct erg_model *model, struct erg_state *state, bool wide)
{
    if (!write_frame(sound, model, state, wide, ERG_POSE_FRAMES_AT))
        return false;
    ((struct erg_pose_record *)sound->bytes)->piece = ERG_COMPLEX;
    return true;
}

struct sound_record sound_record_of(const struct erg_model *model, const double *positions, const double *box,
                                    bool wide)
{
    struct sound_record sound = { 0 };
    struct erg_state state = { .positions = (double *)positions };
    memcpy(state.box, box ? box : model->box, sizeof state.box);
    if (model->use == ERG_FOR_CONTACTS ? write_search(&sound, model, &state, wide)
        : model->use == ERG_FOR_GROUPS ? write_groups(&sound, model, &state, wide)
        : model->use == ERG_FOR_POSES  ? write_complex(&sound, model, &state, wide)
        : model->use == ERG_FOR_MINIMA ? write_structure(&sound, model, &state, wide ? ERG_DOUBLE : ERG_MIXED)
                                       : write_chain(&sound, model, &state, wide)) {
        if (model->use <= ERG_FOR_CONTACTS) /* The others' leave nothing in their areas. */
            *(struct erg_record_head *)sound.bytes = (struct erg_record_head){ .becomes = 1 };
        return sound;
    }
    free(sound.bytes);
    return (struct sound_record){ 0 };
}
