/* What a change does to the reciprocal sums. It takes charges away at the old places and adds them at the new ones.
 *
 * A mesh's energy is quadratic in its charges. So the change is each charge times the kept potential, plus what it has
 * with itself, the change's others and those committed since the potential was made. Two charges meet through the
 * potential of one point, the Green's function, at the 9 x 9 x 9 distances between their points. */

#define TAKEN_AWAY ((word)1 << 30) /* beside the atom, in a committed charge's fourth word */
#define PADDING (ERG_SPLINE_ORDER - 1)
#define OTHER CHARGES_AT_ONCE /* its place in the room */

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

/* Puts `count` charges from `index` on in the room, from `place` on. Their splines go to rows that lie `pitch` apart.
 */
ERG_FN void take_charges(const struct erg_job *job, const struct erg_mesh *mesh, uint32_t own, uint32_t index,
                         uint32_t count, uint32_t place, scalar *splines, uint32_t pitch)
{
    struct mesh_room *room = &bench_of(job)->rooms[unit_rank()].mesh;
    unit_sync();
    EACH_THREAD (k, 3 * count) {
        const struct charge charge = charge_of(job, mesh, own, index + k / 3);
        const word_lanes coordinate = splat_word(charge.at[k % 3]);
        room->weights[place + k / 3] = charge.weight;
        room->first[place + k / 3][k % 3] = (uint32_t)LANE(first_point(coordinate, mesh->size[k % 3]), 0);
        room->past[k] = LANE(past_first_point(coordinate, mesh->size[k % 3]), 0);
    }
    for (uint32_t first = thread_rank(); first < 3 * count; first += LANES_A_UNIT) {
        const struct spline spline = spline_of(load_real(room->past + first));
        for (uint32_t lane = 0; lane < LANES && first + lane < 3 * count; lane++) {
            UNROLLED
            for (uint32_t k = 0; k < ERG_SPLINE_ORDER; k++)
                splines[(first + lane) * pitch + k] = LANE(spline.weight[k], lane);
        }
    }
    unit_sync();
}

/* How much of each distance there is between the other charge's points and those of one in the room. */
ERG_FN void find_spans(struct mesh_room *room, uint32_t place)
{
    unit_sync();
    for (uint32_t k = thread_rank(); k < 3 * PADDED_SPAN; k += LANES_A_UNIT) {
        const uint32_t axis = k / PADDED_SPAN, distance = k % PADDED_SPAN;
        real span = K(0);
        UNROLLED
        for (int j = 0; j < ERG_SPLINE_ORDER; j++)
            span = fused(splat(room->splines[place][axis][j]), load_real(room->padded[axis] + distance + j), span);
        store_real(room->spans[axis] + distance, span);
    }
    unit_sync();
}

/* Spread over the unit's lanes. Each thread takes a z, and every few y. */
ERG_FN real green_between(const struct mesh_room *room, uint32_t place, const struct erg_mesh *mesh,
                          const scalar *green)
{
    const uint32_t pitch = ERG_GREEN_SIZE(mesh, 2), plane = ERG_GREEN_SIZE(mesh, 1) * pitch;
    const uint32_t vectors = PADDED_SPAN / LANES, lines = ERG_MAX(UNIT_THREADS / vectors, 1);
    uint32_t start[3];
    UNROLLED
    for (int axis = 0; axis < 3; axis++) {
        const uint32_t size = mesh->size[axis];
        start[axis] =
            on_ring(on_ring(room->first[OTHER][axis] + 2 * size - room->first[place][axis] - PADDING, size), size);
    }
    real total = K(0);
    EACH_THREAD (k, lines * vectors) {
        const uint32_t z = k % vectors * LANES;
        const scalar *corner = green + (start[0] * plane + start[1] * pitch + start[2] + z);
        real along = K(0);
        UNROLLED_FOR_REGISTERS
        for (uint32_t line = 0; line < MESH_SPAN; line += lines) {
            const uint32_t y = line + k / vectors;
            real across = K(0);
            UNROLLED
            for (uint32_t x = 0; x < MESH_SPAN; x++)
                across = fused(splat(room->spans[0][x]), load_real(corner + (y * pitch + x * plane)), across);
            along = fused(across, splat(room->spans[1][y]), along);
        }
        total = fused(along, load_real(room->spans[2] + z), total);
    }
    return total;
}
static_assert(MESH_SPAN % ERG_MAX(UNIT_THREADS / (PADDED_SPAN / LANES), 1) == 0, "the threads' lines divide a span");

