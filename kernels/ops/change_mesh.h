/* What a change does to the reciprocal sums. It takes charges away at the old places and adds them at the new ones.
 *
 * A mesh's energy is quadratic in its charges. So the change is each charge times the kept potential, plus what it has
 * with itself, the change's others and those committed since the potential was made. Two charges meet through the
 * potential of one point, the Green's function, at the 9 x 9 x 9 distances between their points. */

#define TAKEN_AWAY ((word)1 << 30) /* beside the atom, in a committed charge's fourth word */
#define FIRST_WEIGHT (ERG_SPLINE_ORDER - 1)

struct charge {
    const word *at;
    scalar weight;
};

/* The change's `own` are two for each moved atom, and the committed ones come after those. */
ERG_FN struct charge charge_of(const struct erg_job *job, const struct erg_mesh *mesh, uint32_t own, uint32_t index)
{
    const scalar *weights = reals_of(job) + mesh->weights, step = (scalar)mesh->step;
    struct charge charge;
    if (index < own) {
        const struct moved *moved = &bench_of(job)->moved[index / 2];
        charge.at = moved->at[index % 2];
        charge.weight = moved->sides >> index % 2 & 1 ? weights[moved->atom] * (index % 2 == AFTER ? step : -step) : 0;
    } else {
        charge.at = (const word *)(job->area + chain_of(job)->charges_at) + (size_t)4 * (index - own);
        charge.weight = weights[charge.at[3] & (TAKEN_AWAY - 1)] * (charge.at[3] & TAKEN_AWAY ? -step : step);
    }
    return charge;
}

ERG_FN void find_weights(struct mesh_room *room, const struct erg_mesh *mesh, const word *a, const word *b)
{
    unit_sync();
    EACH_THREAD (k, 6) {
        const word coordinate = k < 3 ? a[k] : b[k - 3];
        const uint32_t size = mesh->size[k < 3 ? k : k - 3];
        room->first[k] = (uint32_t)LANE(first_point(splat_word(coordinate), size), 0);
        room->past[k] = LANE(past_first_point(splat_word(coordinate), size), 0);
    }
    for (uint32_t first = thread_rank(); first < 6; first += LANES_A_UNIT) {
        const struct spline spline = spline_of(load_real(room->past + first));
        for (uint32_t lane = 0; lane < LANES && first + lane < 6; lane++) {
            UNROLLED
            for (int k = 0; k < ERG_SPLINE_ORDER; k++)
                room->weights[first + lane][FIRST_WEIGHT + k] = LANE(spline.weight[k], lane);
        }
    }
    unit_sync();
    for (uint32_t k = thread_rank(); k < 3 * PADDED_SPAN; k += LANES_A_UNIT) {
        const uint32_t axis = k / PADDED_SPAN, distance = k % PADDED_SPAN;
        real span = K(0);
        UNROLLED
        for (int j = 0; j < ERG_SPLINE_ORDER; j++)
            span = fused(splat(room->weights[3 + axis][FIRST_WEIGHT + j]),
                         load_real(room->weights[axis] + distance + j), span);
        store_real(room->spans[axis] + distance, span);
    }
    unit_sync();
}

/* Spread over the unit's lanes. */
ERG_FN real green_between(const struct mesh_room *room, const struct erg_mesh *mesh, const scalar *green)
{
    const uint32_t *size = mesh->size, pitch = size[2] + ERG_GREEN_PADDING, vectors = PADDED_SPAN / LANES;
    uint32_t start[3], planes[MESH_SPAN];
    UNROLLED
    for (int axis = 0; axis < 3; axis++)
        start[axis] = on_ring(
            on_ring(room->first[axis] + 2 * size[axis] - room->first[3 + axis] - FIRST_WEIGHT, size[axis]), size[axis]);
    UNROLLED
    for (uint32_t x = 0; x < MESH_SPAN; x++)
        planes[x] = on_ring(on_ring(start[0] + x, size[0]), size[0]) * size[1] * pitch;
    real total = K(0);
    UNROLLED_FOR_REGISTERS
    for (uint32_t first = 0; first < MESH_SPAN * vectors; first += UNIT_THREADS) {
        const uint32_t k = ERG_MIN(first + thread_rank(), MESH_SPAN * vectors - 1), y = k / vectors,
                       z = k % vectors * LANES;
        const scalar *line = green + (on_ring(on_ring(start[1] + y, size[1]), size[1]) * pitch + start[2] + z);
        real across = K(0);
        UNROLLED
        for (uint32_t x = 0; x < MESH_SPAN; x++)
            across = fused(splat(room->spans[0][x]), load_real(line + planes[x]), across);
        const scalar share = k == first + thread_rank() ? room->spans[1][y] : 0;
        total = fused(across * splat(share), load_real(room->spans[2] + z), total);
    }
    return total;
}

