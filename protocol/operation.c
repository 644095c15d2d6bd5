#include "protocol/operation.h"

#include "protocol/contact_record.h"
#include "protocol/pose_record.h"
#include "protocol/variables.h"

#define SITES_A_SLOT 48000
#define MANY_SITES 20000
#define HUGE_SITES 100000

struct erg_record_shape erg__shape_with_areas(size_t sites, size_t bytes, size_t answer_words)
{
    return (struct erg_record_shape){
        .bytes = bytes,
        .answer_words = answer_words,
        .records = ERG_MAX(1, ERG_MIN(SITES_A_SLOT / sites, ERG_MOST_RECORDS)),
        .slots = sites < MANY_SITES   ? ERG_SLOTS
                 : sites < HUGE_SITES ? ERG_SLOTS / 2
                                      : 1,
    };
}

static struct erg_lane_layout record_layout(struct erg_record_shape shape)
{
    size_t record_bytes = ERG_ROUND_UP(shape.bytes, ERG_BUS_LINE), answer_bytes = shape.answer_words * sizeof(double);
    size_t input = ERG_ROUND_UP(sizeof(struct erg_lane_head), ERG_BUS_LINE);
    size_t answers = input + ERG_MAX(shape.records * record_bytes, ERG_ROUND_UP(shape.lone_bytes, ERG_BUS_LINE));
    size_t slot_bytes = answers + ERG_ROUND_UP(shape.records * answer_bytes, ERG_BUS_LINE) - input;
    return (struct erg_lane_layout){
        .frames = (uint32_t)shape.records,
        .frame_bytes = (uint32_t)record_bytes,
        .answer_bytes = (uint32_t)answer_bytes,
        .input = (uint32_t)input,
        .energies = (uint32_t)answers,
        .slots = (uint32_t)shape.slots,
        .slot_bytes = (uint32_t)slot_bytes,
        .bytes = (uint32_t)ERG_ROUND_UP(input + shape.slots * slot_bytes, ERG_PAGE_BYTES),
    };
}

struct erg_lane_layout erg__layout_for(const struct erg_model *model, size_t sites)
{
    if (model->use == ERG_FOR_ENERGIES) {
        const struct erg_variables variables = erg__variables_of(model, sites);
        return erg__lane_layout(variables.frame_words, variables.extras);
    }
    if (model->use == ERG_FOR_CONTACTS)
        return record_layout(erg__contact_shape(model->atoms, sites));
    if (model->use == ERG_FOR_GROUPS)
        return record_layout(erg__group_shape(model->atoms, sites));
    if (model->use == ERG_FOR_POSES)
        return record_layout(erg__pose_shape(model, sites));
    struct erg_record_shape shape = model->use == ERG_FOR_TRIALS   ? erg__trial_shape(model->atoms, sites)
                                    : model->use == ERG_FOR_SWEEPS ? erg__sweep_shape(model->atoms, sites)
                                                                   : erg__minimum_shape(model->atoms, sites);
    /* A mesh makes an area large, however few the atoms. */
    if (model->use != ERG_FOR_TRIALS && model->settings[ERG_METHOD] >= ERG_EWALD)
        shape.records = 1;
    return record_layout(shape);
}
