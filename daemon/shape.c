#include "daemon/shape.h"

#include <math.h>

#define TRIAL_SLICES 0.025 /* that a trial is taken to cost */
#define MOST_TRIALS_A_PIECE 8

/* time / n + n * cost is least at this n. */
static uint32_t best_count(double time, double cost, uint32_t most)
{
    return (uint32_t)ERG_MAX(1, ERG_MIN(sqrt(time / cost), most));
}

static struct erg_shape shape_frames(const struct erg_program *program, unsigned flags, uint32_t frames, uint32_t share)
{
    const struct erg_costs *costs = &program->engine->costs;
    bool forces = flags & ERG_WITH_FORCES;
    double frame_ns = program->work[forces] * costs->work_ns[flags & ERG_WIDE], all_ns = frames * frame_ns;
    uint32_t phases = program->plan.phase_count[forces], members = best_count(all_ns, costs->member_ns, share);
    if (members == (uint32_t)program->engine->workers && all_ns < costs->last_ns * members * (members - 1))
        members--;
    double gang_ns = all_ns / members + frames * phases * costs->phase_ns + members * costs->member_ns;

    double turn_ns = frame_ns + costs->frame_ns;
    uint32_t pieces = best_count(frames * turn_ns, costs->piece_ns, ERG_MIN(frames, share));
    uint32_t piece = ERG_CEIL_DIV(frames, pieces);
    bool fits = program->fits_a_worker && frame_ns <= costs->slice_ns;
    if (!fits || gang_ns < piece * frame_ns)
        return (struct erg_shape){ .gang = members, .piece = frames, .alone_ns = all_ns };
    return (struct erg_shape){ .piece = (uint32_t)ERG_MIN(piece, costs->slice_ns / turn_ns + 1), .alone_ns = all_ns };
}

struct erg_shape erg__choose_shape(const struct erg_program *program, union erg_order order, uint32_t share)
{
    const double slice_ns = program->engine->costs.slice_ns;
    if (order.operation == ERG_EVALUATE)
        return shape_frames(program, order.flags, order.frames, share);
    if (order.operation == ERG_ROUNDS) {
        struct erg_shape all = shape_frames(program, order.flags, order.frames, share);
        struct erg_shape one = shape_frames(program, order.flags, 1, share);
        bool brief = erg__records_share_an_area(program->plan.use) || program->plan.use == ERG_FOR_CONTACTS;
        return (struct erg_shape){ all.gang ? one.gang : 0, 1, brief ? all.alone_ns : order.frames * slice_ns };
    }
    if (program->plan.use == ERG_FOR_SWEEPS || program->plan.use == ERG_FOR_POSES)
        return (struct erg_shape){ .piece = 1, .alone_ns = order.frames * slice_ns };
    return (struct erg_shape){ .piece = ERG_MIN(ERG_CEIL_DIV(order.frames, share), MOST_TRIALS_A_PIECE),
                               .alone_ns = order.frames * TRIAL_SLICES * slice_ns };
}
