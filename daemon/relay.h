/* A relay serves "evaluate" for one handle. It is the caller on a lane of the daemon's own, so below the control
 * thread a request that came over the socket is like any other. It never waits for an answer. */
#ifndef ERG_RELAY_H
#define ERG_RELAY_H

#include "daemon/call.h"
#include "daemon/served_lane.h"

struct erg_relay;

/* For any thread; it can take long. */
int erg__relay_create(struct erg_relay **relay, const struct erg_model *model, enum erg_precision precision);
/* Starts the lane, which must outlive the relay. */
int erg__relay_attach(struct erg_relay *relay, struct erg_served_lane *lane);
/* Unless it fails, it takes the call and answers it when the frames are done. */
int erg__relay_evaluate(struct erg_relay *relay, struct erg_call *call);
/* Each answers the call. The second ends every "evaluate" in flight with ERG_E_CANCELLED, now or soon after. */
int erg__relay_progress(struct erg_relay *relay, struct erg_call *call);
int erg__relay_cancel(struct erg_relay *relay, struct erg_call *call);
/* Fails the calls in flight. NULL is ignored. */
void erg__relay_free(struct erg_relay *relay);

#endif
