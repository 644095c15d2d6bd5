/* The oracle's geometry and its bonded terms. */
#include "tests/support/oracle.h"

#include <string.h>

#define DOT(a, b) ((a)[0] * (b)[0] + (a)[1] * (b)[1] + (a)[2] * (b)[2])
#define CROSS(a, b)                                                                                                    \
    {                                                                                                                  \
        (a)[1] * (b)[2] - (a)[2] * (b)[1], (a)[2] * (b)[0] - (a)[0] * (b)[2], (a)[0] * (b)[1] - (a)[1] * (b)[0]        \
    }

double box_volume(const double box[9])
{
    const double normal[3] = CROSS(box + 3, box + 6);
    return fabs(DOT(box, normal));
}

struct lattice {
    double box[9], inverse[3][3];
    double safe; /* an image nearer than this is the one that rounding finds */
};

/* Kept from one call to the next, as millions of pairs share a box. */
static const struct lattice *lattice_of(const double box[9])
{
    static struct lattice lattice;
    if (memcmp(lattice.box, box, sizeof(lattice.box)) == 0)
        return &lattice;
    memcpy(lattice.box, box, sizeof(lattice.box));
    lattice.safe = INFINITY;
    for (size_t v = 0; v < 3; v++) {
        const double normal[3] = CROSS(box + 3 * ((v + 1) % 3), box + 3 * ((v + 2) % 3));
        for (size_t k = 0; k < 3; k++)
            lattice.inverse[v][k] = normal[k] / DOT(box + 3 * v, normal);
        lattice.safe = fmin(lattice.safe, 0.5 / sqrt(DOT(lattice.inverse[v], lattice.inverse[v])));
    }
    return &lattice;
}

static void shift(double to[3], const double from[3], const double box[9], double a, double b, double c)
{
    for (int k = 0; k < 3; k++)
        to[k] = from[k] - a * box[k] - b * box[3 + k] - c * box[6 + k];
}

void nearest_image(const double *box, const double *a, const double *b, double reach, double separation[3])
{
    double plain[3] = { b[0] - a[0], b[1] - a[1], b[2] - a[2] }, rounded[3], image[3];
    memcpy(separation, plain, sizeof(plain));
    if (!box)
        return;
    const struct lattice *lattice = lattice_of(box);
    shift(rounded, plain, box, rint(DOT(plain, lattice->inverse[0])), rint(DOT(plain, lattice->inverse[1])),
          rint(DOT(plain, lattice->inverse[2])));
    memcpy(separation, rounded, sizeof(rounded));
    for (int n = 0; reach > lattice->safe && n < 27; n++) {
        int along_a = n % 3 - 1, along_b = n / 3 % 3 - 1, along_c = n / 9 - 1;
        shift(image, rounded, box, along_a, along_b, along_c);
        if (DOT(image, image) < DOT(separation, separation))
            memcpy(separation, image, sizeof(image));
    }
}

bool find_pair(const struct oracle *oracle, size_t i, size_t j, double reach, struct pair *pair)
{
    nearest_image(oracle->box, oracle->positions[i], oracle->positions[j], reach, pair->separation);
    pair->i = i;
    pair->j = j;
    pair->r = sqrt(DOT(pair->separation, pair->separation));
    return pair->r < reach;
}

void push_pair(struct oracle *oracle, const struct pair *pair, double slope)
{
    for (size_t k = 0; k < 3; k++) {
        oracle->result.forces[3 * pair->i + k] += slope * pair->separation[k] / pair->r;
        oracle->result.forces[3 * pair->j + k] -= slope * pair->separation[k] / pair->r;
    }
}

/* A bonded energy, from its row's values and the vectors that lead from each of its atoms to the next. */
typedef double complex bonded_energy(const double *values, double complex links[3][3]);

static double complex bond(const double *values, double complex links[3][3])
{
    double complex stretch = csqrt(DOT(links[0], links[0])) - values[0];
    return 0.5 * values[1] * stretch * stretch;
}

