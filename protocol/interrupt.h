/* The check that a thread has given erg_set_interrupt(). Whatever may take long asks it now and then. */
#ifndef ERG_INTERRUPT_H
#define ERG_INTERRUPT_H

#include "protocol/base.h"

void erg__set_interrupt(int (*check)(void *context), void *context);
/* Returns 0, or ERG_E_CANCELLED if the check is due and says so. */
int erg__check_interrupt(void);
/* When a wait must end at the latest: `deadline`, or sooner if the check is due before. */
int64_t erg__until_check(int64_t deadline);

#endif
