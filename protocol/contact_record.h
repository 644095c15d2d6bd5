/* The record of a lane for contacts, which takes only ERG_ROUNDS and has one slot. Its area holds one frame, sorted
 * into cells, with each atom's pairs counted. Every record asks for one stretch of that list.
 *
 * All the records of one search have the same `becomes`. One whose `expects` is 0 brings the frame and the
 * rules. */
#ifndef ERG_CONTACT_RECORD_H
#define ERG_CONTACT_RECORD_H

#include "protocol/operation.h"

enum erg_contact_rule {
    ERG_BY_ENERGY = 1,
    ERG_BY_SIDES = 2,
    ERG_ONLY_WORST = 4, /* Each atom has at most one partner, exceptions count, and an energy is only a size. */
};

struct erg_contact_rules {
    double within; /* 0 for as far as any pair force reaches */
    double above;
    uint32_t flags; /* enum erg_contact_rule */
    uint32_t unused;
};

/* At the places below follow a frame (lane.h), and with ERG_BY_SIDES a byte for each atom: 1 if it is in the first
 * selection, plus 2 if it is in the second. */
struct erg_contact_record {
    struct erg_record_head head;
    uint64_t skipped;
    uint32_t wanted, with_energies;
    struct erg_contact_rules rules;
};

#define ERG_CONTACT_FRAME_AT ERG_BUS_LINE
#define ERG_CONTACT_SIDES_AT(sites, wide)                                                                              \
    (ERG_CONTACT_FRAME_AT +                                                                                            \
     ERG_ROUND_UP((ERG_CELL_WORDS + (size_t)3 * (sites)) * sizeof(float) << (wide), ERG_BUS_LINE))

/* Only these words are flags. A fence puts them after the rest of the answer, which lies at the places below and is
 * never marked pending again: a double that is 1, a struct erg_contact for each pair, and their energies. */
enum erg_contact_answer { ERG_CONTACTS_STATE, ERG_CONTACTS_TOTAL, ERG_CONTACTS_SENT, ERG_CONTACTS_WORDS };

#define ERG_CONTACTS_STAMP_AT (ERG_CONTACTS_WORDS * sizeof(double))
#define ERG_CONTACTS_PAIRS_AT ERG_BUS_LINE
#define ERG_CONTACTS_ENERGIES_AT(room) (ERG_CONTACTS_PAIRS_AT + (room) * sizeof(struct erg_contact))

/* The most pairs in one answer. */
size_t erg__contact_room(size_t atoms);
struct erg_record_shape erg__contact_shape(size_t atoms, size_t sites);

#endif
