/* Proves that an energy, as it was parsed, is a restraint (struct erg_restraint). */
#include "protocol/expression_algebra.h"
#include "protocol/expression_excess.h"

#include <math.h>
#include <string.h>

#define MOST_NODES 256 /* A longer expression stays compiled. */
#define MOST_OPENED 32
#define MOST_GATES 4

struct power {
    struct erg_node *base;
    int exponent;
};

/* A node as its factors. */
struct product {
    struct erg_node *column, *uniform;
    struct erg_node *moving[2]; /* those that depend on the geometry, each as often as it is a factor */
    int moving_count, gate_count;
    struct erg_linear gates[MOST_GATES]; /* It is zero where one of these is negative. */
    bool selects;                        /* It is zero there even if a factor is not finite. */
};

static bool add_gate(struct product *product, const struct erg_node *step, double sign)
{
    if (step->op != ERG_OP_STEP || product->gate_count == MOST_GATES)
        return false;
    product->gates[product->gate_count++] = erg__combined(erg__linear_constant(0), sign, erg__linear(step->a));
    return true;
}

static bool add_factor(struct product *product, struct power factor)
{
    struct erg_node *node = factor.base;
    if (erg__is_hoistable(node)) {
        struct erg_node **part = node->depends == ERG_ON_GLOBALS ? &product->uniform : &product->column;
        *part = times(*part, erg__whole_power(node, factor.exponent));
        return true;
    }
    if (node->op == ERG_OP_STEP)
        return factor.exponent > 0 && add_gate(product, node, 1);
    if (factor.exponent < 0 || product->moving_count + factor.exponent > 2)
        return false;
    for (int k = 0; k < factor.exponent; k++)
        product->moving[product->moving_count++] = node;
    return true;
}

static bool factorise(struct product *product, struct erg_node *root)
{
    *product = (struct product){ .column = root->dag->one, .uniform = root->dag->one };
    struct power queue[MOST_OPENED + 2] = { { root, 1 } };
    for (int k = 0, count = 1; k < count; k++) {
        struct erg_node *node = queue[k].base;
        const int exponent = queue[k].exponent, op = erg__is_hoistable(node) ? ERG_NODE_CONSTANT : node->op;
        if (count > MOST_OPENED || exponent > ERG_MOST_WHOLE_POWER || exponent < -ERG_MOST_WHOLE_POWER)
            return false;
        if (op == ERG_OP_MULTIPLY || op == ERG_OP_DIVIDE) {
            if (op == ERG_OP_DIVIDE && node->b->depends & ERG_ON_GEOMETRY)
                return false;
            queue[count++] = (struct power){ node->a, exponent };
            queue[count++] = (struct power){ node->b, op == ERG_OP_MULTIPLY ? exponent : -exponent };
        } else if (op == ERG_NODE_WHOLE_POWER) {
            queue[count++] = (struct power){ node->a, exponent * (int)node->index };
        } else if (op == ERG_OP_KEEP_IF || op == ERG_OP_KEEP_UNLESS) {
            if (exponent < 0 || !add_gate(product, node->b, op == ERG_OP_KEEP_IF ? 1 : -1))
                return false;
            product->selects = true;
            queue[count++] = (struct power){ node->a, exponent };
        } else if (!add_factor(product, queue[k])) {
            return false;
        }
    }
    return true;
}

/* slope * (measure - column - uniform) */
struct line {
    struct erg_node *measure, *column, *uniform;
    double slope;
};

static bool split_line(struct line *line, struct erg_linear sum, struct erg_dag *dag)
{
    *line = (struct line){ .column = dag->zero, .uniform = dag->zero };
    int moving = 0;
    for (int k = 0; k < sum.count; k++) {
        if (erg__is_hoistable(sum.terms[k].node))
            continue;
        moving++;
        line->measure = sum.terms[k].node;
        line->slope = sum.terms[k].factor;
    }
    if (!sum.known || moving != 1)
        return false;
    for (int k = 0; k < sum.count; k++) {
        const struct erg_sum_term *term = &sum.terms[k];
        struct erg_node **part = term->node->depends == ERG_ON_GLOBALS ? &line->uniform : &line->column;
        if (term->node != line->measure)
            *part = plus(*part, scaled(term->node, -term->factor / line->slope));
    }
    struct erg_node **part = line->uniform->depends ? &line->uniform : &line->column;
    *part = shifted(*part, 0 - sum.constant / line->slope);
    return true;
}

