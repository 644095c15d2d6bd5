#include "protocol/chain_record.h"

#define MOST_GROUPS 256
#define MOST_GROUP_WORDS (1 << 24)

_Static_assert(sizeof(struct erg_chain_record) <= ERG_CHAIN_FRAME_AT, "a chain follows its record");
_Static_assert((int)ERG_TRIAL_WORDS <= (int)ERG_CHAIN_WORDS, "either answer fits");

struct erg_record_shape erg__trial_shape(size_t atoms, size_t sites)
{
    return (struct erg_record_shape){
        .bytes = sizeof(struct erg_trial_record) + sizeof(uint64_t[2 * ERG_MAX_MOVED][4]),
        .answer_words = ERG_CHAIN_WORDS,
        .lone_bytes = ERG_CHAIN_MOVERS_AT(atoms, sites),
        .records = ERG_MOST_CANDIDATES,
        .slots = ERG_TRIAL_SLOTS,
    };
}

struct erg_record_shape erg__sweep_shape(size_t atoms, size_t sites)
{
    return erg__shape_with_areas(sites, ERG_CHAIN_MOVERS_AT(atoms, sites) + atoms * sizeof(uint32_t),
                                 ERG_CHAIN_WORDS + 3 * sites);
}

/* A change looks at each group, and the plan keeps a word for each group and atom. */
bool erg__moves_are_whole(const struct erg_model *model)
{
    size_t groups = 0;
    for (size_t k = 0; k < model->custom_count; k++)
        groups += model->customs[k].given.width ? 0 : model->customs[k].given.set_count / 2;
    return model->tables[ERG_GB].count || groups > MOST_GROUPS || groups * model->atoms > MOST_GROUP_WORDS;
}
