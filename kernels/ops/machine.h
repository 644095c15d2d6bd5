/* Running a custom force's code (protocol/compiled.h). Fetching an instruction costs far more than doing it, so for
 * pairs each works on a batch of reals. A slot holds one batch. */

#undef PAIR_BATCH
#define PAIR_BATCH (LANES == 1 && ERG_DOUBLES ? 2 : 4) /* A device's thread moves 16 bytes at once. */

/* One more slot holds what each lane's result is multiplied by. It is 0 for a lane that does not count. */
#define WEIGHT_SLOT ERG_SLOT_COUNT
#define MACHINE_SLOTS (ERG_SLOT_COUNT + 1)

#define EACH_OF_BATCH(w, batch)                                                                                        \
    UNROLLED for (int w = 0; (w) < (batch); (w)++) /* NOLINT(bugprone-macro-parentheses)                               \
                                                    */

ERG_FN const struct erg_custom_plan *custom_force(const struct erg_job *job, uint32_t index)
{
    return (const struct erg_custom_plan *)(sites_of(job) + job->binding.plan.customs) + index;
}

ERG_INNER real apply_function(uint32_t op, real a, real b)
{
    switch (op) {
    case ERG_OP_POWER:
        return LIBRARY(pow)(a, b);
    case ERG_OP_ATAN2:
        return arc_tangent(a, b);
    case ERG_OP_LOG:
        return LIBRARY(log)(a);
    case ERG_OP_SIN:
        return LIBRARY(sin)(a);
    case ERG_OP_COS:
        return LIBRARY(cos)(a);
    case ERG_OP_TAN:
        return LIBRARY(tan)(a);
    case ERG_OP_ASIN:
        return LIBRARY(asin)(a);
    case ERG_OP_ACOS:
        return LIBRARY(acos)(a);
    case ERG_OP_SINH:
        return LIBRARY(sinh)(a);
    case ERG_OP_COSH:
        return LIBRARY(cosh)(a);
    case ERG_OP_TANH:
        return LIBRARY(tanh)(a);
    case ERG_OP_ERF:
        return LIBRARY(erf)(a);
    default:
        return complementary_error(a);
    }
}

#define CASE_OF_OP(op, result)                                                                                         \
    case op:                                                                                                           \
        EACH_OF_BATCH (w, batch)                                                                                       \
            a[w] = (result);                                                                                           \
        break

/* A NaN is not zero. */
ERG_FN mask is_zero(real value)
{
    return below(bits_of_real(size_of(value)), splat_word(1));
}

/* Any but plain arithmetic. `table` follows the operand, if that is a constant. */
ERG_FN void apply_op(uint32_t op, real *a, const real *b, const scalar *table, const int batch)
{
    switch (op) {
        CASE_OF_OP(ERG_OP_TAKE, b[w]);
        CASE_OF_OP(ERG_OP_DIVIDE, divided(a[w], b[w]));
        CASE_OF_OP(ERG_OP_DIVIDE_INTO, divided(b[w], a[w]));
        /* These pass over a NaN on either side, since the codes with and without forces may order them differently. */
        CASE_OF_OP(ERG_OP_MIN, smaller(a[w], smaller(b[w], K(INFINITY))));
        CASE_OF_OP(ERG_OP_MAX, larger(a[w], larger(b[w], K(-INFINITY))));
        CASE_OF_OP(ERG_OP_KEEP_IF, either(is_zero(b[w]), K(0), a[w]));
        CASE_OF_OP(ERG_OP_KEEP_UNLESS, kept_if(is_zero(b[w]), a[w]));
        CASE_OF_OP(ERG_OP_LOOKUP, gather_real(table, whole_part(smaller(larger(a[w], K(0)), b[w]))));
        CASE_OF_OP(ERG_OP_SQRT, square_root(a[w]));
        CASE_OF_OP(ERG_OP_ABS, size_of(a[w]));
        CASE_OF_OP(ERG_OP_FLOOR, LIBRARY(floor)(a[w]));
        CASE_OF_OP(ERG_OP_STEP, either(less(a[w], K(0)), K(0), K(1)));
        CASE_OF_OP(ERG_OP_EXP, LIBRARY(exp)(a[w]));
    default:
        EACH_OF_BATCH (w, batch)
            a[w] = apply_function(op, a[w], b[w]);
    }
}

struct machine {
    const struct erg_instruction *code;
    const scalar *constants, *uniforms;
};

/* An instruction, as one thread has decoded it for its unit. On a device a branch costs as much as ten operations, so
 * plain arithmetic takes none. */
