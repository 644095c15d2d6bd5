/* The record of a lane for minima, which takes only ERG_ROUNDS. An area holds one structure on its way down.
 *
 * Every record of one structure has the same `becomes`. The first has `expects` 0 and brings the structure, and the
 * rest expect that number and need only reach to `rules`. A job that starts again then carries on where it was. */
#ifndef ERG_MINIMUM_RECORD_H
#define ERG_MINIMUM_RECORD_H

#include "protocol/operation.h"

/* Lengths are in nm, along the axes of cell.h. */
struct erg_minimum_rules {
    double enough; /* the sum of the squares of the forces at which it ends */
    double movers; /* how many atoms move */
    uint64_t most_steps;
    double origin[3];             /* from which the positions are measured */
    double box[3][3], inverse[3]; /* a, b and c, and the reciprocals of their diagonal; zeros with no box */
    double span;                  /* of a word, for the sites that never wrap. It grows with them. */
    union {
        double wide[ERG_CELL_WORDS];
        float narrow[ERG_CELL_WORDS];
    } cell; /* a frame's first words, as the bell says */
};

/* At the places below follow x, y and z of each atom, with the molecules that have whole copies joined up, and a byte
 * for each atom that is 1 if it moves. */
struct erg_minimum_record {
    struct erg_record_head head;
    uint32_t most_rounds; /* for this bell */
    uint32_t unused;
    struct erg_minimum_rules rules;
};

#define ERG_MINIMUM_POSITIONS_AT 256
#define ERG_MINIMUM_MOVES_AT(atoms) (ERG_MINIMUM_POSITIONS_AT + 3 * sizeof(double) * (atoms))
#define ERG_MINIMUM_BYTES(atoms) ERG_ROUND_UP(ERG_MINIMUM_MOVES_AT(atoms) + (atoms), ERG_BUS_LINE)

/* They describe the best point so far, whose x, y and z of each atom follow. */
enum erg_minimum_answer {
    ERG_MINIMUM_STATE,
    ERG_MINIMUM_STATUS, /* enum erg_status; ERG_INVALID if the constraints are not met */
    ERG_MINIMUM_STEPS,
    ERG_MINIMUM_ENERGY,
    ERG_MINIMUM_SQUARES, /* of the forces, added up */
    ERG_MINIMUM_WORDS
};

#endif
