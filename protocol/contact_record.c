#include "protocol/contact_record.h"

#define PAIRS_AN_ATOM 16 /* Water has 12 within 0.4 nm. */
#define LEAST_ROOM ((size_t)1 << 16)
#define MOST_ROOM ((size_t)1 << 20)

size_t erg__contact_room(size_t atoms)
{
    const size_t room = ERG_MIN(ERG_MAX(PAIRS_AN_ATOM * atoms, LEAST_ROOM), MOST_ROOM), all = atoms * atoms / 2 + 1;
    return ERG_ROUND_UP(ERG_MIN(room, all), ERG_BUS_LINE);
}

struct erg_record_shape erg__contact_shape(size_t atoms, size_t sites)
{
    const size_t room = erg__contact_room(atoms);
    return (struct erg_record_shape){
        .bytes = ERG_CONTACT_SIDES_AT(sites, true) + atoms,
        .answer_words = ERG_CONTACTS_ENERGIES_AT(room) / sizeof(double) + room,
        .records = 1,
        .slots = 1,
    };
}
