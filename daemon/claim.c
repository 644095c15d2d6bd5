#include "daemon/claim.h"

#include "daemon/random_id.h"

#include <stdlib.h>
#include <string.h>

static bool uses_program(struct erg_stake stake)
{
    return stake.open || stake.closing || stake.resident;
}

/* Begins or ends the use of the program to suit the new stake. An empty one frees the claim. */
static void restake(struct erg_claim *claim, struct erg_stake stake, int linger_s)
{
    struct erg_stored *stored = claim->stored;
    if (uses_program(stake) && !uses_program(claim->stake))
        erg__stored_use(stored);
    if (!uses_program(stake) && uses_program(claim->stake))
        erg__stored_end_use(stored, linger_s);
    claim->stake = stake;
    if (!stake.resident || stake.open)
        erg__alarm_stop(&claim->expiry);
    if (uses_program(stake) || stake.kept)
        return;
    LIST_REMOVE(claim, link);
    stored->store->claimed -= --stored->claims == 0;
    erg__stored_drop(stored);
    free(claim);
}

static int usual_linger_s(const struct erg_claim *claim)
{
    return claim->user->server->config.evict_unused_after_s;
}

/* Follow it with restake(). */
static int find_or_add(struct erg_claim **claim, struct erg_user *user, struct erg_stored *stored)
{
    for (*claim = LIST_FIRST(&user->claims); *claim; *claim = LIST_NEXT(*claim, link))
        if ((*claim)->stored == stored)
            return 0;
    if (!(*claim = malloc(sizeof **claim)))
        return ERG_NO_MEMORY();
    **claim = (struct erg_claim){ .user = user, .stored = erg__stored_hold(stored) };
    LIST_INSERT_HEAD(&user->claims, *claim, link);
    stored->store->claimed += stored->claims++ == 0;
    return 0;
}

void erg__claim_yield_program(struct erg_claim *claim)
{
    struct erg_stake stake = claim->stake;
    stake.resident &= stake.open > 0;
    restake(claim, stake, 0);
}

static void on_expiry(void *claim)
{
    erg__claim_yield_program(claim);
}

static void start_expiry(struct erg_claim *claim)
{
    int64_t delay_ms = claim->user->server->config.evict_loaded_after_s * INT64_C(1000);
    if (claim->stake.resident && !claim->stake.open && erg__alarm_set(&claim->expiry, delay_ms, on_expiry, claim) < 0)
        erg__claim_yield_program(claim);
}

int erg__claim_add_lane(struct erg_claim **claim, struct erg_user *user, struct erg_stored *stored, bool relayed)
{
    int error = find_or_add(claim, user, stored);
    if (error)
        return error;
    struct erg_stake stake = (*claim)->stake;
    stake.open++;
    stake.relayed += relayed;
    stake.resident = stake.kept;
    stored->handles++;
    restake(*claim, stake, 0);
    return 0;
}

void erg__claim_close_lane(struct erg_claim *claim, bool relayed)
{
    claim->stake.open--;
    claim->stake.relayed -= relayed;
    claim->stake.closing++;
    claim->stored->handles--;
    start_expiry(claim);
}

void erg__claim_end_lane(struct erg_claim *claim)
{
    struct erg_stake stake = claim->stake;
    stake.closing--;
    restake(claim, stake, usual_linger_s(claim));
}

int erg__claim_keep(struct erg_claim **claim, struct erg_user *user, struct erg_stored *stored)
{
    char id[sizeof(*claim)->id];
    int error;
    if ((error = erg__random_id(id, sizeof id)) || (error = find_or_add(claim, user, stored)))
        return error;
    struct erg_stake stake = (*claim)->stake;
    if (!stake.kept) {
        memcpy((*claim)->id, id, sizeof id);
        LIST_INSERT_HEAD(&stored->store->kept, *claim, kept_link);
    }
    stake.kept = stake.resident = true;
    restake(*claim, stake, 0);
    start_expiry(*claim);
    return 0;
}

int erg__claim_find_kept(struct erg_claim **claim, const struct erg_user *user, const char *id)
{
    for (*claim = LIST_FIRST(&user->claims); *claim; *claim = LIST_NEXT(*claim, link))
        if ((*claim)->stake.kept && strcmp((*claim)->id, id) == 0)
            return 0;
    return ERG_FAIL(ERG_E_UNKNOWN, "unknown model \"%.64s\": you have not loaded it into this daemon", id);
}

void erg__claim_unkeep(struct erg_claim *claim)
{
    LIST_REMOVE(claim, kept_link);
    struct erg_stake stake = claim->stake;
    stake.kept = stake.resident = false;
    restake(claim, stake, usual_linger_s(claim));
}

void erg__store_unkeep_all(struct erg_store *store)
{
    for (struct erg_claim *claim = LIST_FIRST(&store->kept), *next; claim; claim = next) {
        next = LIST_NEXT(claim, kept_link);
        erg__claim_unkeep(claim);
    }
    erg__store_evict_unused(store);
}
