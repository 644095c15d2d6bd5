/* The atoms of one custom nonbonded force in classes that have equal columns, and how many pairs each two classes have.
 * As in OpenMM, exclusions are not taken away, and with no interaction groups each atom also pairs with itself. */
#ifndef ERG_LONG_RANGE_CLASSES_H
#define ERG_LONG_RANGE_CLASSES_H

#include "protocol/model.h"

/* What is left of the limits that all forces share. */
struct erg_allowance {
    int64_t class_pairs, steps;
};

/* The atoms of one class that are in the same sets of one group. With no groups, all atoms are in both sets of one. */
struct erg_class_share {
    uint32_t group;
    uint16_t class, sets; /* a bit for each of the two */
    double present;
};

struct erg_classes {
    size_t count, group_count;
    double *columns; /* [count][compiled->columns] */
    double *pairs;   /* by erg__class_pair() */
    size_t live;     /* of those, how many are not 0 */
    bool self_pairs;

    struct erg_class_share *shares;
    uint32_t *first_share; /* [group_count + 1] */
    /* Each atom's shares, as a chain of links that ends at 0. */
    uint32_t *first_link;
    struct erg_class_link {
        uint32_t share, next;
    } * links;
};

/* The caller calls erg__classes_fini() even after a failure. */
int erg__classes_init(struct erg_classes *classes, const struct erg_custom_force *force, struct erg_allowance *left);
void erg__classes_fini(struct erg_classes *classes);

void erg__classes_count(struct erg_classes *classes, size_t atom, double change);
/* The sum of `by_pair` over the pairs that an absent atom would make with itself and those present. */
double erg__classes_gain(const struct erg_classes *classes, size_t atom, const double *by_pair);

int erg__spend_steps(struct erg_allowance *left, int64_t steps);

static inline size_t erg__class_pair(size_t a, size_t b)
{
    return ERG_MAX(a, b) * (ERG_MAX(a, b) + 1) / 2 + ERG_MIN(a, b);
}

static inline size_t erg__class_pairs(size_t classes)
{
    return erg__class_pair(classes, 0);
}

#endif
