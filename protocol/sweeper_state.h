/* What the parts of the driver of sweeps share. */
#ifndef ERG_SWEEPER_STATE_H
#define ERG_SWEEPER_STATE_H

#include "protocol/sweeper.h"
#include "protocol/tail.h"

#define BUCKETS_AN_ATOM 8 /* in the search for contacts */

/* A chain with moves still to make. */
struct turn {
    uint32_t chain;
    uint32_t repeats; /* of its present epoch */
    uint64_t last_move;
};

struct member {
    struct turn turn;
    struct erg_mapping mapping;
    bool doubtful; /* Its total may not be that of the positions that it will hand back. */
};

/* The chains that share a slot for one epoch. */
struct group {
    size_t count; /* 0 while the slot is free */
    struct member members[ERG_MOST_RECORDS];
    /* To settle is to take fresh totals where they are needed. To review is to take those of the doubtful members,
     * in double precision, from the positions that they have sent. */
    enum { MOVING, SETTLING, SENDING, REVIEWING } stage;
    uint8_t flags;
    uint32_t sequence;
    double moves; /* made so far */
    char *records;
    double *answers;
    size_t answer_words; /* of each record, in the last exchange but for reviews */
    double reviews[ERG_MOST_RECORDS][ERG_CHAIN_WORDS];
};

struct erg_sweeper {
    struct erg_driver driver;
    struct erg_chain_loader loader;
    struct erg_tail *tail;
    struct erg_lane_layout layout;
    size_t atoms;
    bool always_wide;
    bool always_doubtful; /* A restraint or an expression may be steep anywhere, and not only in a contact. */
    uint64_t longest_epoch;
    double *reviewed_positions;
    int32_t *buckets, *next_in_bucket;

    /* One call's. */
    struct erg_chains chains;
    uint8_t *present; /* borrowed, and only read */
    struct erg_tail_parts absence;
    struct erg_sweep_rules rules; /* those that the chains share */
    uint32_t *movers;
    uint64_t epoch_moves;
    size_t load_bytes, group_size;
    double moves_asked, moves_kept;
    int error;
    char cause[256];

    struct turn *queue; /* a ring with a place for every chain */
    size_t queue_start, queued;
    struct group groups[ERG_SLOTS], *in_flight[ERG_SLOTS];
    size_t rung, heard;

    /* The copy of a handle's state. */
    struct erg_state copy;
    struct erg_chain copy_counts;
};

/* sweeper_rules.c: checks a call's settings, and fills in what follows from them. */
int erg__sweeper_set_rules(struct erg_sweeper *sweeper, const struct erg_sweep_request *sweep);

/* sweeper_chains.c: between the caller's arrays and a lane. The first gives the flags for its bells, or an error. */
int erg__sweeper_load(struct erg_sweeper *sweeper, struct member *member, struct erg_chain_record *record);
/* Takes an answer to ERG_SENDS, and moves its positions to other images. */
void erg__sweeper_unload(struct erg_sweeper *sweeper, const struct member *member, double *answer);
/* Loads, with wide words, what unloading that answer would give. The caller's arrays stay as they are. */
int erg__sweeper_load_review(struct erg_sweeper *sweeper, const struct member *member, double *answer,
                             struct erg_chain_record *record);
/* Whether the total is too near 0 for narrow words (balance.h). */
bool erg__sweeper_is_balanced(const struct erg_sweeper *sweeper, const struct member *member, const double *answer);

/* sweeper_contacts.c: whether an answer to ERG_SENDS has two atoms too close together for narrow words. */
bool erg__sweeper_has_contact(struct erg_sweeper *sweeper, const struct erg_mapping *mapping, const double *answer);

/* sweeper_epochs.c */
int erg__sweeper_advance(struct erg_driver *driver, struct erg_caller *caller);
void erg__sweeper_abandon(struct erg_driver *driver);

#endif
