/* The line in which calls wait for the control thread. Users take turns, a call each, however many connections they
 * have. A user's own calls keep their order. */
#ifndef ERG_CALL_LINE_H
#define ERG_CALL_LINE_H

#include "daemon/call.h"

/* Takes the call, which the loop serves later. */
void erg__call_line_up(struct erg_call *call);

#endif