/* Takes the difference between a coordinate of the row's first point and a column, in either order. */
static int add_anchor_axis(struct erg_restraint_nodes *found, struct erg_linear difference, struct erg_dag *dag)
{
    struct line line;
    if (!split_line(&line, difference, dag) || !is_input(line.measure, ERG_IN_COORDINATE) || fabs(line.slope) != 1 ||
        line.uniform != dag->zero)
        return 0;
    const int axis = erg__input_of(line.measure).of[1];
    found->columns[ERG_ANCHOR + axis] = line.column;
    return (line.slope > 0 ? 1 : 8) << axis;
}

/* The nearest image depends on which axis is which, and on their all pointing one way. */
static bool is_call_to_anchor(struct erg_restraint_nodes *found, const struct erg_node *call)
{
    struct erg_node *arguments[ERG_MOST_ARGUMENTS];
    (void)erg__arguments(call, arguments);
    int axes = 0;
    for (int k = 0; k < 3; k++) {
        const int axis = add_anchor_axis(
            found, erg__combined(erg__linear(arguments[k]), -1, erg__linear(arguments[3 + k])), call->dag);
        axes |= axis & 9 << k;
    }
    return axes == 7 || axes == 7 << 3;
}

/* Whether it is a factor times (x - x0)^2 + (y - y0)^2 + (z - z0)^2. Each square may have that factor for itself. */
static bool is_sum_of_squares(struct erg_restraint_nodes *found, struct product *factor, struct erg_node *node)
{
    const struct erg_linear sum = erg__linear(node);
    int axes = 0;
    for (int k = 0; k < 3; k++) {
        struct product term;
        if (!sum.known || sum.count != 3 || sum.constant != 0 || !factorise(&term, sum.terms[k].node) ||
            term.gate_count || term.moving_count != 2 || term.moving[0] != term.moving[1])
            return false;
        term.column = scaled(term.column, sum.terms[k].factor);
        if (k && (term.column != factor->column || term.uniform != factor->uniform))
            return false;
        *factor = term;
        axes |= add_anchor_axis(found, erg__linear(term.moving[0]), node->dag);
    }
    return (axes & 7) + (axes >> 3) == 7 && !(axes & axes >> 3);
}

static bool take_measure(struct erg_restraint_nodes *found, struct erg_node *measure)
{
    struct erg_restraint *form = &found->form;
    struct product factor;
    if (measure->op == ERG_NODE_INPUT && measure->value <= ERG_IN_DIHEDRAL) {
        const struct erg_geometric_input input = erg__input_of(measure);
        unsigned named = 0;
        form->points = input.kind - ERG_IN_DISTANCE + 2;
        memcpy(form->of, input.of, sizeof form->of);
        for (uint32_t k = 0; k < form->points; k++)
            named |= 1U << ERG_MIN(input.of[k], 4);
        return named == (1U << form->points) - 1;
    }
    form->points = 1;
    if (measure->op == ERG_NODE_CALL)
        return measure->index == ERG_CALL_DISTANCE && is_call_to_anchor(found, measure);
    return measure->op == ERG_OP_SQRT && is_sum_of_squares(found, &factor, measure->a) && is_number(factor.column, 1) &&
           is_number(factor.uniform, 1);
}

