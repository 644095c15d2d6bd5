/* The oracle's bonded terms. */
#include "tests/support/oracle.h"

#define MAX_LINKS 7
#define CUBIC 4 /* the order of a CMAP's splines */

struct bonded_row {
    const struct erg_model *model;
    const double *values;
    double complex links[MAX_LINKS][3]; /* from each of its atoms to the next */
};

typedef double complex bonded_energy(const struct bonded_row *row);

static double complex bond(const struct bonded_row *row)
{
    double complex stretch = csqrt(DOT(row->links[0], row->links[0])) - row->values[0];
    return 0.5 * row->values[1] * stretch * stretch;
}

static double complex angle(const struct bonded_row *row)
{
    double complex cosine = -DOT(row->links[0], row->links[1]) /
                            csqrt(DOT(row->links[0], row->links[0]) * DOT(row->links[1], row->links[1]));
    double complex bend = cacos(cosine) - row->values[0];
    return 0.5 * row->values[1] * bend * bend;
}

/* IUPAC's sign; 0 is cis. This is atan2(y, x), turned so that the arctangent's argument stays small. */
double complex dihedral_of(const double complex links[][3])
{
    const double complex first[3] = CROSS(links[0], links[1]), second[3] = CROSS(links[1], links[2]);
    double complex x = DOT(first, second), y = csqrt(DOT(links[1], links[1])) * DOT(links[0], second);
    double phi = atan2(creal(y), creal(x));
    return phi + catan((y * cos(phi) - x * sin(phi)) / (x * cos(phi) + y * sin(phi)));
}

static double complex torsion(const struct bonded_row *row)
{
    return row->values[2] * (1 + ccos(row->values[0] * dihedral_of(row->links) - row->values[1]));
}

static double complex rb_torsion(const struct bonded_row *row)
{
    double complex cosine = ccos(dihedral_of(row->links) - M_PI), sum = 0;
    for (int n = 5; n >= 0; n--)
        sum = sum * cosine + row->values[n];
    return sum;
}

static double complex improper(const struct bonded_row *row)
{
    double complex twist = dihedral_of(row->links) - row->values[0];
    twist -= 2 * M_PI * rint(creal(twist) / (2 * M_PI));
    return 0.5 * row->values[1] * twist * twist;
}

/* The periodic cubic spline that is 1 at `point` and 0 at the others. Its B-spline coefficients fall off by powers. */
static double complex cardinal_spline(int size, int point, double complex phi)
{
    double complex x = phi * size / (2 * M_PI), sum = 0;
    double ratio = sqrt(3) - 2;
    for (int k = 0, first = (int)floor(creal(x)) - 1; k < CUBIC; k++) {
        int away = ((first + k - point) % size + size) % size;
        sum += (pow(ratio, away) + pow(ratio, size - away)) * b_spline(CUBIC, x - (first + k) + CUBIC / 2.0);
    }
    return sum * sqrt(3) / (1 - pow(ratio, size));
}

/* OpenMM's bicubic patches, whose slopes come from periodic splines, make up the product of two such splines. */
static double complex cmap(const struct bonded_row *row)
{
    const double *sizes = row->model->tables[ERG_CMAP_SIZES].values;
    const double *energies = row->model->tables[ERG_CMAP_ENERGIES].values;
    size_t map = (size_t)row->values[0];
    for (size_t earlier = 0; earlier < map; earlier++)
        energies += (size_t)(sizes[earlier] * sizes[earlier]);
    int size = (int)sizes[map];
    double complex phi = dihedral_of(row->links), psi = dihedral_of(row->links + 4), along_phi[ERG_MAX_CMAP_SIZE],
                   sum = 0;
    for (int i = 0; i < size; i++)
        along_phi[i] = cardinal_spline(size, i, phi);
    for (int j = 0; j < size; j++) {
        double complex along_psi = cardinal_spline(size, j, psi);
        for (int i = 0; i < size; i++)
            sum += energies[i + size * j] * along_phi[i] * along_psi;
    }
    return sum;
}

static double add_bonded_row(struct oracle *oracle, enum erg_table table, size_t index, bonded_energy *energy)
{
    const struct erg_rows *rows = &oracle->model->tables[table];
    size_t width = (size_t)erg__tables[table].atoms;
    const int32_t *atoms = rows->atoms + index * width;
    struct bonded_row row = { oracle->model, .values = rows->values + index * (size_t)erg__tables[table].values };
    struct space space = oracle->space;
    space.box = rows->periodic[index] ? space.box : NULL;
    struct pair links[MAX_LINKS];
    for (size_t link = 0; link + 1 < width; link++) {
        find_pair(&space, (size_t)atoms[link], (size_t)atoms[link + 1], INFINITY, &links[link]);
        for (size_t k = 0; k < 3; k++)
            row.links[link][k] = links[link].separation[k];
    }
    for (size_t link = 0; link + 1 < width; link++)
        for (size_t k = 0; k < 3; k++) {
            row.links[link][k] = stepped(links[link].separation[k]);
            push_component(oracle, &links[link], k, slope_of(energy(&row)));
            row.links[link][k] = links[link].separation[k];
        }
    return creal(energy(&row));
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
        { ERG_UREY_BRADLEYS, ERG_TERM_UREY_BRADLEY, bond },
        { ERG_IMPROPERS, ERG_TERM_IMPROPER, improper },
        { ERG_CMAPS, ERG_TERM_CMAP, cmap },
    };
    for (size_t k = 0; k < ERG_COUNT(kinds); k++)
        for (size_t row = 0; row < oracle->model->tables[kinds[k].table].count; row++)
            oracle->result.terms[kinds[k].term] += add_bonded_row(oracle, kinds[k].table, row, kinds[k].energy);
}
