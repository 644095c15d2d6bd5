/* Turns lowered DAGs into instructions. */
#ifndef ERG_EXPRESSION_EMIT_H
#define ERG_EXPRESSION_EMIT_H

#include "protocol/expression.h"

/* The host's code reads a row or the parameters where the engines' reads uniforms. It has one more op, which gives the
 * accumulator as the output that `operand` numbers. */
#define ERG_OP_OUTPUT UINT8_MAX

struct erg_host_code {
    struct erg_instruction *instructions;
    struct erg_code columns, uniforms;
    uint32_t result_slot;
};

struct erg_program {
    struct erg_dag *dag;
    struct erg_instruction *instructions; /* the caller's to free */
    uint32_t count, room;

    erg_node_test *is_leaf; /* what the host supplies, with its `place` set; NULL for the host's own code */
    uint32_t inputs, columns;
    uint32_t results, scratch; /* the slot of the first root, and the first that is free */
};

/* With `again`, what uses no uniform goes first if the slots allow. */
struct erg_code erg__emit(struct erg_program *program, struct erg_node *const *roots, size_t count, bool again);

#endif
