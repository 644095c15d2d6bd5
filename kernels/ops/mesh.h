/* Where atoms meet a mesh: their stencils, and which of them touch a plane. A mesh is laid out [x][y][z]. */

struct stencil {
    struct spline spline;
    word_lanes offset[ERG_SPLINE_ORDER]; /* of each point along this axis, in the whole mesh */
};

/* A coordinate times the size has the first point in its high word, and how far past it the atom is in its low one. */
ERG_FN word_lanes first_point(word_lanes coordinate, uint32_t size)
{
    const word low_half = ((word)1 << WORD_BITS / 2) - 1;
    return ((coordinate >> WORD_BITS / 2) * size + ((coordinate & low_half) * size >> WORD_BITS / 2)) >> WORD_BITS / 2;
}

ERG_FN real past_first_point(word_lanes coordinate, uint32_t size)
{
    return fused(to_real(coordinate * size - ((word)1 << (WORD_BITS - 1))), K(1 / WORD_RANGE), K(0.5));
}

ERG_FN struct stencil stencil_of(word_lanes coordinate, uint32_t size, uint32_t stride)
{
    const word_lanes first = first_point(coordinate, size);
    struct stencil stencil = { spline_of(past_first_point(coordinate, size)), { first } };
    UNROLLED
    for (uint32_t k = 0; k < ERG_SPLINE_ORDER; k++)
        stencil.offset[k] = lesser_word(first + k, first + k - size) * stride;
    return stencil;
}

ERG_FN void find_stencils(struct stencil stencils[3], const struct erg_mesh *mesh, struct position at)
{
    stencils[0] = stencil_of(at.x, mesh->size[0], mesh->size[1] * mesh->size[2]);
    stencils[1] = stencil_of(at.y, mesh->size[1], mesh->size[2]);
    stencils[2] = stencil_of(at.z, mesh->size[2], 1);
}

/* Atoms that can touch some points: `count` from `begin` on a ring of atoms, or of slots if they are sorted. */
struct candidates {
    const word *places;
    uint32_t stride, begin, count, ring;
};

/* The cells along an axis whose atoms can touch `count` points from `first`. With none, any may. */
ERG_FN struct stretch cells_touching(const struct erg_job *job, const struct erg_mesh *mesh, uint32_t axis,
                                     uint32_t first, uint32_t count)
{
    const uint32_t cells = job->binding.plan.cells.size[axis], size = mesh->size[axis];
    struct stretch stretch = { 0, 0 };
    if (!cells || count == size || folds_along(job, axis))
        return stretch;
    stretch.first = (first + size + 1 - ERG_SPLINE_ORDER) * cells / size;
    stretch.count = (first + size + count) * cells / size + 1 - stretch.first;
    stretch.count = stretch.count < cells ? stretch.count : 0;
    stretch.first = round_ring(stretch.first, cells);
    return stretch;
}

ERG_FN uint32_t start_of_column(const struct erg_job *job, uint32_t column)
{
    const uint32_t *size = job->binding.plan.cells.size;
    return column < size[0] * size[1] ? cells_of(job).starts[column * (size[2] + 1)]
                                      : cells_of(job).members[0] * ERG_CLUSTER;
}

/* Of a ring of `ring` columns from `base`, those of the stretch, each of whose cells is `width` columns. */
ERG_FN struct candidates candidates_among(const struct erg_job *job, uint32_t base, uint32_t ring,
                                          struct stretch stretch, uint32_t width)
{
    const uint32_t end = (stretch.first + stretch.count) * width, bottom = start_of_column(job, base);
    const uint32_t slots = start_of_column(job, base + ring) - bottom;
    const uint32_t begin = start_of_column(job, base + stretch.first * width) - bottom;
    const uint32_t after = start_of_column(job, base + on_ring(end, ring)) - bottom + (end < ring ? 0 : slots);
    const struct candidates found = { cells_of(job).places + (size_t)4 * bottom, 4, stretch.count ? begin : 0,
                                      stretch.count ? after - begin : slots, slots };
    return found;
}

