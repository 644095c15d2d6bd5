/* Values pass through the accumulator, and one is kept in a slot only when the next instruction would lose it. If the
 * slots run out, the value that has lain unused longest is dropped, and worked out again when it is needed. */
#include "protocol/expression_emit.h"

#include <stdlib.h>

#define NO_ROOT UINT32_MAX

struct value {
    uint32_t last_use; /* the turn of the last node that needs it */
    uint32_t root;     /* the first that it is */
    uint32_t waiting;  /* nodes under way that need it */
    uint8_t slot;
};

struct slot {
    struct erg_node *holds;
    uint32_t touched;
    bool locked; /* The code that is run again reads it. */
};

struct emitter {
    struct erg_program *program;
    struct value *values;
    struct slot slots[ERG_SLOT_COUNT];
    struct erg_node *accumulator;
    uint32_t turn;
    bool crowded;
};

struct operand {
    uint8_t source;
    uint32_t index;
};

static struct value *value_of(const struct emitter *emitter, const struct erg_node *node)
{
    return &emitter->values[node->position];
}

static bool is_given(const struct erg_program *program, const struct erg_node *node)
{
    return !node->a || (program->is_leaf && program->is_leaf(node));
}

static void append(struct erg_program *program, int op, uint8_t load, struct operand operand)
{
    struct erg_dag *dag = program->dag;
    if (program->count == ERG_MAX_INSTRUCTIONS)
        erg__dag_fail(dag, ERG_E_LIMIT, "its expression and derivatives take more than %d instructions",
                      ERG_MAX_INSTRUCTIONS);
    if (!dag->error && program->count == program->room) {
        program->room = ERG_MAX(2 * program->room, 32);
        struct erg_instruction *more = realloc(program->instructions, program->room * sizeof *more);
        if (more)
            program->instructions = more;
        else
            erg__dag_fail(dag, ERG_E_MEMORY, "out of memory");
    }
    if (!dag->error)
        program->instructions[program->count++] =
            (struct erg_instruction){ (uint8_t)op, load, operand.source, ERG_NO_SLOT, operand.index };
}

static void keep_last(struct erg_program *program, uint32_t slot)
{
    if (!program->dag->error)
        program->instructions[program->count - 1].keep = (uint8_t)slot;
}

static struct operand operand_of(struct emitter *emitter, struct erg_node *node)
{
    struct erg_program *program = emitter->program;
    if (!is_given(program, node)) {
        uint8_t slot = value_of(emitter, node)->slot;
        if (slot != ERG_NO_SLOT)
            emitter->slots[slot].touched = program->count;
        return (struct operand){ ERG_FROM_SLOT, slot };
    }
    if (node->op == ERG_NODE_CONSTANT) {
        double *constant = node->place ? NULL : erg__more_constants(program->dag, 1);
        if (constant) {
            *constant = node->value;
            node->place = program->dag->constant_count;
        }
        return (struct operand){ ERG_FROM_CONSTANTS, node->place - 1 };
    }
    if (!program->is_leaf)
        return (struct operand){ ERG_FROM_UNIFORMS, node->index };
    if (node->depends == ERG_ON_OTHER)
        return (struct operand){ ERG_FROM_SLOT, program->inputs + program->columns + node->twin->place - 1 };
    if (node->depends == ERG_ON_OWN)
        return (struct operand){ ERG_FROM_SLOT, program->inputs + node->place - 1 };
    return (struct operand){ node->op == ERG_NODE_INPUT ? ERG_FROM_SLOT : ERG_FROM_UNIFORMS, node->place - 1 };
}

static bool is_needed_later(const struct emitter *emitter, const struct erg_node *node)
{
    const struct value *value = value_of(emitter, node);
    return value->waiting || value->last_use > emitter->turn || (emitter->crowded && node->uses > 1);
}

