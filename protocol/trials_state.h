/* What the parts of the trials' driver share. trials.c keeps the state, trials_moves.c turns moves into candidates,
 * trials_mirror.c follows the engine's chains, and trials_local.c and trials_drive.c choose each exchange. */
#ifndef ERG_TRIALS_STATE_H
#define ERG_TRIALS_STATE_H

#include "protocol/tail.h"
#include "protocol/trials.h"

#define JOURNAL_COMMITS 4096
#define JOURNAL_ENTRIES 16384
#define WIDE_ENTRY_BYTES ((size_t)32)
#define ATOMS_PER_NM3 100.0 /* in water, for estimates of rounding */

/* Where a candidate is evaluated. The first two are chains, in the slots of those numbers. */
enum way {
    USUAL_CHAIN, /* in the handle's precision */
    WIDE_CHAIN,  /* for changes that narrow words would spoil */
    WHOLE_FRAME, /* in slot 1 too, whose chain it ends */
};

struct placed {
    double position[3];
    int32_t atom;
};

struct candidate {
    enum erg_move_kind kind;
    enum way way;
    bool answered; /* `change` is final. */
    bool small;    /* A chain can take it as a commit, if its words hold the places. */
    size_t molecule;
    size_t first, count;  /* among the placed atoms, in rising order. A box's vectors come first, as three more. */
    double change, total; /* the second, of a whole frame */
    double variance;      /* of the rounding in `change` */
};

/* A copy of one call's moves, since a commit comes after the caller has its arrays back. */
struct candidates {
    struct candidate *items;
    struct placed *placed;
    size_t count, capacity, placed_count, placed_capacity;
};

/* A chain, as it was last made ready, and the commits since. That is all it takes to make it again. */
struct mirror {
    bool current; /* Those two add up to the state. */
    struct erg_mapping mapping;
    void *base;
    char *entries;
    uint32_t starts[JOURNAL_COMMITS + 1]; /* of each commit, in entries */
    size_t commits, applied;              /* The engine has had the first `applied`. */
    size_t idle_commits;                  /* since it was last asked */
    uint32_t stamp;                       /* what its area remembers; 0 if it must be loaded */
    bool ready;
};

/* What rounding may have added to the running energy since it was a whole frame's. */
struct drift {
    double variance, bias;
};

/* Variances of what is wrong in a narrow reciprocal sum. */
struct mesh_noise {
    float *weights;      /* by atom, as in mesh_step.h; NULL with no such sum */
    double of_all_atoms; /* of their total weight */
    double of_field;
    double of_disorder; /* of a total weight whose potential is as large as the floats' error */
};

enum call { CALL_SET, CALL_GET, CALL_TRIAL, CALL_WIDOM };

struct erg_trials {
    struct erg_driver driver;
    struct erg_chain_loader loader;
    struct erg_tail *tail;
    struct erg_graph bonds; /* if there are virtual sites */
    float *variances;       /* by atom: what narrow arithmetic adds to a change that moves it, or infinity */
    struct mesh_noise mesh_noise;
    bool wide, moves_are_whole, frames_are_wide;

    bool has_state;
    struct erg_state state, spare;
    struct erg_cell cell; /* of the state, if the model is periodic */
    double energy;        /* the running one */
    struct drift drift;
    double total; /* the state evaluated whole, or NaN until that is needed */
    struct erg_chain counts;
    struct mirror mirrors[WHOLE_FRAME];
    struct candidates last; /* of the last trial that ended well; none once the state has changed */

    /* The call under way. */
    enum call call;
    int status;
    struct erg_state given, wanted;
    double *wanted_box, *results;
    struct candidates next;
    size_t passed[WHOLE_FRAME + 1]; /* Candidates before these need no more answers in that way. */
    size_t molecule, places, places_done;

    /* The exchange in flight, and what takes its answer. */
    void (*take)(struct erg_trials *trials);
    struct erg_exchange exchange;
    uint32_t stamps, refusals;
    size_t asked[ERG_MOST_CANDIDATES], asked_count;
    char *records;
    void *frame;
    double frame_tail;
    double answers[ERG_MOST_CANDIDATES * ERG_TRIAL_WORDS];
};

