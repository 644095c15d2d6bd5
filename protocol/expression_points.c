/* Distances, angles and dihedrals of points whose coordinates are expressions, and their gradients. Where a gradient
 * has no direction, as at no distance or a straight angle, it is zero. */
#include "protocol/expression_algebra.h"

struct vector {
    struct erg_node *at[3];
};

/* One point less another. */
struct arm {
    int head, tail;
    struct vector vector, images; /* The second counts the box vectors taken off it. */
    struct vector gradient;       /* of the function, by the arm */
};

static struct erg_node *dot(struct vector a, struct vector b)
{
    struct erg_node *sum = a.at[0]->dag->zero;
    for (int k = 0; k < 3; k++)
        sum = plus(sum, a.at[k] == b.at[k] ? function_of(ERG_OP_SQUARE, a.at[k]) : times(a.at[k], b.at[k]));
    return sum;
}

static struct vector cross(struct vector a, struct vector b)
{
    struct vector product;
    for (int k = 0; k < 3; k++) {
        struct erg_node *forwards = times(a.at[(k + 1) % 3], b.at[(k + 2) % 3]);
        product.at[k] = minus(forwards, times(a.at[(k + 2) % 3], b.at[(k + 1) % 3]));
    }
    return product;
}

static struct vector stretched(struct vector a, struct erg_node *factor)
{
    for (int k = 0; k < 3; k++)
        a.at[k] = times(a.at[k], factor);
    return a;
}

static struct erg_node *length_of(struct vector a)
{
    return function_of(ERG_OP_SQRT, dot(a, a));
}

static struct erg_node *over_or_zero(struct erg_node *a, struct erg_node *b)
{
    return kept_if(over(a, b), b);
}

static int box_entry(int vector, int axis)
{
    return vector * (vector + 1) / 2 + axis;
}

static void measure(struct arm *arm, struct erg_node *const *coordinates, struct erg_node *const *box)
{
    struct erg_node **at = arm->vector.at;
    for (int axis = 0; axis < 3; axis++)
        at[axis] = minus(coordinates[3 * arm->head + axis], coordinates[3 * arm->tail + axis]);
    for (int vector = 2; box && vector >= 0; vector--) {
        arm->images.at[vector] = rounded(over(at[vector], box[box_entry(vector, vector)]));
        for (int axis = 0; axis <= vector; axis++)
            at[axis] = minus(at[axis], times(arm->images.at[vector], box[box_entry(vector, axis)]));
    }
}

static struct erg_node *distance_of(struct arm *arm)
{
    struct erg_node *length = length_of(arm->vector);
    arm->gradient = stretched(arm->vector, over_or_zero(length->dag->one, length));
    return length;
}

static struct erg_node *squared_distance_of(struct arm *arm)
{
    arm->gradient = arm->vector; /* half of it, as the derivatives expect */
    return dot(arm->vector, arm->vector);
}

/* atan2() keeps the digits that acos() loses near a straight angle. */
static struct erg_node *angle_of(struct arm *arms)
{
    struct vector u = arms[0].vector, v = arms[1].vector, normal = cross(u, v);
    struct erg_node *sine = length_of(normal), *one = sine->dag->one;
    struct erg_node *per_u = over_or_zero(one, times(dot(u, u), sine)),
                    *per_v = over_or_zero(one, times(dot(v, v), sine));
    arms[0].gradient = stretched(cross(u, normal), per_u);
    arms[1].gradient = stretched(cross(normal, v), per_v);
    return erg__apply(ERG_OP_ATAN2, sine, dot(u, v));
}

static struct erg_node *dihedral_of(struct arm *arms)
{
    struct vector axis = arms[1].vector, normals[2], pulls[2];
    normals[0] = cross(arms[0].vector, axis);
    normals[1] = cross(axis, arms[2].vector);
    struct erg_node *length = length_of(axis), *back = over_or_zero(number(length->dag, -1), dot(axis, axis));
    for (int end = 0; end < 2; end++) {
        struct arm *arm = &arms[2 * end];
        arm->gradient = stretched(normals[end], over_or_zero(length, dot(normals[end], normals[end])));
        pulls[end] = stretched(arm->gradient, times(dot(arm->vector, axis), back));
    }
    for (int k = 0; k < 3; k++)
        arms[1].gradient.at[k] = plus(pulls[0].at[k], pulls[1].at[k]);
    struct erg_node *sine = times(length, dot(arms[0].vector, normals[1]));
    return erg__apply(ERG_OP_ATAN2, sine, dot(normals[0], normals[1]));
}

static struct erg_node *by_coordinate(const struct arm *arm, int coordinate)
{
    int point = coordinate / 3;
    return scaled(arm->gradient.at[coordinate % 3], (point == arm->head) - (point == arm->tail));
}

static struct erg_node *by_box(const struct arm *arm, int entry)
{
    int vector = (entry >= box_entry(1, 0)) + (entry >= box_entry(2, 0));
    return times(arm->gradient.at[entry - box_entry(vector, 0)], scaled(arm->images.at[vector], -1));
}

struct erg_node *erg__lower_points(uint32_t callee, struct erg_node *const *arguments, size_t count, int by)
{
    /* They point as OpenMM's do, so that a tie between two images goes the same way. */
    struct arm arms[3] = { { .head = 0, .tail = 1 }, { .head = 2, .tail = 1 }, { .head = 2, .tail = 3 } };
    if (callee == ERG_CALL_ANGLE) {
        arms[0] = (struct arm){ .head = 1, .tail = 0 };
        arms[1] = (struct arm){ .head = 1, .tail = 2 };
    }
    int arm_count = (int)erg__points_of(callee) - 1, coordinates = 3 * (arm_count + 1);
    bool periodic = (int)count > coordinates;
    for (int k = 0; k < arm_count; k++)
        measure(&arms[k], arguments, periodic ? arguments + coordinates : NULL);
    struct erg_node *value = callee == ERG_CALL_DIHEDRAL   ? dihedral_of(arms)
                             : callee == ERG_CALL_ANGLE    ? angle_of(arms)
                             : callee == ERG_CALL_DISTANCE ? distance_of(arms)
                                                           : squared_distance_of(arms);
    if (by < 0)
        return value;
    struct erg_node *slope = value->dag->zero;
    for (int k = 0; k < arm_count; k++)
        slope = plus(slope,
                     periodic && by >= coordinates ? by_box(&arms[k], by - coordinates) : by_coordinate(&arms[k], by));
    return slope;
}
