/* The oracle's reciprocal sums: Ewald's, and smooth PME (Essmann and others, 1995) by a plain Fourier transform.
 * A mesh lies along the box's own vectors, so these must be in reduced form. */
#include "tests/support/oracle.h"

#include <stdlib.h>

#define ORDER 5
#define LEAST_MODULUS 1e-7

/* A wave of squared length m2, in cycles a nm, holds this times the squared structure factor, over the volume. */
typedef double complex wave_energy(double alpha, double complex m2);

struct sum {
    struct oracle *oracle;
    enum erg_term term;
    wave_energy *energy;
    struct erg_mesh_choice mesh;
    double inverse[3][3], volume;
    double *sources; /* by atom: its charge, or the root of its c6 */
};

/* An atom's spline along each vector: the points that it touches, their weights, and the slopes of those. */
struct stencil {
    size_t points[3][ORDER];
    double complex weights[3][ORDER];
};

static double complex coulomb_wave(double alpha, double complex m2)
{
    return creal(m2) > 0 ? COULOMB_CONSTANT * cexp(-M_PI * M_PI * m2 / (alpha * alpha)) / (2 * M_PI * m2) : 0;
}

static double complex dispersion_wave(double alpha, double complex m2)
{
    double complex b = creal(m2) > 0 ? M_PI * csqrt(m2) / alpha : 0;
    return -pow(M_PI, 1.5) * alpha * alpha * alpha / 6 *
           ((1 - 2 * b * b) * cexp(-b * b) + 2 * sqrt(M_PI) * b * b * b * stepped_erfc(b));
}

static void find_wave(const struct sum *sum, const double numbers[3], double m[3])
{
    for (size_t k = 0; k < 3; k++)
        m[k] = numbers[0] * sum->inverse[0][k] + numbers[1] * sum->inverse[1][k] + numbers[2] * sum->inverse[2][k];
}

/* Returns the energy for each unit of `squared`. A strain e takes 2 m e m from m2, and leaves the structure alone. */
static double add_wave(const struct sum *sum, const double m[3], double squared)
{
    double complex energy = sum->energy(sum->mesh.alpha, stepped(DOT(m, m))) / sum->volume;
    add_by_volume(sum->oracle, sum->term, creal(energy) * squared);
    for (size_t n = 0; n < 9; n++)
        sum->oracle->result.virial[n] += 2 * slope_of(energy) * squared * m[n / 3] * m[n % 3];
    return creal(energy);
}

static void add_plain_wave(const struct sum *sum, const double m[3], double complex *phases)
{
    const struct space *space = &sum->oracle->space;
    double complex structure = 0;
    for (size_t atom = 0; atom < space->atoms; atom++)
        structure += phases[atom] = sum->sources[atom] * cexp(2 * M_PI * DOT(m, space->positions[atom]) * I);
    double weight = add_wave(sum, m, creal(structure * conj(structure)));
    for (size_t n = 0; n < 3 * space->atoms; n++)
        sum->oracle->result.forces[n] += 4 * M_PI * weight * cimag(phases[n / 3] * conj(structure)) * m[n % 3];
}

static void add_plain_sum(const struct sum *sum)
{
    const int32_t *size = sum->mesh.size;
    double complex *phases = allocate(sum->oracle->space.atoms, sizeof(*phases));
    for (int a = 1 - size[0]; a < size[0]; a++)
        for (int b = 1 - size[1]; b < size[1]; b++)
            for (int c = 1 - size[2]; c < size[2]; c++) {
                double m[3];
                find_wave(sum, VALUES(a, b, c), m);
                add_plain_wave(sum, m, phases);
            }
}

