#include "daemon/shape.h"

#include <math.h>

/* time / n + n * cost is least at this n. */
static uint32_t best_count(double time, double cost, uint32_t most)
{
    return (uint32_t)ERG_MAX(1, ERG_MIN(sqrt(time / cost), most));
}

struct erg_shape erg__choose_shape(const struct erg_program *program, unsigned flags, uint32_t frames, uint32_t share)
{
    const struct erg_costs *costs = &program->engine->costs;
    bool forces = flags & ERG_WITH_FORCES;
    double frame_ns = program->work[forces] * costs->work_ns[flags & ERG_WIDE], all_ns = frames * frame_ns;
    uint32_t phases = program->plan.phase_count[forces], members = best_count(all_ns, costs->member_ns, share);
    double gang_ns = all_ns / members + frames * phases * costs->phase_ns + members * costs->member_ns;

    double turn_ns = frame_ns + costs->frame_ns;
    uint32_t pieces = best_count(frames * turn_ns, costs->piece_ns, ERG_MIN(frames, share));
    uint32_t piece = ERG_CEIL_DIV(frames, pieces);
    bool fits = program->fits_a_worker && frame_ns <= costs->slice_ns;
    if (!fits || gang_ns < piece * frame_ns)
        return (struct erg_shape){ .gang = members, .piece = frames, .alone_ns = all_ns };
    return (struct erg_shape){ .piece = (uint32_t)ERG_MIN(piece, costs->slice_ns / turn_ns + 1), .alone_ns = all_ns };
}