struct decoded {
    uint32_t bytes; /* the op or its arithmetic; and the slots to load, to take b from, and to keep */
    scalar operand; /* if it is not in a slot */
};

enum arithmetic { TIMES_B = 1, TIMES_A = 2, MINUS_A = 4, MINUS_B = 8, PLAIN = 128 };

ERG_FN struct decoded decode(struct machine machine, struct erg_instruction given)
{
    const uint32_t op = given.op;
    const uint32_t arithmetic = (op == ERG_OP_ADD) * PLAIN | (op == ERG_OP_SUBTRACT) * (PLAIN | MINUS_B) |
                                (op == ERG_OP_SUBTRACT_FROM) * (PLAIN | MINUS_A) |
                                (op == ERG_OP_MULTIPLY) * (PLAIN | TIMES_B) | (op == ERG_OP_SQUARE) * (PLAIN | TIMES_A);
    const uint32_t slot = given.source == ERG_FROM_SLOT ? given.operand : ERG_NO_SLOT;
    const scalar *from = given.source == ERG_FROM_UNIFORMS ? machine.uniforms : machine.constants;
    const struct decoded decoded = { (arithmetic ? arithmetic : op) | given.load << 8 | slot << 16 |
                                         (uint32_t)given.keep << 24,
                                     given.source > ERG_FROM_SLOT ? from[given.operand] : 0 };
    return decoded;
}

/* The same in every thread, and taken apart. */
struct step_of_code {
    uint32_t op, load, from, keep;
    scalar operand;
};

ERG_FN struct step_of_code step_of_thread(struct decoded own, uint32_t rank)
{
    const uint32_t bytes = from_thread(own.bytes, rank);
    const struct step_of_code step = { bytes & UINT8_MAX, bytes >> 8 & UINT8_MAX, bytes >> 16 & UINT8_MAX, bytes >> 24,
                                       from_thread(own.operand, rank) };
    return step;
}

ERG_FN void load_operands(struct step_of_code step, real *a, real *b, const real *slots, const int batch)
{
    EACH_OF_BATCH (w, batch)
        b[w] = splat(step.operand);
    if (step.load != ERG_NO_SLOT)
        EACH_OF_BATCH (w, batch)
            a[w] = slots[(size_t)step.load * batch + w];
    if (step.from != ERG_NO_SLOT)
        EACH_OF_BATCH (w, batch)
            b[w] = slots[(size_t)step.from * batch + w];
}

ERG_FN void keep_result(struct step_of_code step, const real *a, real *slots, const int batch)
{
    if (step.keep != ERG_NO_SLOT)
        EACH_OF_BATCH (w, batch)
            slots[(size_t)step.keep * batch + w] = a[w];
}

ERG_FN void apply_arithmetic(uint32_t op, real *a, const real *b, const int batch)
{
    const real of_a = op & MINUS_A ? K(-1) : K(1), of_b = op & MINUS_B ? K(-1) : K(1);
    EACH_OF_BATCH (w, batch) {
        const real product = a[w] * (op & TIMES_A ? a[w] : b[w]), sum = fused(a[w], of_a, b[w] * of_b);
        a[w] = op & (TIMES_A | TIMES_B) ? product : sum;
    }
}

/* The unit's threads call it together. Each fetches and decodes one instruction for all of them. The innermost loop has
 * no call and no other branch, or a device would save and restore its warp's state in every turn. */
ERG_FN void interpret(struct machine machine, uint32_t first, uint32_t end, real *given_slots, const int batch)
{
    real *slots = own_array(given_slots), a[PAIR_BATCH], b[PAIR_BATCH];
    EACH_OF_BATCH (w, batch)
        a[w] = K(0);
    NOT_UNROLLED
    for (; first < end; first += UNIT_THREADS) {
        const struct decoded own = decode(machine, machine.code[ERG_MIN(first + thread_rank(), end - 1)]);
        const uint32_t count = ERG_MIN(end - first, UNIT_THREADS);
        NOT_UNROLLED
        for (uint32_t k = 0; k < count; k++) {
            struct step_of_code step = step_of_thread(own, k);
            NOT_UNROLLED
            while ((k < count) & (step.op >= PLAIN)) {
                const struct step_of_code next = step_of_thread(own, ++k);
                load_operands(step, a, b, slots, batch);
                apply_arithmetic(step.op, a, b, batch);
                keep_result(step, a, slots, batch);
                step = next;
            }
            if (k == count)
                break;
            load_operands(step, a, b, slots, batch);
            apply_op(step.op, a, b,
                     machine.constants + (step.op == ERG_OP_LOOKUP ? machine.code[first + k].operand + 1 : 0), batch);
            keep_result(step, a, slots, batch);
        }
    }
}

