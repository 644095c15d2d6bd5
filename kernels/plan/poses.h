/* What a plan for poses adds to the complex's (ops/poses.h). It lies among the sites, at plan.operation. */
#ifndef ERG_PLAN_POSES_H
#define ERG_PLAN_POSES_H

#include "kernels/plan/plan.h"
#include "protocol/pose_record.h"

#define ERG_POSE_GROUP 3     /* atoms of the ligand that a unit takes past the whole receptor */
#define ERG_BORN_TILE 128    /* atoms along the side of a unit of GB's pairs */
#define ERG_MOST_UNITS 32    /* that any engine's worker runs at once */
#define ERG_POSE_STRETCHES 5 /* of the receptor, at most, that a group's sums are kept apart for */
#define ERG_KEPT_COLUMNS 6   /* words for each atom of the kept receptor: its position, and its values for pairs */
#define ERG_FIELD_WAVES 64   /* in a part of the receptor's field. A mesh is one part. */

/* Bits of plan.unit_parts after those of the pieces, for the tiles of GB that have no atom of the ligand. */
#define ERG_KEPT_SCREENING_BIT (1U << ERG_PIECES)
#define ERG_RECEPTOR_PAIRS_BIT (2U << ERG_PIECES)

/* A group's partial sums are each enum erg_pose_answer, and then its atoms' forces. With few groups in a look, each has
 * a unit and partial sums for its meshes, and for each stretch. */
#define ERG_PARTIAL_WORDS (ERG_POSE_WORDS + 3 * ERG_POSE_GROUP)
#define ERG_FEW_GROUPS 31

#define erg__field_parts(plan)                                                                                         \
    ((plan)->mesh_count ? (plan)->mesh_count : ERG_CEIL_DIV((plan)->meshes[0].lines, ERG_FIELD_WAVES))
#define erg__field_reals(plan, m)                                                                                      \
    ((plan)->mesh_count ? (size_t)(plan)->meshes[m].size[0] * (plan)->meshes[m].size[1] * (plan)->meshes[m].size[2]    \
                        : (size_t)2 * (plan)->meshes[m].lines)

/* The receptor's sort has arrays of its own, so that it outlasts the ligand's, or that of a whole frame. */
enum erg_sort { ERG_PASSING_SORT, ERG_KEPT_SORT, ERG_SORTS };

struct erg_pose_plan {
    uint32_t receptor_atoms, ligand_atoms;
    uint32_t ligand_first, places; /* in the order, where each of the two is padded to a multiple of ERG_BORN_TILE */
    uint32_t stretch, stretches;   /* the places in each, a multiple of ERG_BORN_TILE; and how many there are */
    uint32_t most_poses, shares;   /* as in enum erg_round_answer */

    /* Among the sites: the atom at each place, a bit for each atom of either piece, and by atom of the ligand the site
     * of its whole copy or 0. */
    uint32_t order, presence[ERG_BETWEEN], copies;
    uint32_t sent, sent_count; /* There too: the sites of a pose's frame, which are its atoms and then their copies. */
    struct erg_cells cells[ERG_SORTS];
    uint32_t slot_sums[ERG_SORTS];
    /* Guests are the clusters that the ligand's atoms make, after any of the sorted receptor's. Among the sites, where
     * each starts in the ligand, and where the last ends. */
    uint32_t guests, guest_count;
    /* Floats by place: the receptor's charges, rounded with a dither, and what rounding leaves of the ligand's. */
    uint32_t narrow_charges;
    /* In the area. The last two are for GB: the receptor's own screening, and its positions in nm with its charges. */
    uint32_t round_at, kept_at, screening_at, points_at;
    uint32_t screening_words_at; /* There too: the sums of the screening that rounds leave out, by atom. */
    /* There too: the receptor's potential on each mesh, or its weighted waves; and for looks, each Green's function. */
    uint32_t fields_at[2], greens_at[2];
    /* In a worker's own memory, which starts with the ligand's scratch space, or with the Born radius of each place. */
    uint32_t saved_plan_at, record_at, answer_at, partials_at, ligand_screening_at, ligand_points_at;

    uint32_t ligand_tables; /* among the sites */
    struct erg_plan ligand; /* for the energy of the ligand alone */
};

#endif
