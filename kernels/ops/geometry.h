/* The frame in scratch space and the model's tables, and separations between fixed-point positions. */

#define LANES_A_UNIT (UNIT_THREADS * LANES)

ERG_FN const scalar *reals_of(const struct erg_job *job)
{
    const struct erg_plan *plan = &job->binding.plan;
    return (const scalar *)(tables_of(job) + (ERG_DOUBLES ? plan->doubles_at : plan->floats_at));
}

ERG_FN real constant_of(const struct erg_job *job, int constant)
{
    return splat(reals_of(job)[constant]);
}

ERG_FN const int32_t *sites_of(const struct erg_job *job)
{
    return (const int32_t *)(tables_of(job) + job->binding.plan.sites_at);
}

ERG_FN const scalar *column_of(const struct erg_job *job, int column)
{
    const struct erg_plan *plan = &job->binding.plan;
    const bool varies = !ERG_PLAIN && column < ERG_VARYING_COLUMNS && plan->columns_at;
    return (varies ? (const scalar *)(scratch_of(job) + plan->columns_at) : reals_of(job) + ERG_CONSTANTS) +
           (size_t)column * plan->padded;
}

/* By atom, in the mesh's steps. */
ERG_FN const scalar *weights_of(const struct erg_job *job, const struct erg_mesh *mesh)
{
    const struct erg_plan *plan = &job->binding.plan;
    return plan->columns_at ? column_of(job, 0) + erg__varying_weights(plan, mesh != plan->meshes)
                            : reals_of(job) + mesh->weights;
}

/* Which atom each lane holds: consecutive ones from `first`, or those named. */
struct which {
    bool named;
    uint32_t first;
    word_lanes atoms;
};

ERG_FN struct which atoms_from(uint32_t first)
{
    struct which which = { false, first, splat_word(0) };
    return which;
}

ERG_FN struct which atoms_named(word_lanes atoms)
{
    struct which which = { true, 0, atoms };
    return which;
}

ERG_FN real load_which(const scalar *array, struct which which)
{
    return which.named ? gather_real(array, which.atoms) : load_real(array + which.first);
}

ERG_FN real load_column(const struct erg_job *job, int column, struct which which)
{
    return load_which(column_of(job, column), which);
}

/* Each atom's d Born radius / d screening. */
ERG_FN scalar *slopes_of(const struct erg_job *job)
{
    return (scalar *)(scratch_of(job) + job->binding.plan.slopes_at);
}

/* The caller wrote these, so they may be anything: whatever makes an index of them bounds it. */
ERG_FN const scalar *cell_words_of(const struct erg_job *job)
{
    return (const scalar *)(scratch_of(job) + job->binding.plan.frame_at);
}

ERG_FN const word *positions_of(const struct erg_job *job)
{
    return (const word *)(cell_words_of(job) + ERG_CELL_WORDS);
}

struct cell {
    struct vector step;
    real z_to_y, y_to_x, z_to_x;
};

ERG_FN struct cell cell_of(const struct erg_job *job, bool whole)
{
    const scalar *words = cell_words_of(job);
    struct cell cell = {
        { splat(words[whole ? ERG_CELL_STEP_WHOLE : ERG_CELL_STEP_X]),
          splat(words[whole ? ERG_CELL_STEP_WHOLE : ERG_CELL_STEP_Y]),
          splat(words[whole ? ERG_CELL_STEP_WHOLE : ERG_CELL_STEP_Z]) },
        splat(words[ERG_CELL_Z_TO_Y]),
        splat(words[ERG_CELL_Y_TO_X]),
        splat(words[ERG_CELL_Z_TO_X]),
    };
    return cell;
}

ERG_FN bool is_sheared(const struct erg_job *job)
{
    return !ERG_PLAIN && job_has(job, ERG_SHEARED);
}

ERG_FN bool wants_virial(const struct erg_job *job)
{
    return !ERG_PLAIN && job_has(job, ERG_WITH_VIRIAL);
}

#undef WORD_BITS
#undef WORD_RANGE
#define WORD_BITS (ERG_DOUBLES ? 64 : 32)
#define WORD_RANGE (ERG_DOUBLES ? 0x1p64 : 0x1p32)

/* Only a chain, or a piece of a complex, can have atoms that are absent. They have no pairs, rows or charges. */
ERG_FN bool has_absences(const struct erg_job *job)
{
    return !ERG_PLAIN && job->present;
}

ERG_FN bool atom_is_present(const struct erg_job *job, uint32_t atom)
{
    return job->present[atom / 32] >> atom % 32 & 1;
}

ERG_FN mask are_present(const struct erg_job *job, word_lanes atoms)
{
    return has_bit(gather_words((const word *)job->present, atoms / WORD_BITS) >> atoms % WORD_BITS, 0);
}

ERG_FN struct position position_of(const word at[3])
{
    struct position position = { splat_word(at[0]), splat_word(at[1]), splat_word(at[2]) };
    return position;
}

ERG_FN struct position positions_named(const struct erg_job *job, word_lanes atoms)
{
    const word *words = positions_of(job);
    struct position position = { gather_words(words, 3 * atoms), gather_words(words + 1, 3 * atoms),
                                 gather_words(words + 2, 3 * atoms) };
    return position;
}

ERG_FN void set_lane(struct position *position, uint32_t lane, const word at[3])
{
    LANE(position->x, lane) = at[0];
    LANE(position->y, lane) = at[1];
    LANE(position->z, lane) = at[2];
}

/* a, b and c times the reciprocal vectors. It also turns a gradient by fractions of the box into one by nanometres. */
ERG_FN struct vector reciprocal_vector(const struct cell *cell, real a, real b, real c)
{
    return vector_of(a * reciprocal(cell->step.x * K(WORD_RANGE)),
                     fused(-cell->y_to_x, a, b) * reciprocal(cell->step.y * K(WORD_RANGE)),
                     fused(-cell->z_to_y, b, fused(-cell->z_to_x, a, c)) * reciprocal(cell->step.z * K(WORD_RANGE)));
}

/* Takes whole boxes off a number of steps. Adding the bias rounds to a multiple of a word's range. */
ERG_FN real wrapped(real steps)
{
    real bias = K(ERG_DOUBLES ? 0x1.8p116 : 0x1.8p55);
    return steps - ((steps + bias) - bias);
}

/* a - b. Integers subtract exactly, and their overflow finds the nearest image. In a sheared box that is the image in
 * the brick of the box's three widths, which holds every pair within the cutoff. */
ERG_FN struct vector steps_between(const struct cell *cell, bool sheared, struct position a, struct position b)
{
    real x = to_real(a.x - b.x), y = to_real(a.y - b.y), z = to_real(a.z - b.z);
    if (sheared) {
        y = wrapped(fused(z, cell->z_to_y, y));
        x = wrapped(fused(z, cell->z_to_x, fused(y, cell->y_to_x, x)));
    }
    return vector_of(x, y, z);
}

ERG_FN struct vector separation(const struct cell *cell, bool sheared, struct position a, struct position b)
{
    struct vector steps = steps_between(cell, sheared, a, b);
    return vector_of(steps.x * cell->step.x, steps.y * cell->step.y, steps.z * cell->step.z);
}