static struct slot *free_slot(struct emitter *emitter)
{
    struct slot *oldest = NULL;
    for (struct slot *slot = emitter->slots + emitter->program->scratch; slot < emitter->slots + ERG_SLOT_COUNT;
         slot++) {
        if (slot->locked)
            continue;
        if (!slot->holds || !is_needed_later(emitter, slot->holds))
            return slot;
        if (!value_of(emitter, slot->holds)->waiting && (!oldest || slot->touched < oldest->touched))
            oldest = slot;
    }
    emitter->crowded = true;
    return oldest;
}

/* Has the last instruction keep its result. */
static void save_accumulator(struct emitter *emitter)
{
    struct erg_program *program = emitter->program;
    struct value *value = value_of(emitter, emitter->accumulator);
    if (value->slot != ERG_NO_SLOT)
        return;
    struct slot *slot = free_slot(emitter);
    if (!slot)
        return; /* compute() finds it missing, if it matters. */
    if (slot->holds)
        value_of(emitter, slot->holds)->slot = ERG_NO_SLOT;
    *slot = (struct slot){ .holds = emitter->accumulator, .touched = program->count };
    value->slot = (uint8_t)(slot - emitter->slots);
    keep_last(program, value->slot);
}

static bool is_stored(const struct emitter *emitter, const struct erg_node *node)
{
    return is_given(emitter->program, node) || value_of(emitter, node)->slot != ERG_NO_SLOT;
}

static void count_waiting(struct emitter *emitter, const struct erg_node *node, int change)
{
    value_of(emitter, node->a)->waiting += change;
    if (node->b)
        value_of(emitter, node->b)->waiting += change;
}

static void emit_node(struct emitter *emitter, struct erg_node *node)
{
    struct erg_program *program = emitter->program;
    struct erg_node *held = emitter->accumulator, *a = node->a, *b = node->b;
    int op = node->op;
    bool a_is_slow = a != held && (b == held || operand_of(emitter, a).source != ERG_FROM_SLOT);
    if (b && a_is_slow && erg__reversed(op) != ERG_OP_TAKE) {
        op = erg__reversed(op);
        a = node->b;
        b = node->a;
    }
    value_of(emitter, a)->waiting -= a == held;
    if (held && is_needed_later(emitter, held))
        save_accumulator(emitter);
    value_of(emitter, a)->waiting += a == held;
    count_waiting(emitter, node, -1);
    if (held && value_of(emitter, held)->waiting + (b == held) && !is_stored(emitter, held))
        erg__dag_fail(program->dag, ERG_E_LIMIT, "it needs more than %d values at once", ERG_SLOT_COUNT);
    uint8_t load = ERG_NO_SLOT;
    if (a != held) {
        struct operand first = operand_of(emitter, a);
        if (first.source == ERG_FROM_SLOT)
            load = (uint8_t)first.index;
        else
            append(program, ERG_OP_TAKE, ERG_NO_SLOT, first);
    }
    struct operand second = { op == ERG_OP_LOOKUP ? ERG_FROM_CONSTANTS : ERG_NO_OPERAND, node->index };
    append(program, op, load, b ? operand_of(emitter, b) : second);
    emitter->accumulator = node;
}

static struct erg_node *missing_operand(const struct emitter *emitter, const struct erg_node *node)
{
    struct erg_node *operands[2] = { node->a, node->b };
    bool b_first = node->b && node->b->need > node->a->need;
    for (int k = 0; k < 2; k++) {
        struct erg_node *operand = operands[k ^ b_first];
        if (operand && operand != emitter->accumulator && !is_stored(emitter, operand))
            return operand;
    }
    return NULL;
}

/* Leaves the node in the accumulator, after any operands that were dropped. */
static void compute(struct emitter *emitter, struct erg_node *node)
{
    node->caller = NULL;
    count_waiting(emitter, node, 1);
    while (node && !emitter->program->dag->error) {
        struct erg_node *missing = missing_operand(emitter, node);
        if (missing) {
            missing->caller = node;
            node = missing;
            count_waiting(emitter, node, 1);
        } else {
            emit_node(emitter, node);
            node = node->caller;
        }
    }
}

