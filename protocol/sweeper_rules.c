/* A sweep's settings, and the molecules that it moves. */
#include "protocol/sweeper_state.h"

#include <math.h>

#define DEFAULT_TRANSLATION 0.02
#define DEFAULT_ROTATION 0.3
#define DEFAULT_VOLUME_STEP 0.01
#define MOST_KELVIN 1e12
#define MOST_BAR 1e12
#define MOST_VOLUME_STEP 2
#define ROUNDS_AN_EPOCH 256 /* of volume moves, and of the whole movers' */

static int check_setting(const char *name, double value, double limit, const char *unit)
{
    if (value > 0 && value < limit)
        return 0;
    return ERG_FAIL(ERG_E_ARGUMENT, "the %s is %g%s; it must be above 0 and under %g", name, value, unit, limit);
}

static double or_default(double value, double usual)
{
    return value == 0 ? usual : value;
}

static int check_volume_moves(const struct erg_sweeper *sweeper, const struct erg_sweep_request *sweep)
{
    if (!sweeper->loader.codec.periodic)
        return ERG_FAIL(ERG_E_ARGUMENT, "volume moves need a periodic model");
    if (!sweeper->chains.boxes)
        return ERG_FAIL(ERG_E_ARGUMENT, "volume moves need a box for each chain");
    return check_setting("pressure", sweep->pressure, MOST_BAR, " bar");
}

static bool is_large(const struct erg_molecules *molecules, size_t molecule)
{
    return molecules->first[molecule + 1] - molecules->first[molecule] > ERG_MAX_MOVED;
}

int erg__sweeper_immobile(const struct erg_model *model)
{
    struct erg_molecules molecules;
    int count = 0, error = erg__molecules_init(&molecules, model);
    if (error)
        return error;
    for (size_t molecule = 0; molecule < molecules.count; molecule++)
        count += is_large(&molecules, molecule);
    erg__molecules_fini(&molecules);
    return count;
}

/* Those whose moves need whole frames come first. */
static void add_mover(struct erg_sweeper *sweeper, uint32_t molecule)
{
    struct erg_sweep_rules *rules = &sweeper->rules;
    const uint32_t place = sweeper->loader.moves_whole[molecule] ? rules->whole_movers++ : rules->movers;
    sweeper->movers[rules->movers++] = sweeper->movers[place];
    sweeper->movers[place] = molecule;
}

static int choose_movers(struct erg_sweeper *sweeper, const uint8_t *fixed)
{
    const struct erg_molecules *molecules = &sweeper->loader.molecules;
    struct erg_sweep_rules *rules = &sweeper->rules;
    size_t held = 0, large = 0;
    for (uint32_t molecule = 0; molecule < molecules->count; molecule++) {
        if (sweeper->present && !sweeper->present[molecule])
            continue;
        rules->present++;
        if (fixed && fixed[molecule])
            held++;
        else if (is_large(molecules, molecule))
            large++;
        else
            add_mover(sweeper, molecule);
    }
    if (rules->movers || rules->volume_interval)
        return 0;
    return ERG_FAIL(ERG_E_ARGUMENT,
                    "no molecule can be moved: of %zu, %zu are absent, %zu are fixed and %zu have more than %d atoms",
                    molecules->count, molecules->count - rules->present, held, large, ERG_MAX_MOVED);
}

static bool has_many_rounds(const struct erg_sweep_rules *rules, uint64_t moves)
{
    return (rules->volume_interval && moves / rules->volume_interval > ROUNDS_AN_EPOCH) ||
           moves * rules->whole_movers > (uint64_t)ROUNDS_AN_EPOCH * rules->movers;
}

int erg__sweeper_set_rules(struct erg_sweeper *sweeper, const struct erg_sweep_request *sweep)
{
    const double rotation = or_default(sweep->rotation, DEFAULT_ROTATION);
    struct erg_sweep_rules *rules = &sweeper->rules;
    *rules = (struct erg_sweep_rules){
        .seed = { (uint32_t)sweep->seed, (uint32_t)(sweep->seed >> 32) },
        .volume_interval = sweep->volume_interval,
        .walled = !sweeper->loader.codec.periodic,
        .kt = ERG_GAS_CONSTANT * sweep->temperature,
        .pressure = sweep->volume_interval ? ERG_BAR * sweep->pressure : 0,
        .translation = or_default(sweep->translation, DEFAULT_TRANSLATION),
        .turn = tan(rotation / 2),
        .log_volume = or_default(sweep->volume_step, DEFAULT_VOLUME_STEP),
    };
    int error;
    if ((error = check_setting("temperature", sweep->temperature, MOST_KELVIN, " K")) ||
        (error = check_setting("translation", rules->translation, ERG_MAX_COORDINATE, " nm")) ||
        (error = check_setting("rotation", rotation, M_PI, " radians")) ||
        (error = check_setting("volume step", rules->log_volume, MOST_VOLUME_STEP, "")) ||
        (sweep->volume_interval && (error = check_volume_moves(sweeper, sweep))) ||
        (error = choose_movers(sweeper, sweep->fixed)))
        return error;
    if (!rules->movers)
        rules->volume_interval = 1;

    erg__tail_set(sweeper->tail, &sweeper->loader.molecules, sweeper->present);
    sweeper->absence = erg__tail_absence(sweeper->tail);
    rules->volume_part = sweeper->absence.by_volume;
    sweeper->load_bytes = erg__chain_bytes(&sweeper->loader) + rules->movers * sizeof *sweeper->movers;
    sweeper->epoch_moves = sweeper->longest_epoch;
    while (has_many_rounds(rules, sweeper->epoch_moves))
        sweeper->epoch_moves /= 2;
    return 0;
}
