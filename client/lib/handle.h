/* A handle has its own connection and its own copy of the model, so it depends on nothing else. It can take a new lane
 * whenever it has none: after its daemon has gone away, or in a forked child. */
#ifndef ERG_HANDLE_H
#define ERG_HANDLE_H

#include "client/lib/beacon.h"
#include "client/lib/lease.h"
#include "client/lib/patience.h"
#include "protocol/contacts.h"
#include "protocol/grouper.h"
#include "protocol/minimizer.h"
#include "protocol/scorer.h"
#include "protocol/sweeper.h"

struct erg_handle {
    struct erg_caller *caller;
    const bool *ours; /* the connection's */
    int timeout_ms;   /* negative for none */
    bool attached;    /* The caller has the lease's lane. */
    struct erg_beacon beacon;

    uint64_t signs_of_life; /* as last seen */
    struct erg_vigil silence, absence;
    struct erg_connection connection;
    struct erg_lease lease;
    struct erg_minimizer *minimizer;         /* or NULL before any minimisation */
    struct erg_contact_finder *contacts;     /* or NULL */
    struct erg_handle *sides[ERG_USE_COUNT]; /* for its other uses, once it has had them */
    struct erg_trials *trials;               /* its state, or NULL before any */
    struct erg_grouper *grouper;             /* or NULL */
    struct erg_sweeper *sweeper;             /* or NULL */
    struct erg_scorer *scorer;               /* its ligand and receptor, or NULL before any */
    bool outdated, trials_outdated;          /* Its values have changed since those were made. */
};

/* Begins a call: refuses NULL, and in a forked child lets go of what is the parent's. */
int erg__handle_enter(struct erg_handle *handle);
/* A handle like `handle`, with no lane yet. It takes the model, even if it fails. */
int erg__handle_make_beside(struct erg_handle **made, const struct erg_handle *handle, struct erg_model *model);
int erg__handle_take_lane(struct erg_handle *handle);
/* Frees the lanes for its other uses, and their drivers but for `trials` and `scorer`. */
void erg__handle_end_other_uses(struct erg_handle *handle);

/* Begins a call of another use: refuses NULL, and drops what was made for earlier values (values.c). */
int erg__handle_refresh(struct erg_handle *handle);
/* A model for another use, with the handle's values folded in. The caller frees it. */
int erg__handle_model(const struct erg_handle *handle, enum erg_use use, struct erg_model **model);

/* The handle's lane for another use, ready for exchanges. */
int erg__handle_side(struct erg_handle *handle, enum erg_use use, struct erg_handle **side);
/* Makes `trials` if there is none yet, or none for the handle's values. The state then carries over. */
int erg__handle_trials(struct erg_handle *handle, struct erg_trials **trials);
/* Waits for the oldest request, within the handle's timeout. After an error none is in flight. */
int erg__handle_finish_oldest(struct erg_handle *handle);
/* Returns 0 or an error. `watcher` may be NULL. */
int erg__handle_drive(struct erg_handle *handle, enum erg_use use, struct erg_driver *driver,
                      const struct erg_watcher *watcher);

/* What happens while requests wait (recovery.c). Nothing here sleeps. */

/* Once the lease is granted. */
void erg__handle_attach(struct erg_handle *handle);
/* Follows a look that gave 0 or ERG_LANE_LOST: works at getting a new lane, and ends the requests when it gives up.
 * True if that calls for another look. Else it says what to sleep on, and has set the beacon to it. */
bool erg__handle_tend(struct erg_handle *handle, int state, struct erg_awaited *awaited);
/* Starts its waits afresh, as after a change of the timeout. */
void erg__handle_renew_patience(struct erg_handle *handle, int64_t now);

#endif
