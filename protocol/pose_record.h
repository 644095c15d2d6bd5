/* The records of a lane for poses. Each slot has one area, which can keep the receptor.
 *
 * ERG_ROUNDS evaluates one piece of the complex, and serves every model. ERG_LOOK is the quick way, for the plans that
 * have one: it scores a few poses. A pose's frame has only the ligand's sites, and shares the receptor's cell words. */
#ifndef ERG_POSE_RECORD_H
#define ERG_POSE_RECORD_H

#include "protocol/operation.h"

#define ERG_MOST_QUICK_ATOMS 256 /* of a ligand */
#define ERG_POSE_FRAMES_AT 64    /* in a record */

/* Without GB, the first three add up to the complex. */
enum erg_piece {
    ERG_RECEPTOR_ALONE,
    ERG_LIGAND_ALONE,
    ERG_BETWEEN, /* of a wide pose with no GB */
    ERG_COMPLEX,
    ERG_LEAN_COMPLEX, /* of a pose with GB: the complex, with no other terms inside the receptor than GB's */
    ERG_PIECES
};

/* A round with a `becomes` brings a whole frame, whose receptor the area keeps. Else one with an `expects` brings a
 * pose. One with neither brings a whole frame, and the area loses its receptor. */
struct erg_pose_record {
    struct erg_record_head head;
    uint32_t piece; /* of a round: enum erg_piece */
    uint32_t poses; /* of a look, from 1 */
    uint32_t share; /* of a look with GB, whose pose is cut into the plan's number of records */
};

/* A round's answer. With ERG_WITH_FORCES, x, y and z of the force on each of the ligand's atoms follow. */
enum erg_round_answer {
    ERG_ROUND_STATE,
    ERG_ROUND_MOST_POSES, /* that a look may have; 0 if the plan has no quick way */
    ERG_ROUND_SHARES,
    ERG_ROUND_TERMS, /* with the long-range constants of the whole complex; then one that is infinite for a clash */
    ERG_ROUND_WORDS = ERG_ROUND_TERMS + ERG_TERM_COUNT + 1
};

/* A look's answer is its state, these for each pose, and with ERG_WITH_FORCES each pose's forces, which leave out GB
 * between the two. Shares add up. An energy is infinite for a clash. */
enum erg_pose_answer {
    ERG_POSE_INTERACTION, /* With GB, it still has the receptor's own GB and surface terms. */
    ERG_POSE_INTERNAL,
    ERG_POSE_VARIANCE, /* the square of a bound on what single precision does to Lennard-Jones and Coulomb */
    ERG_POSE_WORDS
};

#define erg__poses_a_record(ligand_atoms) ERG_MIN(16, 2 * ERG_MOST_QUICK_ATOMS / ERG_MAX(ligand_atoms, 1))
#define erg__pose_bytes(ligand_atoms, wide) ERG_ROUND_UP((ERG_CELL_WORDS + 3 * (ligand_atoms)) * 4 << (wide), 16)
#define erg__look_words(poses, ligand_atoms, forces) (1 + (poses) * (ERG_POSE_WORDS + 3 * (ligand_atoms) * (forces)))

struct erg_record_shape erg__pose_shape(const struct erg_model *model, size_t sites);

#endif
