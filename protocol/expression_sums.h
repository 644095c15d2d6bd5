/* A node seen as a short sum of multiples of other nodes, so that two can be compared however they were written. */
#ifndef ERG_EXPRESSION_SUMS_H
#define ERG_EXPRESSION_SUMS_H

#include "protocol/expression.h"

#define ERG_MOST_TERMS 8

struct erg_sum_term {
    struct erg_node *node;
    double factor; /* never 0 */
};

struct erg_linear {
    bool known; /* False if it was too long, or a factor was not finite. */
    int count;
    struct erg_sum_term terms[ERG_MOST_TERMS];
    double constant;
};

/* Opens sums, differences and constant factors. A sum in which a term cancels is not known. */
struct erg_linear erg__linear(struct erg_node *node);
/* a + factor * b. What cancels but for the rounding of its factors is dropped. */
struct erg_linear erg__combined(struct erg_linear a, double factor, struct erg_linear b);
/* The q for which a = q * b, or 0 if there is none. */
double erg__ratio(struct erg_linear a, struct erg_linear b);
/* Takes out the first term that has this op and depends on the geometry. Its node is NULL if there is none. */
struct erg_sum_term erg__take_term(struct erg_linear *sum, int op);

static inline struct erg_linear erg__linear_constant(double value)
{
    return (struct erg_linear){ .known = true, .constant = value };
}

static inline bool erg__is_zero(struct erg_linear sum)
{
    return sum.known && !sum.count && sum.constant == 0;
}

#endif
