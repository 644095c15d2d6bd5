/* Spreading atoms' charges on a plane of a mesh, as integers. */

/* Some lines along z of one plane, as words at z * pitch + y - first_line. */
struct patch {
    signed_word *words;
    uint32_t x, first_line, lines, pitch;
    scalar fineness; /* how many of their steps make one of the mesh's */
};

#undef FINENESS
#define FINENESS (ERG_DOUBLES ? 0x1p19 : 1) /* Wide words have room for this many more steps. */

/* Evenly spread between -1/2 and 1/2. Without it the spline's many tiny weights would all round to 0, and every atom
 * would lose a little of its charge. Neighbouring points take it with opposite signs, so that it adds no charge either.
 */
ERG_FN real dither_of(word_lanes atoms, uint32_t plane)
{
    const word golden_ratio = (word)(0x9e3779b97f4a7c15ULL >> (64 - WORD_BITS));
    return to_real((atoms + plane) * golden_ratio) * K(1 / WORD_RANGE);
}

/* Adds to each point in the patch the share times its two weights, dithered and rounded. Each engine has its own. */
ERG_FN void add_shares(const struct patch *patch, const struct stencil *y, const struct stencil *z, real share,
                       real dither, mask wanted);

ERG_FN void spread_lanes(const struct erg_job *job, const struct erg_mesh *mesh, const struct patch *patch,
                         const struct candidates *candidates, word_lanes index, mask wanted)
{
    FETCH_WORDS(place, candidates->places, index * candidates->stride);
    const word_lanes x = FETCHED_WORD(place, 0);
    const word_lanes atoms = candidates->stride == 4 ? FETCHED_WORD(place, 3) : index;
    if (has_absences(job))
        wanted = wanted & are_present(job, atoms);
    const struct stencil y = stencil_of(FETCHED_WORD(place, 1), mesh->size[1], 1);
    const struct stencil z = stencil_of(FETCHED_WORD(place, 2), mesh->size[2], patch->pitch);
    const struct spline across = stencil_of(x, mesh->size[0], 1).spline;
    const real share = entry_by_lane(across.weight, points_past(x, mesh->size[0], patch->x)) *
                       gather_real(weights_of(job, mesh), atoms) * splat(patch->fineness);
    add_shares(patch, &y, &z, share, dither_of(atoms, patch->x), wanted);
}

/* The whole worker adds a batch of the candidates, from `first` on, to the patch. */
ERG_FN void spread_batch(const struct erg_job *job, const struct erg_mesh *mesh, const struct patch *patch,
                         const struct candidates *candidates, uint32_t first)
{
    const struct touching touching = find_touching(job, mesh, patch->x, candidates, first);
    for (uint32_t done = 0; done < touching.count; done += LANES_A_UNIT) {
        const mask wanted = below(lane_numbers() + done, splat_word(touching.count));
        spread_lanes(job, mesh, patch, candidates, word_if(wanted, load_indices(touching.list + done + thread_rank())),
                     wanted);
    }
}
