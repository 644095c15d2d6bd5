#include "daemon/quota.h"

static const char *const units[ERG_CONFIG_LIMITS] = {
    [ERG_LIMIT_USER_HANDLES] = "handles",
    [ERG_LIMIT_USER_MODELS] = "loaded models",
    [ERG_LIMIT_USER_MODEL_BYTES] = "bytes of models",
    [ERG_LIMIT_USER_PINNED_BYTES] = "bytes of lanes",
    [ERG_LIMIT_USER_DEVICE_BYTES] = "bytes of tables and scratch space",
};

static void add_stake(struct erg_holding *sum, const struct erg_stored *stored, struct erg_stake stake)
{
    size_t lanes = stake.open + stake.closing, *amounts = sum->amounts;
    amounts[ERG_LIMIT_USER_HANDLES] += lanes;
    amounts[ERG_LIMIT_USER_MODELS] += stake.kept;
    amounts[ERG_LIMIT_USER_MODEL_BYTES] += lanes || stake.kept ? stored->model_bytes : 0;
    if (stored->model->editable || stored->model->custom_count || stored->model->parameter_count)
        amounts[ERG_LIMIT_USER_MODEL_BYTES] += stake.relayed * stored->model_bytes; /* Each has a copy to work on. */
    amounts[ERG_LIMIT_USER_MODEL_BYTES] += stake.relayed * stored->correction_bytes;
    const struct erg_program *program = stored->program;
    if (!program)
        return;
    amounts[ERG_LIMIT_USER_PINNED_BYTES] += lanes * erg__program_lane_bytes(program);
    amounts[ERG_LIMIT_USER_DEVICE_BYTES] +=
        lanes * program->scratch_bytes + (lanes || stake.resident ? program->tables_bytes : 0);
}

static struct erg_stake granted(struct erg_stake stake, const struct erg_wish *wish)
{
    stake.open += !wish->keep;
    stake.relayed += wish->relayed;
    stake.kept |= wish->keep;
    stake.resident = stake.kept;
    return stake;
}

/* With the wish, if there is one. `firm` leaves out what will go by itself, or can be taken. */
static struct erg_holding add_up(const struct erg_user *user, const struct erg_wish *wish, bool firm)
{
    struct erg_holding sum = { 0 };
    struct erg_stake wished = { 0 };
    for (const struct erg_claim *claim = LIST_FIRST(&user->claims); claim; claim = LIST_NEXT(claim, link)) {
        struct erg_stake stake =
            firm ? (struct erg_stake){ claim->stake.open, .relayed = claim->stake.relayed, .kept = claim->stake.kept }
                 : claim->stake;
        if (wish && claim->stored == wish->stored)
            wished = stake;
        else
            add_stake(&sum, claim->stored, stake);
    }
    if (!wish)
        return sum;
    if (wish->stored)
        add_stake(&sum, wish->stored, granted(wished, wish));
    else
        sum.amounts[ERG_LIMIT_USER_HANDLES] += !wish->keep;
    if (!wish->keep && !(wish->stored && wish->stored->program))
        sum.amounts[ERG_LIMIT_USER_PINNED_BYTES] += erg__lane_layout(ERG_CELL_WORDS + 3 * wish->atoms, 0).bytes;
    return sum;
}

struct erg_holding erg__quota_held(const struct erg_user *user)
{
    return add_up(user, NULL, false);
}

/* The first limit that the wish adds to and passes, or ERG_CONFIG_LIMITS. A reload may have left others passed. */
static enum erg_limit first_passed(const struct erg_user *user, const struct erg_wish *wish, bool firm, size_t *amount)
{
    struct erg_holding before = add_up(user, NULL, firm), after = add_up(user, wish, firm);
    enum erg_limit limit = ERG_LIMIT_USER_HANDLES;
    for (; limit < ERG_CONFIG_LIMITS; limit++) {
        *amount = after.amounts[limit];
        if (*amount > before.amounts[limit] && *amount > erg__limit(user->server, limit))
            break;
    }
    return limit;
}

static int check_user(struct erg_asker asker, const struct erg_wish *wish)
{
    size_t amount;
    enum erg_limit passed = first_passed(asker.user, wish, false, &amount);
    if (passed == ERG_CONFIG_LIMITS)
        return 0;
    enum erg_limit limit = first_passed(asker.user, wish, true, &amount);
    if (limit != ERG_CONFIG_LIMITS)
        return erg__refuse(asker, limit, "this user would have %zu %s", amount, units[limit]);
    if (passed == ERG_LIMIT_USER_DEVICE_BYTES)
        for (struct erg_claim *claim = LIST_FIRST(&asker.user->claims); claim; claim = LIST_NEXT(claim, link))
            erg__claim_yield_program(claim);
    return first_passed(asker.user, wish, false, &amount) == ERG_CONFIG_LIMITS ? 0 : ERG_FITS_LATER;
}

static int check_lanes(struct erg_asker asker)
{
    const struct erg_users *users = &asker.user->server->users;
    size_t limit = erg__limit(asker.user->server, ERG_LIMIT_LANES);
    if (users->lanes_made - users->lanes_closed >= limit)
        return erg__refuse(asker, ERG_LIMIT_LANES, "all users together have that many handles");
    return users->lanes_made - users->lanes_gone >= limit ? ERG_FITS_LATER : 0;
}

int erg__quota_check(struct erg_asker asker, struct erg_wish wish)
{
    if (wish.atoms > erg__limit(asker.user->server, ERG_LIMIT_ATOMS))
        return erg__refuse(asker, ERG_LIMIT_ATOMS, "the model has %zu atoms", wish.atoms);
    int verdict = check_user(asker, &wish);
    return verdict || wish.keep ? verdict : check_lanes(asker);
}
