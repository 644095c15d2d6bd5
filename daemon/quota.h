/* What a user's claims add up to, and whether one more lane or kept model fits. For the control thread. */
#ifndef ERG_QUOTA_H
#define ERG_QUOTA_H

#include "daemon/claim.h"
#include "daemon/limit.h"

#define ERG_FITS_LATER 1 /* once lanes that are closing have gone */

/* By the limit that each counts against, from ERG_LIMIT_USER_HANDLES on. */
struct erg_holding {
    size_t amounts[ERG_CONFIG_LIMITS];
};

/* A request, so far as it is known. It needs at least what can be told from that. */
struct erg_wish {
    bool keep; /* or else a lane */
    size_t atoms;
    const struct erg_stored *stored; /* NULL until the model is read */
    bool relayed;
};

struct erg_holding erg__quota_held(const struct erg_user *user);
/* Returns 0, ERG_FITS_LATER or a refusal. The user's idle models give up their programs if that helps. */
int erg__quota_check(struct erg_asker asker, struct erg_wish wish);

#endif
