/* The oracle's custom forces: those of custom_forms.h, at the default of their one global parameter. */
#include "tests/support/custom_forms.h"
#include "tests/support/oracle.h"

#include <stdlib.h>
#include <string.h>

#define MAX_POINTS 4
#define SIMPSON_STEPS 2000

/* Without its factors lambda and k. A link leads from each of the row's points to the next. */
typedef double complex row_energy(const double complex links[][3], double rest);

static double complex length_of(const double complex link[3])
{
    return csqrt(DOT(link, link));
}

static double complex cosine_of(const double complex links[][3])
{
    return -DOT(links[0], links[1]) / (length_of(links[0]) * length_of(links[1]));
}

static double complex morse_bond(const double complex links[][3], double rest)
{
    double complex fall = 1 - cexp(-3 * (length_of(links[0]) - rest));
    return fall * fall;
}

static double complex cosine_angle(const double complex links[][3], double rest)
{
    return (cosine_of(links) - cos(rest)) * (cosine_of(links) - cos(rest));
}

static double complex wavy_torsion(const double complex links[][3], double rest)
{
    return cexp(ccos(2 * dihedral_of(links) - rest));
}

static double complex coupled_points(const double complex links[][3], double rest)
{
    return length_of(links[0]) * (2 + csin(dihedral_of(links) + rest)) * cacos(cosine_of(links + 1));
}

static double complex tied_centroids(const double complex links[][3], double rest)
{
    return csqrt(rest + DOT(links[0], links[0]));
}

static struct erg_atom_set point_of(const struct erg_custom *force, size_t row, size_t place)
{
    static const double whole = 1;
    const int32_t *named = force->atoms + row * force->width + place;
    return force->set_count ? force->sets[*named] : (struct erg_atom_set){ 1, named, &whole };
}

static double total_weight(struct erg_atom_set set)
{
    double total = 0;
    for (size_t n = 0; n < set.count; n++)
        total += set.weights[n];
    return total;
}

/* The row's points stand in for atoms, in an oracle of their own, and then pass their forces on. */
static void add_custom_row(struct oracle *oracle, const struct erg_custom *force, size_t row, row_energy *energy)
{
    double points[MAX_POINTS][3] = { 0 }, forces[MAX_POINTS][3] = { 0 };
    struct oracle own = { .space = { force->width, points, force->flags & ERG_PERIODIC ? oracle->space.box : NULL },
                          .result = { .forces = *forces, .virial = oracle->result.virial } };
    const double scale = oracle->model->parameters[0].value * force->values[2 * row], rest = force->values[2 * row + 1];
    struct pair pairs[MAX_POINTS];
    double complex links[MAX_POINTS][3];
    for (size_t place = 0; place < force->width; place++) {
        const struct erg_atom_set set = point_of(force, row, place);
        for (size_t n = 0; n < 3 * set.count; n++)
            points[place][n % 3] +=
                set.weights[n / 3] / total_weight(set) * oracle->space.positions[set.atoms[n / 3]][n % 3];
    }
    for (size_t link = 0; link + 1 < force->width; link++) {
        pairs[link] = pair_in_brick(&own.space, link, link + 1);
        for (size_t k = 0; k < 3; k++)
            links[link][k] = pairs[link].separation[k];
    }
    for (size_t link = 0; link + 1 < force->width; link++)
        for (size_t k = 0; k < 3; k++) {
            links[link][k] = stepped(pairs[link].separation[k]);
            push_component(&own, &pairs[link], k, scale * slope_of(energy(links, rest)));
            links[link][k] = pairs[link].separation[k];
        }
    oracle->result.terms[ERG_TERM_CUSTOM] += scale * creal(energy(links, rest));
    for (size_t place = 0; place < force->width; place++) {
        const struct erg_atom_set set = point_of(force, row, place);
        for (size_t n = 0; n < 3 * set.count; n++)
            oracle->result.forces[3 * (size_t)set.atoms[n / 3] + n % 3] +=
                set.weights[n / 3] / total_weight(set) * forces[place][n % 3];
    }
}

/* A strain moves the atom's image and leaves its anchor. In a box, the shears that count are those that keep
 * its form. With none, they are the symmetric ones. */
static void add_anchor(struct oracle *oracle, const struct erg_custom *force, size_t row)
{
    const size_t atom = (size_t)force->atoms[row];
    const double *values = force->values + 4 * row, scale = oracle->model->parameters[0].value * values[0];
    double points[2][3];
    memcpy(points[0], values + 1, sizeof points[0]);
    memcpy(points[1], oracle->space.positions[atom], sizeof points[1]);
    const struct pair pair = pair_in_brick(&(struct space){ 2, points, oracle->space.box }, 0, 1);
    const double complex energy = scale * csqrt(0.1 + stepped(pair.r) * stepped(pair.r));
    oracle->result.terms[ERG_TERM_CUSTOM] += creal(energy);
    for (size_t k = 0; k < 3; k++) {
        const double push = -slope_of(energy) * pair.separation[k] / pair.r;
        oracle->result.forces[3 * atom + k] += push;
        for (size_t along = 0; along < 3; along++) {
            const double share = !oracle->space.box || along == k ? 0.5 : along > k;
            const double work = share * push * (points[0][along] + pair.separation[along]);
            oracle->result.virial[3 * along + k] += work;
            oracle->result.virial[3 * k + along] += work;
        }
    }
}

