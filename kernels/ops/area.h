/* What every operation has (protocol/operation.h): its record and answer in the lane, and its area. The whole worker
 * calls these together. */

/* Stages of a round, besides the operation's own. The first and the last have one item. */
#define LAST_STAGE UINT32_MAX

/* The caller may rewrite it at any time: read each word once, and bound whatever becomes an index. */
ERG_FN const char *record_of(const struct erg_job *job, uint32_t record)
{
    const struct erg_lane_layout *layout = &job->binding.layout;
    return job->binding.lane + (size_t)job->order.slot * layout->slot_bytes + layout->input +
           (size_t)(job->order.first_frame + record) * layout->frame_bytes;
}

/* Write each word once, with put_answer(), and never a NaN. */
ERG_FN double *answer_of(const struct erg_job *job, uint32_t record)
{
    const struct erg_lane_layout *layout = &job->binding.layout;
    return (double *)(job->binding.lane + (size_t)job->order.slot * layout->slot_bytes + layout->energies +
                      (size_t)(job->order.first_frame + record) * layout->answer_bytes);
}

/* Both ends are aligned to PIECE_BYTES, and have room for whole pieces. Follow it with worker_sync(). */
ERG_FN void copy_from_lane(void *to, const char *from, size_t bytes)
{
    EACH_OF_WORKER (k, ERG_CEIL_DIV(bytes, PIECE_BYTES))
        copy_piece((char *)to + k * PIECE_BYTES, from + k * PIECE_BYTES);
}

/* The operation's own part of the plan. */
ERG_FN const void *operation_of(const struct erg_job *job)
{
    return sites_of(job) + job->binding.plan.operation;
}

ERG_FN uint64_t sequence_word(uint32_t number)
{
    return number ? (uint64_t)number << 1 | ERG_DOUBLES : 0;
}

/* Until this is true, the area may hold anything, even what another user left there. */
ERG_FN bool area_is_at(const struct erg_job *job, uint32_t number)
{
    return number && *job->sequence == sequence_word(number);
}

/* A job that can be cut short sets 0 before it changes the area. Nobody may still be asking area_is_at(). */
ERG_FN void set_area_at(const struct erg_job *job, uint32_t number)
{
    EACH_OF_WORKER (once, 1)
        *job->sequence = sequence_word(number);
}

/* If so, the last stage must answer. */
ERG_FN bool is_last_round(const struct erg_job *job, struct erg_step step)
{
    return step.frame + 1 == ERG_MOST_ROUNDS || (!job->order.spread && slice_is_over(job));
}

/* The frame's energy, once its phases are done. Every thread gets the same. */
ERG_INNER double energy_of_frame(const struct erg_job *job)
{
    double energy = 0;
    EACH_TERM (total, ERG_VIRIAL)
        energy += bounded_total(job, total);
    return from_thread(total_of_terms(energy), 0);
}