/* trials.c */

/* Writes `frame` for a state whose absent atoms add `absence`. Returns as erg__chain_load() does. */
int erg__trials_write_frame(struct erg_trials *trials, const struct erg_state *state, struct erg_tail_parts absence);
/* Makes the given state the handle's. */
void erg__trials_adopt(struct erg_trials *trials, double total);
void erg__trials_copy_state(const struct erg_trials *trials, struct erg_state *to, const struct erg_state *from);

/* trials_moves.c */

/* Checks a move, and appends it to `next`. */
int erg__trials_add(struct erg_trials *trials, const struct erg_move *move);
int erg__trials_check_molecule(const struct erg_trials *trials, size_t molecule, bool present);
/* `to` holds the state, or a copy of it. A change of the box leaves the virtual sites to be placed. */
void erg__trials_apply(const struct erg_trials *trials, const struct candidates *list, size_t index,
                       struct erg_state *to);

/* trials_mirror.c */

int erg__mirror_restart(struct mirror *mirror, struct erg_chain_loader *loader, const struct erg_state *state,
                        bool wide);
/* False if the words cannot hold it. */
bool erg__mirror_entries(const struct mirror *mirror, const struct candidates *list, size_t index, void *entries);
void erg__mirror_commit(struct mirror *mirror, const struct candidates *list, size_t index);
/* Copies the entries of the first commit that the engine has not had, and returns how many. */
uint32_t erg__mirror_unsent(const struct mirror *mirror, void *entries);
/* The engine has taken that commit. */
void erg__mirror_applied(struct mirror *mirror, const struct erg_chain_loader *loader, bool has_room);
void erg__mirror_lost(struct mirror *mirror);

/* A function that chooses an exchange returns 0 with it in `exchange`, DONE if it needs none, or an error. */
#define DONE 1
#define INVALID_STATE() ERG_FAIL(ERG_E_ARGUMENT, "the state has a position that is invalid: set another")

/* trials_local.c */

/* For the candidates that go that way. */
int erg__trials_ask_chain(struct erg_trials *trials, enum way way);
/* What the absent atoms would add, after the candidate. */
struct erg_tail_parts erg__trials_absence_after(struct erg_trials *trials, const struct candidate *candidate);

/* trials_rounding.c */

void erg__trials_estimate_noise(float *variances, const struct erg_model *model);
/* Whether narrow arithmetic is sure enough to give a change of that size within the stated accuracy. */
bool erg__trials_can_afford(double variance, double strain, double change);
/* What narrow words may add to a change that is large. */
double erg__trials_variance_of_contact(const struct erg_mapping *mapping, double strain, double change);
/* Turns a candidate's `variance` from the first estimate into that of its answer. */
void erg__trials_weigh(struct candidate *candidate, double strain, bool wide);
/* Makes the running energy that of the state after the candidate. */
void erg__trials_add_change(struct erg_trials *trials, const struct candidate *candidate);
/* Whether the running energy may have used up its share of the stated accuracy. */
bool erg__trials_have_drifted(const struct erg_trials *trials);

/* trials_mesh_noise.c */

int erg__mesh_noise_init(struct mesh_noise *noise, const struct erg_model *model,
                         const struct erg_molecules *molecules);
/* What that adds to a candidate of `next`. */
double erg__trials_variance_of_mesh(const struct erg_trials *trials, const struct candidate *candidate);

/* trials_drive.c */

int erg__trials_advance(struct erg_driver *driver, struct erg_caller *caller);
void erg__trials_abandon(struct erg_driver *driver);

static inline size_t entry_bytes(const struct mirror *mirror)
{
    return sizeof(uint32_t[4]) << mirror->mapping.wide;
}

static inline bool is_switch(const struct candidate *candidate)
{
    return candidate->kind == ERG_MOVE_INSERT || candidate->kind == ERG_MOVE_DELETE;
}

static inline void forget_candidates(struct erg_trials *trials)
{
    trials->next.count = trials->next.placed_count = 0;
    trials->passed[USUAL_CHAIN] = trials->passed[WIDE_CHAIN] = trials->passed[WHOLE_FRAME] = 0;
}

#endif
