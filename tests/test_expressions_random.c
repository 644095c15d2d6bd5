/* Seeded random expressions, against the same arithmetic in C and its finite differences. No daemon is needed. */
#include "tests/expressions.h"

#include <stdlib.h>

#define EXPRESSIONS 400 /* of each kind */
#define DEFINITIONS 3
#define STEP 1e-5

/* A value is followed as it is, and with r, g and h in turn moved by -2, -1, 1 and 2 steps. */
enum { VARIABLES = 3, MOVES = 4, SAMPLES = 1 + VARIABLES * MOVES };

struct term {
    const char *text;
    double at[SAMPLES];
};

struct maker {
    uint64_t seed;
    struct term names[16];
    size_t name_count;
    bool tame; /* No value has been so large or small that rounding could decide the outcome. */
};

static const char *const SHAPES[] = {
    "(%s+%s)",
    "(%s-%s)",
    "(%s*%s)",
    "(%s/%s)",
    "(%s+%s)",
    "(%s*%s)",
    "(%s*%s)",
    "(%s/%s)",
    "min(%s,%s)",
    "max(%s,%s)",
    "atan2(%s,%s)",
    "(abs(%s)^%s)",
    "sqrt(abs(%s)*abs(%s))",
    "select(step(%s),%s,%s)",
    "(-%s)",
    "(%s^3)",
    "(%s^-2)",
    "square(%s)",
    "cube(%s)",
    "recip(%s)",
    "sqrt(abs(%s))",
    "(abs(%s)^-0.5)",
    "(abs(%s)^1.5)",
    "log(abs(%s))",
    "exp(%s)",
    "sin(%s)",
    "cos(%s)",
    "tan(%s)",
    "sec(%s)",
    "csc(%s)",
    "cot(%s)",
    "asin(0.9*sin(%s))",
    "acos(0.9*tanh(%s))",
    "atan(%s)",
    "sinh(%s)",
    "cosh(%s)",
    "tanh(%s)",
    "erf(%s)",
    "erfc(%s)",
    "floor(%s+0.4321)",
    "ceil(%s+0.4321)",
};
#define ARITHMETIC 8 /* The first shapes, which half of all nodes have. */
#define WITH_MORE 14 /* The first shapes, which have more than one operand. */

static double apply(size_t shape, double x, double y, double z)
{
    const double values[] = {
        x + y,
        x - y,
        x * y,
        x / y,
        x + y,
        x * y,
        x * y,
        x / y,
        fmin(x, y),
        fmax(x, y),
        atan2(x, y),
        pow(fabs(x), y),
        sqrt(fabs(x * y)),
        x >= 0 ? y : z,
        -x,
        pow(x, 3),
        pow(x, -2),
        x * x,
        pow(x, 3),
        1 / x,
        sqrt(fabs(x)),
        pow(fabs(x), -0.5),
        pow(fabs(x), 1.5),
        log(fabs(x)),
        exp(x),
        sin(x),
        cos(x),
        tan(x),
        1 / cos(x),
        1 / sin(x),
        cos(x) / sin(x),
        asin(0.9 * sin(x)),
        acos(0.9 * tanh(x)),
        atan(x),
        sinh(x),
        cosh(x),
        tanh(x),
        erf(x),
        erfc(x),
        floor(x + 0.4321),
        ceil(x + 0.4321),
    };
    _Static_assert(ERG_COUNT(values) == ERG_COUNT(SHAPES), "a value for each shape");
    return values[shape];
}

/* `variable` is -1 for what never moves. */
static struct term leaf(const char *text, double value, int variable)
{
    static const int moves[MOVES] = { -2, -1, 1, 2 };
    struct term term = { text, { value } };
    for (int k = 0; k < VARIABLES * MOVES; k++)
        term.at[1 + k] = value + (k / MOVES == variable ? moves[k % MOVES] * STEP : 0);
    return term;
}