ERG_INNER void interpret_rows(struct machine machine, uint32_t first, uint32_t end, real *slots)
{
    interpret(machine, first, end, slots, 1);
}

ERG_INNER void interpret_pairs(struct machine machine, uint32_t first, uint32_t end, real *slots)
{
    interpret(machine, first, end, slots, PAIR_BATCH);
}

ERG_FN void run_code(struct machine machine, uint32_t first, uint32_t end, real *slots, const int batch)
{
    if (batch == 1)
        interpret_rows(machine, first, end, slots);
    else
        interpret_pairs(machine, first, end, slots);
}

ERG_FN struct machine machine_of(const struct erg_job *job, const struct erg_custom_plan *force)
{
    const scalar *state =
        has_variables(job) ? cell_words_of(job) + job->binding.plan.variables.uniforms : reals_of(job);
    const struct machine machine = { (const struct erg_instruction *)(sites_of(job) + force->instructions),
                                     reals_of(job) + force->constants, state + force->uniforms };
    return machine;
}

ERG_FN real weighed(const struct erg_custom_plan *force, const real *slots, const int w, const int batch)
{
    const real weight = slots[WEIGHT_SLOT * batch + w];
    return kept_if(less(K(0), size_of(weight)), slots[force->result_slot * batch + w] * weight);
}

ERG_FN real weighed_result(const struct erg_custom_plan *force, const real *slots, const int batch)
{
    real sum = K(0);
    EACH_OF_BATCH (w, batch)
        sum = sum + weighed(force, slots, w, batch);
    return sum;
}

/* Whether the force's energies go to each state's extra, and nowhere else. */
ERG_FN bool runs_states(const struct erg_job *job, const struct erg_custom_plan *force)
{
    return force->varies && parts_asked(job);
}

ERG_FN void run_states(const struct erg_job *job, const struct erg_custom_plan *force, real *slots, uint32_t sharer,
                       uint32_t sharers, const int batch)
{
    const struct erg_variables *variables = &job->binding.plan.variables;
    const uint32_t states = ERG_MIN(extras_asked(job), variables->states);
    struct machine machine = machine_of(job, force);
    run_code(machine, force->energy.first, force->energy.varying, slots, batch);
    machine.uniforms += (size_t)sharer * variables->a_state;
    for (uint32_t state = sharer; state < states; state += sharers) {
        run_code(machine, force->energy.varying, force->energy.end, slots, batch);
        add_extra(job, state, weighed_result(force, slots, batch));
        machine.uniforms += (size_t)sharers * variables->a_state;
    }
}

/* Adds the derivatives that were asked for, and returns each lane's energy. With forces, it leaves the slopes too. */
ERG_FN real run_force(const struct erg_job *job, const struct erg_custom_plan *force, real *slots, const int batch)
{
    const struct machine machine = machine_of(job, force);
    const struct erg_derivative *derivatives = (const struct erg_derivative *)(sites_of(job) + force->derivatives);
    const uint32_t first = job->binding.plan.custom_count;
    for (uint32_t k = extras_asked(job) > first && !parts_asked(job) ? force->derivative_count : 0; k--;) {
        run_code(machine, derivatives[k].code.first, derivatives[k].code.end, slots, batch);
        add_extra(job, first + derivatives[k].parameter, weighed_result(force, slots, batch));
    }
    const struct erg_code code = job_has(job, ERG_WITH_FORCES) ? force->forces : force->energy;
    run_code(machine, code.first, code.end, slots, batch);
    return weighed_result(force, slots, batch);
}

ERG_FN void add_custom_energy(const struct erg_job *job, const struct erg_custom_plan *force, real energy)
{
    add_energy(job, ERG_TERM_CUSTOM, energy);
    if (force->index < extras_asked(job) && !parts_asked(job))
        add_extra(job, force->index, energy);
}

/* A function can have a value where it has no slope, as a root has at 0. It then exerts no force. */
ERG_FN real sound_slope(real slope)
{
    return kept_if(less(size_of(slope), K(LARGEST_ADDEND)), slope);
}

/* The distance that an expression sees is 0 for atoms that coincide, though square() is not. */
ERG_FN mask are_apart(real r2)
{
    return less(K(2) * TINY, r2);
}