static double complex angle(const double *values, double complex links[3][3])
{
    double complex cosine = -DOT(links[0], links[1]) / csqrt(DOT(links[0], links[0]) * DOT(links[1], links[1]));
    double complex bend = cacos(cosine) - values[0];
    return 0.5 * values[1] * bend * bend;
}

/* IUPAC's sign; 0 is cis. This is atan2(y, x), turned so that the arctangent's argument stays small. */
static double complex dihedral(double complex links[3][3])
{
    const double complex first[3] = CROSS(links[0], links[1]), second[3] = CROSS(links[1], links[2]);
    double complex x = DOT(first, second), y = csqrt(DOT(links[1], links[1])) * DOT(links[0], second);
    double phi = atan2(creal(y), creal(x));
    return phi + catan((y * cos(phi) - x * sin(phi)) / (x * cos(phi) + y * sin(phi)));
}

static double complex torsion(const double *values, double complex links[3][3])
{
    return values[2] * (1 + ccos(values[0] * dihedral(links) - values[1]));
}

static double complex rb_torsion(const double *values, double complex links[3][3])
{
    double complex cosine = ccos(dihedral(links) - M_PI), sum = 0;
    for (int n = 5; n >= 0; n--)
        sum = sum * cosine + values[n];
    return sum;
}

static double add_bonded_row(struct oracle *oracle, enum erg_table table, size_t row, bonded_energy *energy)
{
    const struct erg_rows *rows = &oracle->model->tables[table];
    size_t width = (size_t)erg__tables[table].atoms;
    const int32_t *atoms = rows->atoms + row * width;
    const double *values = rows->values + row * (size_t)erg__tables[table].values;
    double complex links[3][3] = { 0 };
    for (size_t link = 0; link + 1 < width; link++) {
        double separation[3];
        nearest_image(rows->periodic[row] ? oracle->box : NULL, oracle->positions[atoms[link]],
                      oracle->positions[atoms[link + 1]], INFINITY, separation);
        for (size_t k = 0; k < 3; k++)
            links[link][k] = separation[k];
    }
    for (size_t link = 0; link + 1 < width; link++)
        for (size_t k = 0; k < 3; k++) {
            links[link][k] = stepped(creal(links[link][k]));
            double slope = slope_of(energy(values, links));
            links[link][k] = creal(links[link][k]);
            oracle->result.forces[3 * (size_t)atoms[link] + k] += slope;
            oracle->result.forces[3 * (size_t)atoms[link + 1] + k] -= slope;
        }
    return creal(energy(values, links));
}

void add_bonded(struct oracle *oracle)
{
    static const struct {
        enum erg_table table;
        enum erg_term term;
        bonded_energy *energy;
    } kinds[] = {
        { ERG_BONDS, ERG_TERM_BOND, bond },
        { ERG_ANGLES, ERG_TERM_ANGLE, angle },
        { ERG_TORSIONS, ERG_TERM_TORSION, torsion },
        { ERG_RB_TORSIONS, ERG_TERM_RB_TORSION, rb_torsion },
    };
    for (size_t k = 0; k < ERG_COUNT(kinds); k++)
        for (size_t row = 0; row < oracle->model->tables[kinds[k].table].count; row++)
            oracle->result.terms[kinds[k].term] += add_bonded_row(oracle, kinds[k].table, row, kinds[k].energy);
}

struct result oracle(const struct test_case *input, size_t frame)
{
    const struct erg_model *model = input->model;
    const double *box = input->boxes ? case_box(input, frame) : model->box;
    struct oracle state = {
        .model = model,
        .positions = (const double(*)[3])case_positions(input, frame),
        .box = erg_model_is_periodic(model) ? box : NULL,
        .cutoff = model->settings[ERG_METHOD] == ERG_NO_CUTOFF ? INFINITY : model->settings[ERG_CUTOFF],
        .result.forces = allocate(3 * model->atoms, sizeof(double)),
    };
    add_bonded(&state);
    if (model->tables[ERG_NONBONDED].count)
        add_nonbonded(&state);
    if (model->tables[ERG_GB].count)
        add_gb(&state);
    for (int term = 0; term < ERG_TERM_COUNT; term++)
        state.result.energy += state.result.terms[term];
    return state.result;
}
