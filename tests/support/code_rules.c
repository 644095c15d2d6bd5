#include "tests/support/code_rules.h"

#include <math.h>

struct walk {
    const struct erg_compiled *compiled;
    uint32_t result;
    bool varying, has_accumulator;
    bool written[ERG_SLOT_COUNT];
    bool fresh[ERG_SLOT_COUNT];     /* written by the varying part */
    bool inherited[ERG_SLOT_COUNT]; /* read by it before that */
};

static const char *read_slot(struct walk *walk, uint32_t slot)
{
    if (slot >= ERG_SLOT_COUNT || (slot >= walk->result && !walk->written[slot]))
        return "a slot is out of range, or is read before it is written";
    walk->inherited[slot] |= walk->varying && !walk->fresh[slot];
    return NULL;
}

static const char *write_slot(struct walk *walk, uint32_t slot)
{
    if (slot >= ERG_SLOT_COUNT || slot < walk->result)
        return "a write goes to an input, a column or no slot";
    walk->written[slot] = true;
    walk->fresh[slot] = walk->varying;
    return walk->inherited[slot] ? "the varying part overwrites what it needs" : NULL;
}

static const char *read_operand(struct walk *walk, struct erg_instruction now)
{
    const struct erg_compiled *compiled = walk->compiled;
    if (now.op > ERG_OP_ERFC || now.source > ERG_FROM_UNIFORMS || (now.op >= ERG_OP_SQUARE) != !now.source)
        return "an op is unknown, or does not suit its operand";
    if (now.source == ERG_FROM_CONSTANTS && now.operand >= compiled->constant_count)
        return "a constant is out of range";
    if (now.source == ERG_FROM_UNIFORMS && (!walk->varying || now.operand >= compiled->uniforms))
        return "a uniform is out of range, or comes before the varying part";
    if (now.op == ERG_OP_LOOKUP) {
        double last = now.source == ERG_FROM_CONSTANTS ? compiled->constants[now.operand] : -1;
        if (!(last >= 0 && last == floor(last) && now.operand + 1 + last < compiled->constant_count))
            return "a table is out of range";
    }
    return now.source == ERG_FROM_SLOT ? read_slot(walk, now.operand) : NULL;
}

static const char *step(struct walk *walk, struct erg_instruction now)
{
    if (!walk->has_accumulator && now.load == ERG_NO_SLOT && now.op != ERG_OP_TAKE)
        return "the accumulator is read before it is set";
    walk->has_accumulator = true;
    const char *broken = now.load == ERG_NO_SLOT ? NULL : read_slot(walk, now.load);
    if (!broken)
        broken = read_operand(walk, now);
    return broken || now.keep == ERG_NO_SLOT ? broken : write_slot(walk, now.keep);
}

static const char *broken_in(const struct erg_custom_force *force, struct erg_code code, uint32_t slopes)
{
    struct walk walk = { .compiled = force->compiled, .result = erg__result_slot(force) };
    if (code.first > code.varying || code.varying > code.end || code.end > walk.compiled->instruction_count)
        return "a code is out of range";
    const char *broken = NULL;
    for (uint32_t k = code.first; k < code.end && !broken; k++) {
        walk.varying = k >= code.varying;
        walk.has_accumulator &= k != code.varying;
        broken = step(&walk, walk.compiled->instructions[k]);
    }
    for (uint32_t k = 0; k <= slopes && !broken; k++)
        broken = read_slot(&walk, walk.result + k);
    return broken;
}

const char *broken_rule(const struct erg_custom_force *force)
{
    const struct erg_compiled *compiled = force->compiled;
    if (erg__result_slot(force) + compiled->input_count >= ERG_SLOT_COUNT)
        return "the slopes do not fit in the slots";
    const char *broken = broken_in(force, compiled->energy, 0);
    if (!broken)
        broken = broken_in(force, compiled->forces, force->given.width ? compiled->input_count : 1);
    for (uint32_t k = 0; k < compiled->derivative_count && !broken; k++)
        broken = broken_in(force, compiled->derivatives[k].code, 0);
    return broken;
}
