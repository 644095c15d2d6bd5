/* One of OpenMM's seven custom forces, while it is read. openmm_custom_lists.c gathers its parts, and openmm_custom.c
 * hands the whole to the model. */
#ifndef ERG_OPENMM_CUSTOM_H
#define ERG_OPENMM_CUSTOM_H

#include "client/formats/openmm.h"

enum erg_pile_name {
    ERG_PILE_TEXTS, /* char *: owns every text */
    ERG_PILE_COLUMN_NAMES,
    ERG_PILE_COMPUTED_NAMES,
    ERG_PILE_COMPUTED,
    ERG_PILE_ATOMS,
    ERG_PILE_VALUES,
    ERG_PILE_EXCLUSIONS,
    ERG_PILE_FUNCTIONS, /* with no pointers to values yet */
    ERG_PILE_POINTS,    /* of each function in turn */
    ERG_PILE_SETS,      /* with only their counts */
    ERG_PILE_MEMBERS,   /* of each set in turn */
    ERG_PILE_WEIGHTS,   /* of those members, or NaN */
    ERG_PILE_COUNT
};

struct erg_pile {
    void *items;
    size_t bytes, capacity;
};

struct erg_openmm_custom {
    struct erg_custom force; /* Its counts are up to date, and its arrays are in the piles. */
    struct erg_pile piles[ERG_PILE_COUNT];
    size_t bytes;
    size_t points, groups; /* in the last function; interaction groups begun */
};

int erg__pile_add(struct erg_openmm_custom *custom, enum erg_pile_name name, const void *items, size_t bytes);
/* Copies an attribute's text, for as long as the force is being read. */
int erg__pile_text(struct erg_openmm_custom *custom, const char **copy, const struct erg_xml_element *element,
                   const char *attribute);

#endif
