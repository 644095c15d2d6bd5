/* A claim: one user's lanes on one model, and their keeping of it by "load". A user is charged for a model once, and
 * in full, whoever else shares it. For the control thread. */
#ifndef ERG_CLAIM_H
#define ERG_CLAIM_H

#include "daemon/server.h"

#define ERG_MODEL_ID_DIGITS 32

/* What a claim is charged for. */
struct erg_stake {
    size_t open, closing; /* lanes */
    size_t relayed;       /* of the open ones */
    bool kept;
    bool resident; /* The user keeps the program too, for now. */
};

struct erg_claim {
    LIST_ENTRY(erg_claim) link, kept_link;
    struct erg_user *user;
    struct erg_stored *stored; /* held; used if there is a lane, or it is resident */
    struct erg_stake stake;
    char id[ERG_MODEL_ID_DIGITS + 1]; /* while it is kept */
    struct erg_alarm *expiry;         /* of being resident */
};

/* The three steps of a lane's life. The model must have its program. */
int erg__claim_add_lane(struct erg_claim **claim, struct erg_user *user, struct erg_stored *stored, bool relayed);
void erg__claim_close_lane(struct erg_claim *claim, bool relayed);
void erg__claim_end_lane(struct erg_claim *claim);

/* A kept model has an id, good only for the user who loaded it. Keeping it again gives that user the same id. */
int erg__claim_keep(struct erg_claim **claim, struct erg_user *user, struct erg_stored *stored);
int erg__claim_find_kept(struct erg_claim **claim, const struct erg_user *user, const char *id);
void erg__claim_unkeep(struct erg_claim *claim);
/* A model that is kept but has no lane gives up its program, and keeps its id. */
void erg__claim_yield_program(struct erg_claim *claim);

/* Frees all that is left once the last lane has gone. */
void erg__store_unkeep_all(struct erg_store *store);

#endif