/* The accumulator holds the root. */
static void deliver(struct erg_program *program, uint32_t root)
{
    if (program->is_leaf)
        keep_last(program, program->results + root);
    else
        append(program, ERG_OP_OUTPUT, ERG_NO_SLOT, (struct operand){ ERG_NO_OPERAND, root });
}

static void take_turn(struct emitter *emitter, struct erg_node *node)
{
    struct erg_program *program = emitter->program;
    struct value *value = value_of(emitter, node);
    compute(emitter, node);
    if (value->root != NO_ROOT)
        deliver(program, value->root);
    if (value->root != NO_ROOT && program->is_leaf)
        value->slot = (uint8_t)(program->results + value->root);
}

static void lock_what_lasts(struct emitter *emitter)
{
    if (emitter->accumulator && is_needed_later(emitter, emitter->accumulator))
        save_accumulator(emitter);
    emitter->accumulator = NULL;
    for (struct slot *slot = emitter->slots; slot < emitter->slots + ERG_SLOT_COUNT; slot++)
        slot->locked = slot->holds && is_needed_later(emitter, slot->holds);
}

static bool runs_in(const struct erg_program *program, const struct erg_node *node, bool split, bool varying)
{
    return !is_given(program, node) && varying == (!split || node->depends & ERG_ON_GLOBALS);
}

static void find_last_uses(struct emitter *emitter, struct erg_list list, bool split)
{
    uint32_t turn = 0;
    EACH_NODE (node, list)
        *value_of(emitter, node) = (struct value){ .root = NO_ROOT, .slot = ERG_NO_SLOT };
    for (int varying = 0; varying < 2; varying++)
        EACH_NODE (node, list) {
            if (!runs_in(emitter->program, node, split, varying))
                continue;
            value_of(emitter, node->a)->last_use = ++turn;
            if (node->b)
                value_of(emitter, node->b)->last_use = turn;
        }
}

/* A split code gives up as soon as it is crowded. */
static struct erg_code emit_list(struct emitter *emitter, struct erg_list list, struct erg_node *const *roots,
                                 uint32_t count, bool split)
{
    struct erg_program *program = emitter->program;
    struct erg_code code = { .first = program->count };
    find_last_uses(emitter, list, split);
    for (uint32_t k = count; k--;)
        value_of(emitter, roots[k])->root = k;
    for (int varying = 0; varying < 2; varying++) {
        lock_what_lasts(emitter);
        code.varying = program->count;
        EACH_NODE (node, list) {
            if (!runs_in(program, node, split, varying) || (split && emitter->crowded))
                continue;
            emitter->turn++;
            take_turn(emitter, node);
        }
    }
    for (uint32_t k = 0; k < count; k++)
        if (is_given(program, roots[k]) || value_of(emitter, roots[k])->root != k) {
            append(program, ERG_OP_TAKE, ERG_NO_SLOT, operand_of(emitter, roots[k]));
            deliver(program, k);
        }
    code.end = program->count;
    return code;
}

struct erg_code erg__emit(struct erg_program *program, struct erg_node *const *roots, size_t count, bool again)
{
    struct erg_list list = erg__list(roots, count, program->is_leaf);
    struct value *values = erg__dag_allocate(program->dag, list.count, sizeof *values);
    struct erg_code code = { 0 };
    if (!values)
        return code;
    bool varies = false;
    for (size_t k = 0; k < count; k++)
        varies |= roots[k]->depends & ERG_ON_GLOBALS;
    for (int split = again && varies; split >= 0; split--) {
        struct emitter emitter = { .program = program, .values = values };
        code = emit_list(&emitter, list, roots, (uint32_t)count, split);
        if (!split || !emitter.crowded)
            break;
        program->count = code.first;
    }
    free(values);
    if (!varies)
        code.varying = code.end;
    return code;
}
