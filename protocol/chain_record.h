/* The records of lanes for trials and for sweeps. An area holds one chain: a frame, which atoms are present, and what
 * makes a change of a few atoms cheap.
 *
 * Its energies leave the parts that no position changes as they are with every atom present. protocol/tail.h gives
 * the difference. Positions are words as in lane.h, wide or narrow as the bell says. */
#ifndef ERG_CHAIN_RECORD_H
#define ERG_CHAIN_RECORD_H

#include "protocol/operation.h"

#define ERG_MAX_MOVED 128 /* atoms in a change whose cost follows them */

/* Whether every move needs a whole frame evaluated: with GB, or with very many interaction groups. */
bool erg__moves_are_whole(const struct erg_model *model);

/* A lane for trials has two slots, each with one chain. */
#define ERG_TRIAL_SLOTS 2
#define ERG_MOST_CANDIDATES 128 /* in one bell */

/* ERG_LOCAL (one record) and ERG_LOOK on a lane for trials. The chain must be ready. `commits` entries follow, which
 * are applied first, and then `moves` entries, whose change of energy is the answer. Each run is in rising order of
 * atom, and has at most ERG_MAX_MOVED. ERG_LOOK ignores commits. No atom may have a whole copy or be in a
 * centroid, and the model's moves may not be whole. A commit needs `room` in the last answer. */
struct erg_trial_record {
    struct erg_record_head head;
    uint32_t commits, moves;
};

/* An entry is four words: x, y, z, and the atom, plus this if it is absent afterwards. Whether it was before is the
 * chain's to know. An atom that is switched brings its whole molecule. */
#define ERG_ABSENT_AFTER (1U << 30)

enum erg_trial_answer {
    ERG_TRIAL_STATE,
    ERG_TRIAL_CHANGE, /* +infinity for a clash */
    ERG_TRIAL_STRAIN, /* the sum of the large parts, before and after; narrow words lose about 2e-6 of it */
    ERG_TRIAL_ROOM,   /* 1, or 0 if the chain must be made ready again before another commit */
    ERG_TRIAL_WORDS
};

enum erg_chain_wish {
    ERG_LOADS = 1,   /* The chain follows the record. It needs ERG_ROUNDS, and `expects` 0. */
    ERG_TOTALS = 2,  /* Evaluate the whole frame. It needs ERG_ROUNDS. */
    ERG_READIES = 4, /* Make it ready for trials or sweeps, with room. It needs ERG_ROUNDS. */
    ERG_SENDS = 8,   /* Do nothing but answer with the positions too. It needs ERG_LOCAL on a lane for sweeps. */
};

/* All in the units of erg.h. Only ERG_LOADS reads these. */
struct erg_sweep_rules {
    uint32_t seed[2];
    uint32_t chain;           /* its number, which keeps its random numbers apart */
    uint32_t movers;          /* the molecules that are picked from */
    uint32_t present;         /* the molecules that are there, for the weight of a volume move */
    uint32_t volume_interval; /* every so many moves is one of the volume; 0 for none */
    uint32_t walled;       /* The frame does not wrap, so a move that takes a word past a quarter of its range fails. */
    uint32_t whole_movers; /* So many of the first movers are moved by rounds. */
    uint64_t first_move;   /* the generator's counter */
    double kt, pressure;   /* kJ/mol, and kJ/mol/nm^3 */
    double translation;    /* at most, along each axis */
    double turn;           /* The tangent of half of a rotation is a vector with no part above this. */
    double log_volume;     /* The logarithm of the volume changes by at most this. */
    double least_scale, most_scale; /* of the box's lengths, beside the loaded ones */
    double volume_part;             /* what the absent atoms add to the energy, times the volume */
};

/* ERG_ROUNDS on either lane, and ERG_LOCAL on a lane for sweeps. Both kinds of bell make moves up to `last_move`, as
 * far as they can within a slice. A lane for trials leaves it 0.
 *
 * With ERG_LOADS there follow, at the places given below: a frame as in lane.h; a bit for each atom that is present;
 * and for sweeps `rules.movers` molecules, as uint32_t. A mover has at most ERG_MAX_MOVED atoms, all present. One with
 * a whole copy or in a centroid must be among `rules.whole_movers`. Copies move with their atoms, and a move that takes
 * one past a quarter of its range fails. Their origin and their step scale with the box. */
struct erg_chain_record {
    struct erg_record_head head;
    uint32_t wishes;
    uint32_t all_present;
    uint64_t last_move;
    struct erg_sweep_rules rules;
};

#define ERG_CHAIN_FRAME_AT 256
#define ERG_CHAIN_FRAME_BYTES(sites) ERG_ROUND_UP((ERG_CELL_WORDS + 3 * (size_t)(sites)) * 8, ERG_BUS_LINE)
#define ERG_CHAIN_BITS_BYTES(atoms) ERG_ROUND_UP(ERG_CEIL_DIV((size_t)(atoms), 8), ERG_BUS_LINE)
#define ERG_CHAIN_BITS_AT(sites) (ERG_CHAIN_FRAME_AT + ERG_CHAIN_FRAME_BYTES(sites))
#define ERG_CHAIN_MOVERS_AT(atoms, sites) (ERG_CHAIN_BITS_AT(sites) + ERG_CHAIN_BITS_BYTES(atoms))

/* Counts are since the chain was loaded. With ERG_SENDS, x, y and z of each site follow, as fractions of a word's range
 * from -1/2 to 1/2. */
enum erg_chain_answer {
    ERG_CHAIN_STATE,        /* ERG_ENDED once the wishes are met and `last_move` is reached */
    ERG_CHAIN_NEEDS_ROUNDS, /* 1 if it can go no further under ERG_LOCAL; 0 if it can go no further under ERG_ROUNDS */
    ERG_CHAIN_TOTAL,        /* as last evaluated, plus the changes that a sweep has accepted since; or +infinity */
    ERG_CHAIN_LARGEST,      /* the size of the largest such change, by which to judge whether the total is still good */
    ERG_CHAIN_SCALE,        /* of the box's lengths */
    ERG_CHAIN_MOVES,
    ERG_CHAIN_ACCEPTED, /* of all kinds */
    ERG_CHAIN_VOLUMES_ACCEPTED,
    ERG_CHAIN_WORDS
};

#endif
