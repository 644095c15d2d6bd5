/* A relay serves one handle's requests. It is the caller on a lane of the daemon's own, so below the control thread a
 * request that came over the socket is like any other. It never waits for an answer, and leaves to the thread pool
 * what new values of parameters make slow. */
#ifndef ERG_RELAY_H
#define ERG_RELAY_H

#include "daemon/call.h"
#include "daemon/served_lane.h"

struct erg_relay;
struct erg_task_kind;

extern const struct erg_task_kind erg__evaluate_task, erg__set_task, erg__set_state_task, erg__get_state_task,
    erg__trial_task, erg__commit_task, erg__widom_task, erg__molecules_task, erg__sweep_task, erg__minimize_task;
extern const struct erg_task_kind erg__contacts_task, erg__worst_pair_task;
extern const struct erg_task_kind erg__groups_task;
extern const struct erg_task_kind erg__set_receptor_task, erg__score_task, erg__binding_task;

/* For any thread; it can take long. The model's use decides which requests it serves. The model must outlive it.
 * A relay for energies starts with the values that `open` gives. */
int erg__relay_create(struct erg_relay **relay, const struct erg_model *model, enum erg_precision precision,
                      const struct erg_msg *open);
/* Takes the lane, whatever happens, and starts it. */
int erg__relay_attach(struct erg_relay *relay, struct erg_served_lane *lane);
/* Unless it fails, it takes the call and answers it when it is done. Requests end in the order in which they came. */
int erg__relay_serve(struct erg_relay *relay, const struct erg_task_kind *kind, struct erg_call *call);
/* Each answers the call. The second ends every request in flight, now or soon after. */
int erg__relay_progress(struct erg_relay *relay, struct erg_call *call);
int erg__relay_cancel(struct erg_relay *relay, struct erg_call *call);
/* Cancels sweeps and minimisations, whose replies then have the state reached. */
void erg__relay_stop_runs(struct erg_relay *relay);
/* Fails the calls in flight and closes the lane, once any step on the pool is over. NULL is ignored. */
void erg__relay_free(struct erg_relay *relay);

#endif