static struct stencil stencil_of(const struct sum *sum, size_t atom)
{
    struct stencil stencil;
    for (size_t v = 0; v < 3; v++) {
        size_t size = (size_t)sum->mesh.size[v];
        double fraction = DOT(sum->oracle->space.positions[atom], sum->inverse[v]);
        double u = (fraction - floor(fraction)) * (double)size;
        for (size_t k = 0; k < ORDER; k++) {
            stencil.points[v][k] = ((size_t)u + size - k) % size;
            stencil.weights[v][k] = b_spline(ORDER, stepped(u - floor(u) + (double)k));
        }
    }
    return stencil;
}

/* Returns the place in the mesh of a stencil's nth point, and gives its weight along each vector. */
static size_t stencil_point(const struct sum *sum, const struct stencil *stencil, size_t n, double complex weights[3])
{
    size_t place = 0;
    for (size_t v = 0; v < 3; v++, n /= ORDER) {
        place = place * (size_t)sum->mesh.size[v] + stencil->points[v][n % ORDER];
        weights[v] = stencil->weights[v][n % ORDER];
    }
    return place;
}

static void spread(const struct sum *sum, size_t atom, double complex *mesh)
{
    struct stencil stencil = stencil_of(sum, atom);
    for (size_t n = 0; n < ORDER * ORDER * ORDER; n++) {
        double complex w[3];
        size_t place = stencil_point(sum, &stencil, n, w);
        mesh[place] += sum->sources[atom] * creal(w[0]) * creal(w[1]) * creal(w[2]);
    }
}

static void gather(const struct sum *sum, size_t atom, const double complex *potential)
{
    struct stencil stencil = stencil_of(sum, atom);
    double slopes[3] = { 0 }, gradient[3];
    for (size_t n = 0; n < ORDER * ORDER * ORDER; n++) {
        double complex w[3];
        double here = creal(potential[stencil_point(sum, &stencil, n, w)]);
        for (size_t v = 0; v < 3; v++)
            slopes[v] += here * sum->mesh.size[v] * slope_of(w[v]) * creal(w[(v + 1) % 3]) * creal(w[(v + 2) % 3]);
    }
    find_wave(sum, slopes, gradient);
    for (size_t k = 0; k < 3; k++)
        sum->oracle->result.forces[3 * atom + k] -= sum->sources[atom] * gradient[k];
}

static void transform_lines(double complex *mesh, size_t points, size_t size, size_t stride, int sign)
{
    double complex roots[ERG_MAX_MESH], line[ERG_MAX_MESH];
    for (size_t k = 0; k < size; k++)
        roots[k] = cexp(sign * 2 * M_PI * (double)k / (double)size * I);
    for (size_t n = 0; n < points / size; n++) {
        double complex *first = mesh + n / stride * stride * size + n % stride;
        for (size_t k = 0; k < size; k++)
            line[k] = first[k * stride];
        for (size_t wave = 0; wave < size; wave++) {
            double complex total = 0;
            for (size_t k = 0, turn = 0; k < size; k++, turn += turn + wave < size ? wave : wave - size)
                total += line[k] * roots[turn];
            first[wave * stride] = total;
        }
    }
}

static void transform(double complex *mesh, const int32_t size[3], size_t points, int sign)
{
    for (size_t v = 3, stride = 1; v-- > 0; stride *= (size_t)size[v])
        transform_lines(mesh, points, (size_t)size[v], stride, sign);
}

static double raw_modulus(int wave, int size)
{
    double complex total = 0;
    for (int k = 1; k < ORDER; k++)
        total += b_spline(ORDER, k) * cexp(2 * M_PI * wave * k / size * I);
    return creal(total * conj(total));
}

static double *moduli_of(int size)
{
    double *moduli = allocate((size_t)size, sizeof(double));
    for (int wave = 0; wave < size; wave++) {
        moduli[wave] = raw_modulus(wave, size);
        if (moduli[wave] < LEAST_MODULUS)
            moduli[wave] = (raw_modulus(wave - 1, size) + raw_modulus(wave + 1, size)) / 2;
    }
    return moduli;
}