/* The square of a distance from an anchor is one factor, since the parser drops the root. */
static bool take_squared_distance(struct erg_restraint_nodes *found, const struct product *energy)
{
    struct erg_node *square = energy->moving[0], *one = square->dag->one;
    struct product factor = { .column = one, .uniform = one };
    if (square->op == ERG_NODE_CALL ? square->index != ERG_CALL_SQUARED_DISTANCE || !is_call_to_anchor(found, square)
                                    : !is_sum_of_squares(found, &factor, square))
        return false;
    found->form.points = 1;
    found->columns[ERG_STIFFNESS] = times(energy->column, factor.column);
    found->uniforms[ERG_SCALE] = times(energy->uniform, factor.uniform);
    found->columns[ERG_REST] = found->uniforms[ERG_SHIFT] = square->dag->zero;
    return !energy->gate_count;
}

/* `ratio` is that of a line that is cut off to the measure's excess. */
static bool take_side(struct erg_restraint *form, int side, double ratio)
{
    side = ratio > 0 ? side : -side;
    if (ratio == 0 || side * form->side < 0)
        return false;
    form->side = side ? side : form->side;
    return true;
}

static bool take_excesses(struct erg_restraint_nodes *found, const struct product *energy)
{
    struct erg_restraint *form = &found->form;
    const struct erg_excess first = erg__excess(energy->moving[0]), second = erg__excess(energy->moving[1]);
    const bool is_square = energy->moving[0] == energy->moving[1];
    struct line line;
    if (!split_line(&line, first.line, energy->column->dag) || !take_measure(found, line.measure) ||
        (!is_square && (first.signless || second.signless || first.turns != 0 || second.turns != 0)))
        return false;
    const double other_slope = erg__ratio(second.line, first.line) * line.slope;
    bool fits = take_side(form, first.side, line.slope) && take_side(form, second.side, other_slope);
    for (int k = 0; k < energy->gate_count; k++)
        fits = fits && take_side(form, 1, erg__ratio(energy->gates[k], first.line) * line.slope);
    form->turns = first.turns;
    form->period = first.turns != 0 ? first.period / fabs(line.slope) : form->period;
    found->columns[ERG_STIFFNESS] = scaled(energy->column, line.slope * other_slope);
    found->columns[ERG_REST] = line.column;
    found->uniforms[ERG_SCALE] = energy->uniform;
    found->uniforms[ERG_SHIFT] = line.uniform;
    /* A period must be near a circle's, so that a float can count the turns. */
    return fits &&
           (form->turns == 0 || (form->points == 4 && form->side == 0 && form->period > 1 && form->period < 100));
}

/* Whether it is a polynomial in the parameters. */
static bool is_always_finite(struct erg_node *root)
{
    EACH_NODE (node, erg__list(&root, 1, NULL)) {
        const bool by_constant = node->op == ERG_OP_DIVIDE && !node->b->depends && isnormal(node->b->value);
        if (!isfinite(node->value) || (node->a && !erg__commutes(node->op) && node->op != ERG_OP_SUBTRACT &&
                                       node->op != ERG_NODE_WHOLE_POWER && !by_constant))
            return false;
    }
    return true;
}

/* min(), max() and select() can hide a NaN, which the native formula would not. */
static bool hides_nothing(const struct erg_restraint_nodes *found, bool selects)
{
    bool finite =
        !selects || (is_always_finite(found->columns[ERG_STIFFNESS]) && is_always_finite(found->uniforms[ERG_SCALE]));
    for (uint32_t k = ERG_REST; found->form.side != 0 && k < erg__restraint_columns(found->form.points); k++)
        finite = finite && is_always_finite(found->columns[k]);
    return finite && (found->form.side == 0 || is_always_finite(found->uniforms[ERG_SHIFT]));
}

bool erg__find_restraint(struct erg_restraint_nodes *found, struct erg_node *energy)
{
    struct erg_dag *dag = energy->dag;
    struct product product;
    *found = (struct erg_restraint_nodes){ .form.period = 2 * M_PI };
    if (dag->error || !dag->custom->width || erg__list(&energy, 1, NULL).count > MOST_NODES ||
        !factorise(&product, energy) || !product.moving_count)
        return false;
    return (product.moving_count == 1 ? take_squared_distance(found, &product) : take_excesses(found, &product)) &&
           found->form.points == dag->custom->width && hides_nothing(found, product.selects);
}