/* At atom a, spread over the unit's threads. */
ERG_FN scalar potential_at(const struct mesh_room *room, const struct erg_mesh *mesh, const scalar *potential)
{
    const uint32_t *size = mesh->size;
    scalar total = 0;
    EACH_THREAD (k, ERG_SPLINE_ORDER * ERG_SPLINE_ORDER) {
        const uint32_t x = k / ERG_SPLINE_ORDER, y = k % ERG_SPLINE_ORDER;
        const scalar *line =
            potential +
            (on_ring(room->first[0] + x, size[0]) * size[1] + on_ring(room->first[1] + y, size[1])) * size[2];
        scalar along = 0;
        UNROLLED
        for (uint32_t z = 0; z < ERG_SPLINE_ORDER; z++)
            along += room->weights[2][FIRST_WEIGHT + z] * line[on_ring(room->first[2] + z, size[2])];
        total += along * room->weights[0][FIRST_WEIGHT + x] * room->weights[1][FIRST_WEIGHT + y];
    }
    return total;
}

/* Units claim pairs of charges as they come free: each of the change's own with itself and with those after it. */
ERG_APART void add_mesh(const struct erg_job *job, struct change change, uint32_t which)
{
    const struct erg_mesh *mesh = &job->binding.plan.meshes[which];
    struct mesh_room *room = &bench_of(job)->rooms[unit_rank()].mesh;
    const scalar *green = (const scalar *)(job->area + chain_of(job)->green_at[which]);
    const uint32_t own = 2U * change.count, all = own + state_of(job)->charges;
    integers sum = no_sum();
    unit_sync();
    EACH_THREAD (k, offsetof(struct mesh_room, spans) / sizeof(uint32_t))
        memset((uint32_t *)room + k, 0, sizeof(uint32_t));
    for (uint32_t i = 0, passed = 0;;) {
        uint32_t pair = claim_in_worker(&bench_of(job)->claimed[which]) - passed;
        for (; i < own && pair >= all - i; i++) {
            pair -= all - i;
            passed += all - i;
        }
        if (i == own)
            break;
        const struct charge a = charge_of(job, mesh, own, i), b = charge_of(job, mesh, own, i + pair);
        if (a.weight == 0 || b.weight == 0)
            continue;
        find_weights(room, mesh, a.at, b.at);
        real energy = green_between(room, mesh, green) * splat(pair ? b.weight : b.weight / 2);
        if (!pair)
            LANE(energy, 0) += potential_at(room, mesh, potential_of(job, mesh));
        add_parts(totals_of(job, change), &sum, parts_after(energy * splat(a.weight)));
    }
    hand_in_sum(totals_of(job, change), sum);
}

/* Plain Ewald keeps each wave's sum. This adds up the change, or with `commits` makes it. */
ERG_APART void change_waves(const struct erg_job *job, struct change change, bool commits)
{
    const struct erg_mesh *mesh = job->binding.plan.meshes;
    const struct cell cell = cell_of(job, false);
    int64_t *words = (int64_t *)(job->area + ERG_SUMS_AT) + 2 * sums_coarse(job);
    integers sum = no_sum();
    for (uint32_t k = unit_rank() * LANES_A_UNIT + thread_rank(); k < mesh->lines; k += UNITS_AT_ONCE * LANES_A_UNIT) {
        const struct vector waves = load_waves(job, mesh, k);
        real re = K(0), im = K(0), sine, cosine;
        for (uint32_t index = 0; index < 2U * change.count; index++) {
            const struct charge charge = charge_of(job, mesh, 2U * change.count, index);
            phase_of(waves, position_of(charge.at), &sine, &cosine);
            re = fused(splat(charge.weight), cosine, re);
            im = fused(splat(charge.weight), sine, im);
        }
        for (uint32_t lane = 0; commits && lane < LANES; lane++) {
            words[k + lane] =
                (int64_t)((uint64_t)words[k + lane] + (uint64_t)to_integer(LANE(re, lane) / (scalar)mesh->step));
            words[mesh->lines + k + lane] = (int64_t)((uint64_t)words[mesh->lines + k + lane] +
                                                      (uint64_t)to_integer(LANE(im, lane) / (scalar)mesh->step));
        }
        if (commits)
            continue;
        const real twice = K(2 * mesh->step);
        const real power = fused(re, fused(twice, load_integers(words + k), re),
                                 im * fused(twice, load_integers(words + mesh->lines + k), im));
        add_parts(totals_of(job, change), &sum, parts_after(wave_of(job, &cell, false, waves).influence.value * power));
    }
    hand_in_sum(totals_of(job, change), sum);
}
