/* A custom force, compiled: straight-line code that both engines run for many rows or pairs at once.
 *
 * What needs no geometry is taken out of the code. A part that depends only on one row's or one atom's parameters is a
 * column, and one that depends only on global parameters is a uniform. The host works out both in double precision. */
#ifndef ERG_COMPILED_H
#define ERG_COMPILED_H

#include "protocol/model.h"

#include <stdalign.h>

/* The slots hold, in order: the inputs; the columns (for a pair the first atom's, then the second's); the result; a
 * slope for each input; and whatever the code keeps. It never writes to inputs or columns. */
#define ERG_SLOT_COUNT 96
#define ERG_NO_SLOT UINT8_MAX

/* `a` is the accumulator, which takes the result, and `b` the operand. */
enum erg_op {
    ERG_OP_TAKE, /* b */
    ERG_OP_ADD,
    ERG_OP_SUBTRACT,      /* a - b */
    ERG_OP_SUBTRACT_FROM, /* b - a */
    ERG_OP_MULTIPLY,
    ERG_OP_DIVIDE,      /* a / b */
    ERG_OP_DIVIDE_INTO, /* b / a */
    ERG_OP_MIN,
    ERG_OP_MAX,
    ERG_OP_KEEP_IF,     /* a where b is not zero, else 0 even if a is not finite */
    ERG_OP_KEEP_UNLESS, /* the same where b is zero */
    ERG_OP_POWER,       /* a ^ b */
    ERG_OP_ATAN2,       /* atan2(a, b) */
    ERG_OP_LOOKUP,      /* The operand is a constant n, and a table follows it: its entry a, held to 0 .. n. */
    ERG_OP_SQUARE,      /* The rest have no operand. */
    ERG_OP_SQRT,
    ERG_OP_ABS,
    ERG_OP_FLOOR,
    ERG_OP_STEP, /* 0 below zero, else 1 */
    ERG_OP_EXP,
    ERG_OP_LOG,
    ERG_OP_SIN,
    ERG_OP_COS,
    ERG_OP_TAN,
    ERG_OP_ASIN,
    ERG_OP_ACOS,
    ERG_OP_SINH,
    ERG_OP_COSH,
    ERG_OP_TANH,
    ERG_OP_ERF,
    ERG_OP_ERFC,
};

enum erg_operand_source { ERG_NO_OPERAND, ERG_FROM_SLOT, ERG_FROM_CONSTANTS, ERG_FROM_UNIFORMS };

struct erg_instruction {
    alignas(8) uint8_t op;
    uint8_t load;   /* a slot that goes into the accumulator first, or ERG_NO_SLOT */
    uint8_t source; /* of the operand */
    uint8_t keep;   /* a slot that takes the result too, or ERG_NO_SLOT */
    uint32_t operand;
};

/* Instructions from `first` up to `end`. Those before `varying` use no uniform, and the rest can be run again and
 * again after them with other uniforms: they need no accumulator, and overwrite nothing that they need. */
struct erg_code {
    uint32_t first, varying, end;
};

/* A pair has two inputs: ERG_IN_DISTANCE, whose slope is the whole of dE/dr, and ERG_IN_INVERSE, which gets none. */
enum erg_input_kind {
    ERG_IN_DISTANCE, /* `of` has the places in the row of 2, 3 or 4 points */
    ERG_IN_ANGLE,
    ERG_IN_DIHEDRAL,
    ERG_IN_COORDINATE, /* a point and an axis */
    ERG_IN_BOX,        /* a vector of the reduced box, and an axis that is not past it */
    ERG_IN_INVERSE,
};

struct erg_geometric_input {
    alignas(8) uint8_t kind;
    uint8_t of[4];
};

/* The energy's derivative by one global parameter. */
struct erg_derivative {
    uint32_t parameter;
    struct erg_code code;
};

/* A force's native form: its energy is scale * k * excess^2, where the excess is a measure less (rest + shift).
 *
 * Its first columns are k, rest and any anchor. If it has uniforms, the first are scale and shift, and the derivatives
 * of both follow for each struct erg_derivative. Its code computes the same energy. */
struct erg_restraint {
    uint32_t points; /* 1 for the distance from an anchor; 2 to 4 for a distance, angle or dihedral; 0 if not native */
    uint8_t of[4];   /* their places in the row, which has no others */
    double side;     /* 1 if only a positive excess counts, -1 if only a negative one, or 0 */
    double period, turns; /* A dihedral's excess goes as near to 0 as so many periods take it: 0, 1 or infinity. */
};

enum erg_restraint_column { ERG_STIFFNESS, ERG_REST, ERG_ANCHOR, ERG_RESTRAINT_COLUMNS = ERG_ANCHOR + 3 };
enum erg_restraint_uniform { ERG_SCALE, ERG_SHIFT, ERG_RESTRAINT_UNIFORMS };

struct erg_compiled {
    struct erg_instruction *instructions;
    double *constants;
    struct erg_geometric_input *inputs;
    struct erg_derivative *derivatives; /* for each parameter that the energy names */
    uint32_t instruction_count, constant_count, input_count, derivative_count, columns, uniforms;
    struct erg_code energy, forces; /* The second also gives the slopes, and the same bits for the energy. */
    struct erg_restraint restraint;
    bool reads_coordinates;
    bool reads_box;             /* by periodicdistance(), or a function of points in a force that is ERG_PERIODIC */
    bool absolute;              /* Moving a point by a box vector can change what it reads through coordinates. */
    struct erg_host_code *host; /* for the functions below */
};

/* The force must be in range, and may name the model's parameters. An error names the place in the expression. */
int erg__compile(struct erg_compiled **compiled, const struct erg_custom *custom, const struct erg_model *model);
void erg__compiled_free(struct erg_compiled *compiled);

/* Any threads may call these at once. `values` is a row of the force, and `parameters` has all of the model's. */
void erg__compiled_columns(const struct erg_compiled *compiled, const double *values, double *columns);
void erg__compiled_uniforms(const struct erg_compiled *compiled, const double *parameters, double *uniforms);
/* Runs code for one row or pair in double precision, and returns the result. */
double erg__compiled_run(const struct erg_compiled *compiled, struct erg_code code, const double *uniforms,
                         double slots[ERG_SLOT_COUNT]);

static inline uint32_t erg__restraint_columns(uint32_t points)
{
    return points == 1 ? ERG_RESTRAINT_COLUMNS : points ? ERG_ANCHOR : 0;
}

static inline uint32_t erg__result_slot(const struct erg_custom_force *force)
{
    return force->compiled->input_count + force->compiled->columns * (force->given.width ? 1 : 2);
}

#endif