/* Leaves the transform of the potential. As in OpenMM, the wave half way along an even side counts as negative. */
static void add_mesh_waves(const struct sum *sum, double complex *mesh, size_t points)
{
    const int32_t *size = sum->mesh.size;
    const double *moduli[3] = { moduli_of(size[0]), moduli_of(size[1]), moduli_of(size[2]) };
    for (size_t place = 0; place < points; place++) {
        double numbers[3], m[3], modulus = 1;
        for (int v = 2, rest = (int)place; v >= 0; rest /= size[v--]) {
            int wave = rest % size[v];
            numbers[v] = 2 * wave < size[v] ? wave : wave - size[v];
            modulus *= moduli[v][wave];
        }
        find_wave(sum, numbers, m);
        mesh[place] *= 2 * add_wave(sum, m, creal(mesh[place] * conj(mesh[place])) / modulus) / modulus;
    }
}

static void add_mesh_sum(const struct sum *sum)
{
    const int32_t *size = sum->mesh.size;
    size_t points = (size_t)size[0] * (size_t)size[1] * (size_t)size[2];
    double complex *mesh = calloc(points, sizeof(*mesh));
    require(mesh);
    for (size_t atom = 0; atom < sum->oracle->space.atoms; atom++)
        spread(sum, atom, mesh);
    transform(mesh, size, points, -1);
    add_mesh_waves(sum, mesh, points);
    transform(mesh, size, points, 1);
    for (size_t atom = 0; atom < sum->oracle->space.atoms; atom++)
        gather(sum, atom, mesh);
    free(mesh);
}

/* A left-handed box counts as the right-handed one with -c. */
static struct sum sum_for(struct oracle *oracle, enum erg_term term)
{
    const double *box = oracle->space.box, normal[3] = CROSS(box, box + 3);
    const struct particle *particles = (const struct particle *)oracle->model->tables[ERG_NONBONDED].values;
    bool dispersion = term == ERG_TERM_LJ;
    struct sum sum = {
        .oracle = oracle,
        .term = term,
        .energy = dispersion ? dispersion_wave : coulomb_wave,
        .mesh = erg__model_mesh(oracle->model, dispersion),
        .volume = box_volume(box),
        .sources = allocate(oracle->space.atoms, sizeof(double)),
    };
    for (size_t n = 0; n < 9; n++)
        sum.inverse[n / 3][n % 3] =
            lattice_of(box)->inverse[n / 3][n % 3] * (n >= 6 && DOT(normal, box + 6) < 0 ? -1 : 1);
    for (size_t atom = 0; atom < oracle->space.atoms; atom++)
        sum.sources[atom] = dispersion ? root_of_c6(&particles[atom]) : particles[atom].charge;
    return sum;
}

static double sum_of_powers(const struct sum *sum, int power)
{
    double total = 0;
    for (size_t atom = 0; atom < sum->oracle->space.atoms; atom++)
        total += pow(sum->sources[atom], power);
    return total;
}

void add_reciprocal(struct oracle *oracle)
{
    double method = oracle->model->settings[ERG_METHOD], *terms = oracle->result.terms;
    struct sum sum = sum_for(oracle, ERG_TERM_COULOMB);
    (method == ERG_EWALD ? add_plain_sum : add_mesh_sum)(&sum);
    double alpha = sum.mesh.alpha, net = sum_of_powers(&sum, 1);
    terms[ERG_TERM_COULOMB] -= COULOMB_CONSTANT * alpha / sqrt(M_PI) * sum_of_powers(&sum, 2);
    add_by_volume(oracle, ERG_TERM_COULOMB, -COULOMB_CONSTANT * M_PI * net * net / (2 * sum.volume * alpha * alpha));
    if (method != ERG_LJPME)
        return;
    sum = sum_for(oracle, ERG_TERM_LJ);
    add_mesh_sum(&sum);
    terms[ERG_TERM_LJ] += pow(sum.mesh.alpha, 6) / 12 * sum_of_powers(&sum, 2);
}
