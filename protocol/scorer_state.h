/* What the parts of the scorer share. A pose waits for one of the ways, and may go on to a later one. */
#ifndef ERG_SCORER_STATE_H
#define ERG_SCORER_STATE_H

#include "protocol/frame.h"
#include "protocol/pose_record.h"
#include "protocol/scorer.h"
#include "protocol/tail.h"

/* All but the last need the kept receptor, and are followed by their wide twins. Forces are those of a pose with GB
 * that a look has scored. Whole frames are for binding energies, and for a pose beyond the reach of wide words. */
enum way { LOOK_WAY, ROUNDS_WAY = 2, FORCES_WAY = 4, WHOLE_WAY = 6, WAYS };

enum pose_fit { POSE_FITS, POSE_IS_FAR, POSE_IS_INVALID };

enum errand { IDLE, MEASURING, KEEPING, LOOKING, EVALUATING }; /* The second is of the receptor alone. */

struct slot {
    struct erg_scorer *scorer;
    enum errand errand;
    enum way way;
    bool wide;     /* of the receptor that it keeps, and of its poses */
    uint32_t kept; /* the number of the receptor that its area has, or 0 */
    double kept_solvation;
    size_t *poses, count, poses_a_record;
    uint8_t *fits; /* each pose's enum pose_fit, once it is written */
    char *records; /* a round's */
    double *answers;

    /* For rounds. */
    uint8_t flags;
    enum erg_piece piece, first_piece, last_piece; /* After the first come the ligand and then the receptor. */
    double inverse_volume, terms[ERG_PIECES][ERG_TERM_COUNT];
};

struct receptor {
    uint32_t number; /* 0 before the first */
    bool measured;
    enum erg_status status;
    double *positions; /* of a whole frame, with stand-ins for the ligand's */
    double box[9], terms[ERG_TERM_COUNT];
    double size;                       /* of its terms together */
    double origin[3], span[2];         /* of a narrow and a wide word that never wraps */
    float narrow_cell[ERG_CELL_WORDS]; /* of a frame with no box */
    double constant;                   /* of the interaction, which no position changes */
    enum way first_way, forces_way;
};

struct erg_scorer {
    struct erg_driver driver;
    struct erg_lane_layout layout;
    bool wide, gb;
    bool from_zero; /* A pose's custom forces may read coordinates. */
    size_t atoms, ligand_atoms;
    int32_t *ligand;
    struct erg_codec codec, ligand_codec; /* The second has those of the complex's copies that are the ligand's. */
    struct erg_tail_parts tails[ERG_PIECES][ERG_TERM_COUNT];
    enum erg_term shown[ERG_TERM_COUNT];
    size_t shown_count;
    size_t most_poses, shares; /* as the engine says */
    double *frame;
    char *look; /* room for one record */
    struct receptor receptor;

    /* The call. For binding energies, `call` has the count, the interactions and the statuses. */
    struct erg_poses call;
    struct erg_complexes binding;
    bool binds, more_promised;
    size_t admitted, done, room; /* The last is for poses that are admitted but not done. */
    size_t *waiting[WAYS], waiting_count[WAYS];
    uint32_t vain_starts;
    uint8_t queue[ERG_SLOTS]; /* the slots in flight, from the oldest */
    uint32_t oldest, in_flight;
    struct slot slots[ERG_SLOTS];
};

static inline void erg__pose_waits(struct erg_scorer *self, size_t pose, enum way way)
{
    self->waiting[way][self->waiting_count[way]++] = pose;
}

static inline const double *erg__pose_positions(const struct erg_scorer *self, size_t pose)
{
    return self->call.positions + 3 * self->ligand_atoms * pose;
}

static inline double *erg__pose_forces(const struct erg_scorer *self, size_t pose)
{
    return self->call.forces + 3 * self->ligand_atoms * pose;
}

/* scorer_frames.c */

int erg__make_ligand_codec(struct erg_scorer *self, const struct erg_model *model);
/* Once the receptor is measured: its first ways, its words' spans, and the slots' widths. */
void erg__choose_ways(struct erg_scorer *self);
void erg__begin_keeping(struct erg_scorer *self, struct slot *slot);
/* Whatever it returns, the frame gets the receptor's cell words. */
enum pose_fit erg__write_pose(struct erg_scorer *self, bool wide, size_t pose, void *frame);
/* Ends a pose that did not fit the slot's way, or lets it wait for another. */
void erg__pass_pose_on(struct erg_scorer *self, const struct slot *slot, size_t pose, enum pose_fit fit);

static inline uint8_t erg__slot_flags(const struct erg_scorer *self, const struct slot *slot)
{
    return (slot->wide ? ERG_WIDE : 0) | (self->ligand_codec.cell.sheared ? ERG_SHEARED : 0);
}

/* scorer_drive.c */

int erg__scorer_advance(struct erg_driver *driver, struct erg_caller *caller);
void erg__scorer_abandon(struct erg_driver *driver);
/* Writes a pose's energies, or those of a clash if either is too large. Returns its status. */
enum erg_status erg__pose_settle(struct erg_scorer *self, size_t pose, double interaction, double internal);
/* Ends a pose that is not ERG_OK. */
void erg__pose_fail(struct erg_scorer *self, size_t pose, enum erg_status status);

/* Those that begin something leave the slot idle if it needs no bell. Those that take an answer leave it idle unless
 * it has a further round. */

/* scorer_rounds.c */

void erg__begin_measuring(struct erg_scorer *self, struct slot *slot);
void erg__begin_evaluating(struct erg_scorer *self, struct slot *slot);
struct erg_exchange erg__round_exchange(const struct erg_scorer *self, struct slot *slot);
void erg__take_round(struct erg_scorer *self, struct slot *slot);

/* scorer_looks.c */

void erg__begin_looking(struct erg_scorer *self, struct slot *slot);
struct erg_exchange erg__look_exchange(const struct erg_scorer *self, struct slot *slot);
void erg__take_look(struct erg_scorer *self, struct slot *slot);

#endif
