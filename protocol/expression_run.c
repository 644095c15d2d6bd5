/* The host's interpreter. */
#include "protocol/expression_emit.h"

#include <math.h>

static inline __attribute__((always_inline)) double operate(int op, double a, const double *b)
{
    static double (*const FUNCTIONS[])(double) = {
        [ERG_OP_SQRT] = sqrt, [ERG_OP_ABS] = fabs,  [ERG_OP_FLOOR] = floor, [ERG_OP_EXP] = exp,   [ERG_OP_LOG] = log,
        [ERG_OP_SIN] = sin,   [ERG_OP_COS] = cos,   [ERG_OP_TAN] = tan,     [ERG_OP_ASIN] = asin, [ERG_OP_ACOS] = acos,
        [ERG_OP_SINH] = sinh, [ERG_OP_COSH] = cosh, [ERG_OP_TANH] = tanh,   [ERG_OP_ERF] = erf,   [ERG_OP_ERFC] = erfc,
    };
    switch (op) {
    case ERG_OP_TAKE:
        return *b;
    case ERG_OP_ADD:
        return a + *b;
    case ERG_OP_SUBTRACT:
        return a - *b;
    case ERG_OP_SUBTRACT_FROM:
        return *b - a;
    case ERG_OP_MULTIPLY:
        return a * *b;
    case ERG_OP_DIVIDE:
        return a / *b;
    case ERG_OP_DIVIDE_INTO:
        return *b / a;
    case ERG_OP_MIN:
        return fmin(a, *b);
    case ERG_OP_MAX:
        return fmax(a, *b);
    case ERG_OP_KEEP_IF:
        return *b != 0 ? a : 0;
    case ERG_OP_KEEP_UNLESS:
        return *b == 0 ? a : 0;
    case ERG_OP_POWER:
        return pow(a, *b);
    case ERG_OP_ATAN2:
        return atan2(a, *b);
    case ERG_OP_LOOKUP:
        return b[1 + (a > 0 ? (size_t)ERG_MIN(a, *b) : 0)];
    case ERG_OP_SQUARE:
        return a * a;
    case ERG_OP_STEP:
        return a < 0 ? 0 : 1;
    default:
        return FUNCTIONS[op](a);
    }
}

double erg__operate(int op, double a, const double *b)
{
    return operate(op, a, b);
}

static void run(const struct erg_instruction *instructions, struct erg_code code, const double *constants,
                const double *uniforms, double *slots, double *outputs)
{
    const double *sources[] = { [ERG_NO_OPERAND] = NULL,
                                [ERG_FROM_SLOT] = slots,
                                [ERG_FROM_CONSTANTS] = constants,
                                [ERG_FROM_UNIFORMS] = uniforms };
    double a = 0;
    for (uint32_t k = code.first; k < code.end; k++) {
        struct erg_instruction now = instructions[k];
        if (now.load != ERG_NO_SLOT)
            a = slots[now.load];
        if (now.op == ERG_OP_OUTPUT)
            outputs[now.operand] = a;
        else
            a = operate(now.op, a, now.source ? sources[now.source] + now.operand : slots);
        if (now.keep != ERG_NO_SLOT)
            slots[now.keep] = a;
    }
}

void erg__compiled_columns(const struct erg_compiled *compiled, const double *values, double *columns)
{
    double slots[ERG_SLOT_COUNT];
    run(compiled->host->instructions, compiled->host->columns, compiled->constants, values, slots, columns);
}

void erg__compiled_uniforms(const struct erg_compiled *compiled, const double *parameters, double *uniforms)
{
    double slots[ERG_SLOT_COUNT];
    run(compiled->host->instructions, compiled->host->uniforms, compiled->constants, parameters, slots, uniforms);
}

double erg__compiled_run(const struct erg_compiled *compiled, struct erg_code code, const double *uniforms,
                         double slots[ERG_SLOT_COUNT])
{
    run(compiled->instructions, code, compiled->constants, uniforms, slots, slots);
    return slots[compiled->host->result_slot];
}
