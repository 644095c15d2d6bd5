#include "protocol/group_record.h"

#include <assert.h>

#define ENTRIES_AN_ATOM 40 /* A water has about 80 partners after it within 0.9 nm. */
#define MOST_ENTRIES (1U << 20)
#define LANE_BYTES ((size_t)12 << 20) /* that several slots may take */

static_assert(ERG_MAX_GROUPS <= MOST_ENTRIES, "a band of one group always fits");

uint32_t erg__group_room(size_t atoms)
{
    uint32_t room = 2;
    while (room < ENTRIES_AN_ATOM * atoms && room < MOST_ENTRIES)
        room *= 2;
    return room;
}

struct erg_record_shape erg__group_shape(size_t atoms, size_t sites)
{
    const size_t frame_bytes = ERG_ROUND_UP((ERG_CELL_WORDS + 3 * sites) * sizeof(double), ERG_BUS_LINE);
    const size_t words = ERG_GROUP_WORDS + (ERG_ENTRY_WORDS(true) + (size_t)1) * erg__group_room(atoms) + atoms;
    return (struct erg_record_shape){
        .bytes = ERG_GROUP_FRAME_AT(atoms) + frame_bytes,
        .answer_words = words,
        .records = 1,
        .slots = ERG_MAX(1, ERG_MIN(LANE_BYTES / (words * sizeof(double)), ERG_SLOTS)),
    };
}