struct soft_pairs {
    struct oracle *oracle;
    const struct erg_custom *force;
    double switch_start;
    bool *excluded;    /* [i][j], with i below j */
    unsigned *members; /* by atom, a bit for each set */
};

static double complex soft_core(double complex r)
{
    double complex x = r * r / (0.27 * 0.27), s = 1 / (0.25 + x * x * x);
    return s * (s - 1);
}

static void add_soft_pair(void *context, const struct pair *pair)
{
    const struct soft_pairs *pairs = context;
    const struct erg_custom *force = pairs->force;
    const unsigned a = pairs->members[pair->i], b = pairs->members[pair->j];
    unsigned times = !force->set_count;
    for (size_t set = 0; set < force->set_count; set += 2)
        times += ((a >> set & b >> (set + 1)) | (b >> set & a >> (set + 1))) & 1;
    if (!times || pairs->excluded[pair->i * force->rows + pair->j])
        return;
    const double complex r = stepped(pair->r);
    const double complex energy = times * pairs->oracle->model->parameters[0].value * force->values[pair->i] *
                                  force->values[pair->j] * soft_core(r) *
                                  switch_between(pairs->switch_start, force->cutoff, r);
    pairs->oracle->result.terms[ERG_TERM_CUSTOM] += creal(energy);
    push_pair(pairs->oracle, pair, slope_of(energy));
}

/* Over N (N + 1) / 2 pairs, as for Lennard-Jones. Past the cutoff the integral is over cutoff / r. */
static double soft_correction(const struct soft_pairs *pairs)
{
    const struct erg_custom *force = pairs->force;
    const double cutoff = force->cutoff, start = pairs->switch_start, atoms = (double)force->rows;
    double integral = 0, sum = 0, squares = 0;
    for (int n = 1; n <= SIMPSON_STEPS; n++) {
        const double x = (double)n / SIMPSON_STEPS,
                     weight = (n < SIMPSON_STEPS ? 2 + 2 * (n % 2) : 1) / (3.0 * SIMPSON_STEPS);
        const double far = cutoff / x, near = start + x * (cutoff - start);
        integral += weight * far * far * far / x * creal(soft_core(far));
        if (start >= 0)
            integral += weight * (cutoff - start) * near * near *
                        creal(soft_core(near) * (1 - switch_between(start, cutoff, near)));
    }
    for (size_t atom = 0; atom < force->rows; atom++) {
        sum += force->values[atom];
        squares += force->values[atom] * force->values[atom];
    }
    return 2 * M_PI * atoms / (atoms + 1) * (sum * sum + squares) * pairs->oracle->model->parameters[0].value *
           integral / box_volume(pairs->oracle->space.box);
}

static void add_soft_pairs(struct oracle *oracle, const struct erg_custom *force)
{
    const bool cut = force->method != ERG_NO_CUTOFF;
    struct soft_pairs pairs = { oracle, force, cut && force->switched ? force->switch_distance : -1,
                                calloc(force->rows * force->rows, sizeof(bool)),
                                allocate(force->rows, sizeof(unsigned)) };
    require(pairs.excluded);
    for (size_t n = 0; n < force->exclusion_count; n++) {
        const int32_t *two = force->exclusions + 2 * n;
        pairs.excluded[(size_t)ERG_MIN(two[0], two[1]) * force->rows + (size_t)ERG_MAX(two[0], two[1])] = true;
    }
    for (size_t set = 0; set < force->set_count; set++)
        for (size_t n = 0; n < force->sets[set].count; n++)
            pairs.members[force->sets[set].atoms[n]] |= 1U << set;
    each_pair(&oracle->space, cut ? force->cutoff : INFINITY, add_soft_pair, &pairs);
    free(pairs.excluded);
    if (oracle->space.box && force->long_range_correction)
        add_by_volume(oracle, ERG_TERM_CUSTOM, soft_correction(&pairs));
}

static row_energy *formula_of(const char *text)
{
    static const struct {
        const char *text;
        row_energy *energy;
    } forms[] = {
        { MORSE_BOND, morse_bond },         { COSINE_ANGLE, cosine_angle },     { WAVY_TORSION, wavy_torsion },
        { COUPLED_POINTS, coupled_points }, { TIED_CENTROIDS, tied_centroids },
    };
    for (size_t k = 0; k < ERG_COUNT(forms); k++)
        if (strcmp(text, forms[k].text) == 0)
            return forms[k].energy;
    fail_test("the oracle does not know %s", text);
}

void add_customs(struct oracle *oracle)
{
    for (size_t k = 0; k < oracle->model->custom_count; k++) {
        const struct erg_custom *force = &oracle->model->customs[k].given;
        if (strcmp(force->energy, SOFT_PAIR) == 0)
            add_soft_pairs(oracle, force);
        else if (strcmp(force->energy, oracle->space.box ? PERIODIC_ANCHOR : PLAIN_ANCHOR) == 0)
            for (size_t row = 0; row < force->rows; row++)
                add_anchor(oracle, force, row);
        else
            for (size_t row = 0; row < force->rows; row++)
                add_custom_row(oracle, force, row, formula_of(force->energy));
    }
}
