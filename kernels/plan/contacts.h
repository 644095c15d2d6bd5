/* The plan of a lane for contacts, which evaluates no frame: its phases are all stages. */
#ifndef ERG_CONTACT_PLAN_H
#define ERG_CONTACT_PLAN_H

#include "kernels/plan/plan.h"
#include "protocol/contact_record.h"

#define ERG_CONTACT_TURN 16   /* atoms that an item takes at a time */
#define ERG_CONTACT_BLOCK 128 /* atoms whose counts one unit adds up; their sum fits 32 bits */

/* Those from ERG_CONTACTS_READ to ERG_CONTACTS_ADD_UP are only for a record that brings a frame. */
enum erg_contact_stage {
    ERG_CONTACTS_TAKE,
    ERG_CONTACTS_READ,
    ERG_CONTACTS_BIN,
    ERG_CONTACTS_SCAN,
    ERG_CONTACTS_PLACE,
    ERG_CONTACTS_COUNT,
    ERG_CONTACTS_ADD_UP,
    ERG_CONTACTS_CHOOSE,
    ERG_CONTACTS_LIST,
};

struct erg_contact_state {
    struct erg_contact_record record;
    uint64_t total, listed_from; /* the second: where in the whole list the pairs in scratch space start */
    uint32_t first_atom, end_atom, sent, sheared;
};

struct erg_contact_plan {
    double reach; /* of the pair forces; infinite if one has no cutoff */
    uint32_t room;
    uint32_t exclusions; /* among the sites: struct erg_atom_exclusions */
    /* The exceptions, by their lower atom. Their words (variables.h) are columns of `exception_stride` reals. */
    uint32_t exception_starts, exception_partners, exception_words, exception_stride;
    /* In scratch space. An atom's pairs start at its block's start plus its own. */
    uint32_t state_at, sides_at, own_starts_at, block_starts_at, firsts_at, seconds_at, energies_at;
};

#endif
