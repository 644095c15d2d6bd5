/* The record of a lane for groups, which takes only ERG_ROUNDS. A record brings a frame and each atom's group, and
 * needs nothing that an earlier one left.
 *
 * The answer is a table with an entry for each pair of groups, a <= b. Where all pairs fit, it is dense and in their
 * order. Else it is hashed, and holds only the pairs whose a lies in a band; if it fills, a narrower band is needed. */
#ifndef ERG_GROUP_RECORD_H
#define ERG_GROUP_RECORD_H

#include "protocol/operation.h"

/* At the places below follow each atom's group, and the frame. An atom whose group is too high is in none. */
struct erg_group_record {
    alignas(16) uint32_t groups;
    uint32_t band_first, band_end;
    uint32_t with_atoms;
};

#define ERG_GROUPS_AT ERG_BUS_LINE
#define ERG_GROUP_FRAME_AT(atoms) (ERG_GROUPS_AT + ERG_ROUND_UP((atoms) * sizeof(uint32_t), ERG_BUS_LINE))

/* Only the words before the stamp are flags: a fence puts the rest before them, and it is read in place. The stamp
 * is 1. From ERG_GROUP_WORDS on come each entry's parts, as reals of the frame's width; each entry's key, if the table
 * is hashed; and each atom's energy, if that was asked for. No constant of tail.h is in the parts or the atoms'
 * energies. */
enum erg_group_answer {
    ERG_GROUP_TOTAL,
    ERG_GROUP_OVERFLOWED,
    ERG_GROUP_STAMP,
    ERG_GROUP_WORDS = ERG_BUS_LINE / sizeof(double)
};

#define ERG_ENTRY_WORDS(wide) ((wide) ? ERG_GROUP_PARTS : ERG_GROUP_PARTS / 2)
#define ERG_GROUP_KEY(a, b) (((uint64_t)(a)*ERG_MAX_GROUPS + (b)) + 1) /* 0 in an entry that is free */

#define ERG_PAIRS_OF(groups) ((uint64_t)(groups) * ((groups) + 1) / 2)
/* `room` is what erg__group_room() gives. */
#define ERG_IS_HASHED(groups, room) (ERG_PAIRS_OF(groups) > (room))
#define ERG_ENTRIES_FOR(groups, room) ((uint32_t)ERG_MIN(ERG_PAIRS_OF(groups), (uint64_t)(room)))

/* How many entries a lane has: a power of two, and no fewer than its model can have groups. */
uint32_t erg__group_room(size_t atoms);

#endif
