/* The frame in scratch space and the model's tables, and separations between fixed-point positions. */

ERG_FN const scalar *reals_of(const struct erg_job *job)
{
    const struct erg_plan *plan = &job->binding.plan;
    return (const scalar *)(job->binding.tables + (ERG_DOUBLES ? plan->doubles_at : plan->floats_at));
}

ERG_FN real load_column(const struct erg_job *job, int column, uint32_t atom)
{
    return load_real(reals_of(job) + ERG_CONSTANTS + (size_t)column * job->binding.plan.padded + atom);
}

/* Each atom's d Born radius / d screening. */
ERG_FN scalar *slopes_of(const struct erg_job *job)
{
    return (scalar *)(job->scratch + job->binding.plan.slopes_at);
}

/* The caller wrote these, so they may be anything: they are never an index or a size. */
ERG_FN const scalar *cell_words_of(const struct erg_job *job)
{
    return (const scalar *)(job->scratch + job->binding.plan.frame_at);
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
    const scalar *words = cell_words_of(job);
    return (words[ERG_CELL_Z_TO_Y] != 0) | (words[ERG_CELL_Y_TO_X] != 0) | (words[ERG_CELL_Z_TO_X] != 0);
}

/* Takes whole boxes off a number of steps. Adding the bias rounds to a multiple of a word's range. */
ERG_FN real wrapped(real steps)
{
    real bias = K(ERG_DOUBLES ? 0x1.8p116 : 0x1.8p55);
    return steps - ((steps + bias) - bias);
}

/* a - b. Integers subtract exactly, and their overflow finds the nearest image. In a sheared box that is the image in
 * the brick of the box's three widths, which holds every pair within the cutoff. */
ERG_FN struct vector separation(const struct cell *cell, bool sheared, struct position a, struct position b)
{
    real x = to_real(a.x - b.x), y = to_real(a.y - b.y), z = to_real(a.z - b.z);
    if (sheared) {
        y = wrapped(fused(z, cell->z_to_y, y));
        x = wrapped(fused(z, cell->z_to_x, fused(y, cell->y_to_x, x)));
    }
    return vector_of(x * cell->step.x, y * cell->step.y, z * cell->step.z);
}
