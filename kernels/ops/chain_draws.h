/* A chain's random numbers. */

enum draw { DRAW_MOLECULE, DRAW_KIND, DRAW_LIMIT, DRAW_X = 4, DRAWS = 8 };

struct draws {
    uint32_t bits[DRAWS];
};

ERG_FN struct draws draws_for(const struct erg_sweep_rules *rules, uint64_t move)
{
    const philox4x32_key_t key = { { rules->seed[0], rules->seed[1] } };
    struct draws draws;
    UNROLLED
    for (uint32_t half = 0; half < 2; half++) {
        const philox4x32_ctr_t counter = { { (uint32_t)move, (uint32_t)(move >> 32), rules->chain, half } };
        const philox4x32_ctr_t random = philox4x32_R(10, counter, key);
        UNROLLED
        for (uint32_t k = 0; k < 4; k++)
            draws.bits[4 * half + k] = random.v[k];
    }
    return draws;
}

/* Between -1 and 1, and as likely as its opposite. */
ERG_FN double either_way(uint32_t bits)
{
    return ((double)bits + 0.5) * 0x1p-31 - 1;
}

ERG_FN double limit_of(const struct erg_sweep_rules *rules, const struct draws *draws)
{
    return -rules->kt *
           log(((double)draws->bits[DRAW_LIMIT] + (draws->bits[DRAW_LIMIT + 1] + 0.5) * 0x1p-32) * 0x1p-32);
}

/* A place in the list of movers. */
ERG_FN uint32_t pick_of(const struct erg_sweep_rules *rules, const struct draws *draws)
{
    return (uint32_t)((uint64_t)draws->bits[DRAW_MOLECULE] * rules->movers >> 32);
}

/* Whether that move of a molecule needs a whole frame evaluated. */
ERG_INNER bool picks_whole_mover(const struct erg_sweep_rules *rules, uint64_t move)
{
    const struct draws draws = draws_for(rules, move);
    return pick_of(rules, &draws) < rules->whole_movers;
}