ERG_FN struct candidates all_candidates(const struct erg_job *job)
{
    const struct erg_plan *plan = &job->binding.plan;
    const struct candidates all = { (const word *)(gang_scratch(job) + plan->frame_at) + ERG_CELL_WORDS, 3, 0,
                                    plan->atoms, plan->atoms };
    return all;
}

/* Where `across` narrows them to a part of each of the `rows` of columns, these are that row's. */
ERG_FN struct candidates candidates_for(const struct erg_job *job, struct stretch rows, struct stretch across,
                                        uint32_t row)
{
    const struct erg_plan *plan = &job->binding.plan;
    const uint32_t *size = plan->cells.size;
    if (!plan->cells.clusters)
        return all_candidates(job);
    const bool by_rows = rows.count && across.count;
    return candidates_among(job, by_rows ? on_ring(rows.first + row, size[0]) * size[1] : 0,
                            by_rows ? size[1] : size[0] * size[1], by_rows ? across : rows, by_rows ? 1 : size[1]);
}

/* How many points plane x lies past an atom's first. */
ERG_FN word_lanes points_past(word_lanes coordinate, uint32_t size, uint32_t x)
{
    word_lanes past = splat_word(x) - first_point(coordinate, size);
    return lesser_word(past, past + size);
}

/* Lists those of the candidates from `first` to `end` that touch plane x, and returns how many there are. */
ERG_FN uint32_t list_touching(int32_t *list, const struct candidates *candidates, uint32_t first, uint32_t end,
                              uint32_t size, uint32_t x)
{
    uint32_t count = 0;
    for (; first < end; first += SIFTS * UNIT_THREADS * LANES) {
        word_lanes index[SIFTS], coordinate[SIFTS];
        UNROLLED
        for (uint32_t k = 0; k < SIFTS; k++) {
            word_lanes along = lesser_word(lane_numbers() + (first + k * UNIT_THREADS * LANES), splat_word(end - 1)) +
                               candidates->begin;
            index[k] = lesser_word(along, along - candidates->ring);
            FETCH_WORDS(place, candidates->places, index[k] * candidates->stride);
            coordinate[k] = FETCHED_WORD(place, 0);
        }
        UNROLLED
        for (uint32_t k = 0; k < SIFTS; k++) {
            mask real_atom = below(lane_numbers() + (first + k * UNIT_THREADS * LANES), splat_word(end));
            count += append_lanes(list + count,
                                  real_atom & below(points_past(coordinate[k], size, x), splat_word(ERG_SPLINE_ORDER)),
                                  index[k]);
        }
    }
    return count;
}

/* Of a stencil's entries, the one that each lane names. */
ERG_FN real entry_by_lane(const real *entries, word_lanes index)
{
    real entry = entries[0];
    UNROLLED
    for (uint32_t k = 1; k < ERG_SPLINE_ORDER; k++)
        entry = either(below(index, splat_word(k)), entry, entries[k]);
    return entry;
}

struct touching {
    const int32_t *list;
    uint32_t count;
};

/* Those that touch plane x, of this unit's share of the batch from `first` on. */
ERG_FN struct touching find_touching(const struct erg_job *job, const struct erg_mesh *mesh, uint32_t x,
                                     const struct candidates *candidates, uint32_t first)
{
    const uint32_t batch = ERG_MIN(candidates->count - first, (uint32_t)mesh->batch),
                   share = ERG_CEIL_DIV(batch, UNITS_AT_ONCE);
    int32_t *list = (int32_t *)((char *)worker_memory(job) + job->binding.plan.worker_bytes) + unit_rank() * share;
    const uint32_t count = list_touching(list, candidates, first + unit_rank() * share,
                                         first + ERG_MIN((unit_rank() + 1) * share, batch), mesh->size[0], x);
    unit_sync();
    const struct touching touching = { list, count };
    return touching;
}
