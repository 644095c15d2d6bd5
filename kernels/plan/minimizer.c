/* What minimisation adds to a plan. */
#include "kernels/plan/draft.h"

int erg__draft_minimizer(struct erg_draft *draft)
{
    (void)draft;
    return ERG_FAIL(ERG_E_UNSUPPORTED, "no minimiser");
}
