#include "protocol/pose_record.h"

#include "protocol/ligand.h"

#include <assert.h>

#define HUGE_SITES 100000

static_assert(sizeof(struct erg_pose_record) <= ERG_POSE_FRAMES_AT, "the head fits");

struct erg_record_shape erg__pose_shape(const struct erg_model *model, size_t sites)
{
    const size_t atoms = erg__ligand_atoms(model, NULL);
    const size_t poses = atoms > ERG_MOST_QUICK_ATOMS ? 0 : erg__poses_a_record(atoms);
    return (struct erg_record_shape){
        .bytes = ERG_POSE_FRAMES_AT + poses * erg__pose_bytes(atoms, true),
        .answer_words = ERG_MAX(erg__look_words(poses, atoms, 1), ERG_ROUND_WORDS + 3 * atoms),
        .lone_bytes = ERG_POSE_FRAMES_AT + erg__pose_bytes(sites, true),
        .records = poses ? ERG_MOST_RECORDS : 1,
        .slots = sites < HUGE_SITES ? ERG_SLOTS : 2,
    };
}