static struct term random_term(struct maker *maker, int depth) /* NOLINT(misc-no-recursion) */
{
    if (!depth || !random_below(&maker->seed, 8)) {
        const char *number = text_of("%.3f", random_between(&maker->seed, 0.2, 3));
        size_t name = random_below(&maker->seed, maker->name_count + 2);
        return name < maker->name_count ? maker->names[name] : leaf(number, strtod(number, NULL), -1);
    }
    size_t shape = random_below(&maker->seed, random_below(&maker->seed, 2) ? ARITHMETIC : ERG_COUNT(SHAPES));
    struct term x = random_term(maker, depth - 1), y = shape < WITH_MORE ? random_term(maker, depth - 1) : x;
    struct term z = shape == WITH_MORE - 1 ? random_term(maker, depth - 1) : x;
    struct term term = { .text = text_of(SHAPES[shape], x.text, y.text, z.text) };
    for (int k = 0; k < SAMPLES; k++)
        term.at[k] = apply(shape, x.at[k], y.at[k], z.at[k]);
    maker->tame &= fabs(term.at[0]) < 100 && fabs(term.at[0]) > 0.01;
    return term;
}

static struct term random_expression(struct maker *maker, bool pair, const struct situation *at)
{
    maker->tame = true;
    maker->name_count = 0;
    maker->names[maker->name_count++] = leaf("g", at->globals[0], 1);
    maker->names[maker->name_count++] = leaf("h", at->globals[1], 2);
    for (int k = 0; k < 4; k++) {
        maker->names[maker->name_count++] = leaf("r", at->geometry, 0);
        const char *name = pair ? text_of("%c%d", 'a' + k % 2, 1 + k / 2) : text_of("%c", 'a' + k % 2);
        maker->names[maker->name_count++] = leaf(name, at->rows[pair ? k / 2 : 0][k % 2], -1);
    }
    const char *definitions = "";
    for (int k = 0; k < DEFINITIONS; k++) {
        struct term term = random_term(maker, 2);
        definitions = text_of("; u%d=%s%s", k, term.text, definitions);
        term.text = text_of("u%d", k);
        maker->names[maker->name_count++] = term;
    }
    struct term whole = random_term(maker, 4);
    whole.text = text_of("%s%s", whole.text, definitions);
    return whole;
}

/* NaN if the samples span a kink or a jump. */
static double finite_difference(const struct term *term, int variable)
{
    const double *at = term->at + 1 + variable * MOVES;
    double near = (at[2] - at[1]) / (2 * STEP), far = (at[3] - at[0]) / (4 * STEP);
    return fabs(near - far) < 1e-5 * fmax(1, fabs(near)) ? (4 * near - far) / 3 : NAN;
}

static void check_kind(enum erg_custom_kind kind)
{
    struct maker maker = { .seed = 1 + kind };
    int slopes = 0;
    for (int done = 0; done < EXPRESSIONS;) {
        struct situation at = { .geometry = random_between(&maker.seed, 0.3, 2) };
        for (int k = 0; k < 2; k++) {
            at.rows[k][0] = random_between(&maker.seed, -2, 2);
            at.rows[k][1] = random_between(&maker.seed, 0.1, 2);
            at.globals[k] = random_between(&maker.seed, -1, 2);
        }
        struct term term = random_expression(&maker, kind == ERG_CUSTOM_NONBONDED, &at);
        if (!maker.tame)
            continue;
        struct erg_custom custom = force_of(kind, term.text);
        custom.values = (const double *)at.rows;
        struct outcome got = run_once(custom, &at);
        assert_close(term.text, got.energy, term.at[0], 1e-10);
        for (int variable = 0; variable < VARIABLES; variable++) {
            double want = finite_difference(&term, variable);
            if (!isnan(want))
                assert_close(term.text, variable ? got.by_globals[variable - 1] : got.slope, want, 1e-6);
            slopes += fabs(want) > 0;
        }
        done++;
    }
    require(slopes > EXPRESSIONS);
}

static void random_bonds_agree(void **state)
{
    (void)state;
    check_kind(ERG_CUSTOM_BOND);
}

static void random_pairs_agree(void **state)
{
    (void)state;
    check_kind(ERG_CUSTOM_NONBONDED);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(random_bonds_agree), cmocka_unit_test(random_pairs_agree) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