/* At the other charge, spread over the unit's threads. */
ERG_FN scalar potential_at(const struct mesh_room *room, const struct erg_mesh *mesh, const scalar *potential)
{
    const uint32_t *size = mesh->size, *first = room->first[OTHER];
    scalar total = 0;
    EACH_THREAD (k, ERG_SPLINE_ORDER * ERG_SPLINE_ORDER) {
        const uint32_t x = k / ERG_SPLINE_ORDER, y = k % ERG_SPLINE_ORDER;
        const scalar *line =
            potential + (on_ring(first[0] + x, size[0]) * size[1] + on_ring(first[1] + y, size[1])) * size[2];
        scalar along = 0;
        UNROLLED
        for (uint32_t z = 0; z < ERG_SPLINE_ORDER; z++)
            along += room->padded[2][PADDING + z] * line[on_ring(first[2] + z, size[2])];
        total += along * room->padded[0][PADDING + x] * room->padded[1][PADDING + y];
    }
    return total;
}

/* The other charge's energy with the `count` in the room. If it is one of them, at `place`, it meets only those up to
 * itself, and the kept potential too. */
ERG_FN real energy_of_other(const struct erg_job *job, uint32_t which, uint32_t count, uint32_t place)
{
    const struct erg_mesh *mesh = &job->binding.plan.meshes[which];
    struct mesh_room *room = &bench_of(job)->rooms[unit_rank()].mesh;
    const scalar *green = (const scalar *)(job->area + chain_of(job)->green_at[which]);
    real potential = K(0);
    if (place < count)
        LANE(potential, 0) = potential_at(room, mesh, potential_of(job, mesh));
    NOT_UNROLLED
    for (uint32_t k = 0; k < ERG_MIN(count, place + 1); k++) {
        if (room->weights[k] == 0)
            continue;
        find_spans(room, k);
        potential = fused(green_between(room, k, mesh, green),
                          splat(k == place ? room->weights[k] / 2 : room->weights[k]), potential);
    }
    return potential * splat(room->weights[OTHER]);
}

/* A task is a few of the change's own charges, and one other from there on. Units claim them as they come free. */
ERG_APART void add_mesh(const struct erg_job *job, struct change change, uint32_t which)
{
    const struct erg_mesh *mesh = &job->binding.plan.meshes[which];
    struct mesh_room *room = &bench_of(job)->rooms[unit_rank()].mesh;
    const uint32_t own = 2U * change.count, all = own + state_of(job)->charges;
    integers sum = no_sum();
    for (uint32_t first = 0, passed = 0, held = UINT32_MAX;;) {
        uint32_t task = claim_in_worker(&bench_of(job)->claimed[which]) - passed;
        for (; first < own && task >= all - first; first += CHARGES_AT_ONCE) {
            task -= all - first;
            passed += all - first;
        }
        if (first >= own)
            break;
        const uint32_t count = ERG_MIN(own - first, CHARGES_AT_ONCE), other = all - 1 - task;
        if (held != first) {
            EACH_THREAD (k, sizeof room->padded / sizeof(scalar))
                ((scalar *)room->padded)[k] = 0;
            take_charges(job, mesh, own, held = first, count, 0, (scalar *)room->splines, ERG_SPLINE_ORDER);
        }
        take_charges(job, mesh, own, other, 1, OTHER, (scalar *)room->padded + PADDING, ERG_COUNT(room->padded[0]));
        if (room->weights[OTHER] != 0)
            add_parts(totals_of(job, change), &sum, parts_after(energy_of_other(job, which, count, other - first)));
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
