/* A minimiser's plan, and what it keeps in an area.
 *
 * Its vectors list the atoms in an order of their own, by places, and are cut into chunks that no constraint or virtual
 * site crosses. A worker takes a whole chunk. Products are summed in each chunk and then over the chunks, so the plan
 * alone fixes their bits.
 *
 * Steps and gradients are kept in scaled coordinates, in which atoms that stiff bonds hold and atoms of a liquid are
 * about equally soft. Otherwise the bonds would limit the steps of all. */
#ifndef ERG_PLAN_MINIMIZER_H
#define ERG_PLAN_MINIMIZER_H

#include "kernels/plan/plan.h"
#include "protocol/minimum_record.h"
#include "protocol/virtual.h"

#define ERG_PAIRS_KEPT 12
#define ERG_PAIR_SLOTS (ERG_PAIRS_KEPT + 1) /* One is for the step that is being tried. */

/* The vectors, of reals: each slot's step, each slot's change of gradient, the gradients at both points, the trial
 * point's before scaling, and each component's softness, which is 0 if it does not move. */
enum {
    ERG_STEP_VECTORS = 0,
    ERG_CHANGE_VECTORS = ERG_PAIR_SLOTS,
    ERG_GRADIENT_VECTORS = 2 * ERG_PAIR_SLOTS,
    ERG_PLAIN_GRADIENT = ERG_GRADIENT_VECTORS + 2,
    ERG_SOFTNESS_VECTOR,
    ERG_DESCENT_VECTORS
};

/* A round's products: each step and each change with the new gradient, and then these, of the step s that was tried,
 * its change y, the gradient before it, and the plain one. */
enum { ERG_SQUARES = ERG_GRADIENT_VECTORS, ERG_S_BEFORE, ERG_S_S, ERG_S_Y, ERG_Y_Y, ERG_PRODUCTS };

#define ERG_NO_ATOM UINT32_MAX /* Such places pad a chunk to a multiple of ERG_BLOCK. */

struct erg_place {
    uint32_t atom, copy; /* the site of its whole copy, or 0 */
    float softness;      /* nm for a unit of its scaled coordinates: at most 1 */
};

#define ERG_KNOT_LINKS 3
#define ERG_KNOT_PLACES (ERG_KNOT_LINKS + 1)

/* A few constraints that share atoms with no others, as in water or a methyl group. One thread solves them. */
struct erg_knot {
    uint32_t places[ERG_KNOT_PLACES], place_count;
    int8_t signs[ERG_KNOT_LINKS][ERG_KNOT_PLACES]; /* 1 and -1 for a constraint's ends; all 0 for a spare one */
    double squares[ERG_KNOT_LINKS];                /* of the lengths */
};

/* A constraint of a larger network. */
struct erg_link {
    uint32_t places[2];
    double square;
};

struct erg_range {
    uint32_t first, count;
};

/* Links and virtual sites come in colours: ranges of them in which no two share an atom. */
struct erg_chunk {
    alignas(16) struct erg_range places;
    struct erg_range knots, link_colours, site_colours;
};

struct erg_minimizer_plan {
    uint32_t chunk_count, place_count, periodic;
    float least_softness;
    uint32_t chunks, places, knots, links, sites, locals, colours;            /* among the plan's sites */
    uint32_t state_at, moves_at, points_at, vectors_at, products_at, work_at; /* in the area */
};

/* What a trial point met with. Each counts the units that noticed. */
enum erg_sighting {
    ERG_OUTGREW,  /* A site lies outside the span. */
    ERG_UNMET,    /* A constraint could not be met. */
    ERG_STRAINED, /* A force is far beyond those of a sound structure. */
    ERG_WENT_FAR, /* An atom moved too far for the gradients alone to tell the change of energy. */
    ERG_SIGHTINGS
};

/* Only stages with one item write this, but for the sightings. */
struct erg_descent {
    /* The next step is shrink * clamp(the weighted sum of the vectors, cap), give or take the jiggle. */
    alignas(16) double weights[ERG_GRADIENT_VECTORS], gradient_weight, cap, shrink, jiggle;
    uint32_t best;  /* which of the two points, and of the two gradients, is the best so far */
    uint32_t spare; /* the slot for the step that is being tried; those before it hold ever older pairs */
    uint32_t steps, most_rounds;
    uint32_t sightings[ERG_SIGHTINGS];
    struct erg_minimum_rules rules;

    uint32_t status, strained; /* of the best point */
    double energy, squares;
    uint32_t ended, pairs, failures, escapes;
    double length; /* of the next step, beside the one that the model of curvature asks for */
    double least_softness;
    double gamma; /* the inverse curvature that is assumed where no pair says otherwise */
    uint32_t sound_since, progress_at;
    double progress_energy, progress_squares;

    double along[ERG_GRADIENT_VECTORS]; /* the best point's products */
    double inverse_sy[ERG_PAIR_SLOTS];
    double sy[ERG_PAIR_SLOTS][ERG_PAIR_SLOTS]; /* the older pair's step, times the newer's change */
    double yy[ERG_PAIR_SLOTS][ERG_PAIR_SLOTS];
};

#endif
