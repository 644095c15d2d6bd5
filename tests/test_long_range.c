/* Custom forces' long-range corrections against closed forms, and tails whose atoms and rows change. No daemon is
 * needed. */
#include "protocol/long_range.h"
#include "protocol/tail.h"
#include "tests/support/support.h"

#include <string.h>

#define CUTOFF 1.25
#define ATOMS 40

static struct erg_custom corrected(const char *energy, size_t atoms, const double *values)
{
    static const char *const names[] = { "c" };
    return (struct erg_custom){ ERG_CUSTOM_NONBONDED,
                                "tailed",
                                energy,
                                .rows = atoms,
                                .columns = values != NULL,
                                .column_names = names,
                                .values = values,
                                .method = ERG_CUTOFF_PERIODIC,
                                .cutoff = CUTOFF,
                                .long_range_correction = 1 };
}

static erg_model *model_with(struct erg_custom custom)
{
    erg_model *model = NULL;
    assert_ok(erg_model_create(&model, custom.rows));
    assert_ok(erg_model_add_parameter(model, "unused", 0));
    assert_ok(erg_model_add_parameter(model, "a", 1));
    assert_ok(erg_model_add_custom(model, &custom));
    assert_ok(erg__model_validate(model));
    return model;
}

static int correct(double *by_volume, struct erg_custom custom, double a)
{
    erg_model *model = model_with(custom);
    struct erg_long_range *corrections = NULL;
    int error = erg__long_range_create(&corrections, model);
    if (!error)
        error = erg__long_range_energies(corrections, (const double[]){ 0, a }, by_volume);
    erg__long_range_free(corrections);
    erg_model_free(model);
    return error;
}

/* One atom has one pair, with itself, and so a correction of 2 pi times the integral. */
static void assert_integral(struct erg_custom custom, double a, double want)
{
    double got = 0;
    assert_ok(correct(&got, custom, a));
    near_at(__FILE__, __LINE__, text_of("%s at %.17g", custom.energy, a), got / (2 * M_PI), want, 1e-7 * fabs(want));
}

static void smooth_potentials_have_their_integrals(void **state)
{
    (void)state;
    static const double powers[] = { 3.3, 3.5, 4, 5, 6, 8, 12, 36 }, rates[] = { 0.02, 0.5, 3, 20 };
    for (const double *n = powers; n < powers + ERG_COUNT(powers); n++)
        assert_integral(corrected("r^(-a)", 1, NULL), *n, pow(CUTOFF, 3 - *n) / (*n - 3));
    for (const double *k = rates; k < rates + ERG_COUNT(rates); k++)
        assert_integral(corrected("exp(-a*r)", 1, NULL), *k,
                        exp(-*k * CUTOFF) * (CUTOFF * CUTOFF + 2 * CUTOFF / *k + 2 / (*k * *k)) / *k);
    assert_integral(corrected("1/(a^2+r^6)", 1, NULL), 2, atan(2 / pow(CUTOFF, 3)) / 6);
    assert_integral(corrected("step(a-r)/r", 1, NULL), CUTOFF, 0);
}

static void steps_and_kinks_count_wherever_they_lie(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int k = 0; k < 200; k++) {
        double a = CUTOFF * (1 + pow(10, random_between(&seed, -3, 1))), inside = pow(CUTOFF, -3) - pow(a, -3);
        assert_integral(corrected("step(a-r)/r^6", 1, NULL), a, inside / 3);
        assert_integral(corrected("1/max(r,a)^6", 1, NULL), a, (2 * pow(a, 3) - pow(CUTOFF, 3)) / pow(a, 6) / 3);
        assert_integral(corrected("max(0,a-r)/r^2", 1, NULL), a, (a - CUTOFF) * (a - CUTOFF) / 2);
    }
}

static void the_switch_gives_back_what_it_takes(void **state)
{
    (void)state;
    const double start = 0.5, span = CUTOFF - start;
    struct erg_custom custom = corrected("step(a-r)/r^2", 1, NULL);
    custom.switched = 1;
    custom.switch_distance = start;
    assert_integral(custom, 2, span / 2 + 2 - CUTOFF);
    for (int k = 1; k < 20; k++) {
        double t = k / 20.;
        assert_integral(custom, start + t * span, span * pow(t, 4) * (2.5 - 3 * t + t * t));
    }
}

static void a_divergent_correction_is_refused(void **state)
{
    (void)state;
    static const char *const energies[] = {
        "1/r", "1/r^3", "1/r^6+1e-6", "r", "1/(r-2.1)^2/r^4", "sqrt(2-r)", "sin(r)"
    };
    double got = 0;
    for (size_t k = 0; k < ERG_COUNT(energies); k++)
        assert_error(correct(&got, corrected(energies[k], 1, NULL), 1), ERG_E_MODEL,
                     "\"tailed\": its long-range correction diverges");
}

/* A force whose integral for a pair is the product of its atoms' values, over 3 CUTOFF^3. */
struct mixture {
    double values[ATOMS];
    bool in[4][ATOMS];
    int32_t members[4][ATOMS];
    struct erg_atom_set sets[4];
    struct erg_custom custom;
};

static void mix(struct mixture *mixture, uint64_t *seed, size_t set_count)
{
    *mixture = (struct mixture){ .custom = corrected("a^2*c1*c2/r^6", ATOMS, mixture->values) };
    mixture->custom.sets = mixture->sets;
    mixture->custom.set_count = set_count;
    for (int32_t atom = 0; atom < ATOMS; atom++) {
        mixture->values[atom] = floor(random_between(seed, 1, 6));
        for (size_t k = 0; k < set_count; k++) {
            mixture->sets[k].atoms = mixture->members[k];
            if ((mixture->in[k][atom] = random_between(seed, 0, 1) < 0.4))
                mixture->members[k][mixture->sets[k].count++] = atom;
        }
    }
}

static double pair_by_pair(const struct mixture *mixture, const uint8_t *present)
{
    double sum = 0, atoms = 0;
    for (size_t i = 0; i < ATOMS; i++) {
        atoms += !present || present[i];
        for (size_t j = 0; j <= i; j++) {
            int times = !mixture->custom.set_count;
            for (size_t k = 0; k < mixture->custom.set_count && j < i; k += 2)
                times += (mixture->in[k][i] && mixture->in[k + 1][j]) || (mixture->in[k][j] && mixture->in[k + 1][i]);
            if (!present || (present[i] && present[j]))
                sum += times * mixture->values[i] * mixture->values[j] / (3 * pow(CUTOFF, 3));
        }
    }
    return 2 * M_PI * atoms * atoms * sum / (atoms * (atoms + 1) / 2);
}

/* More values of the parameter than are kept, so that some are found again and some replaced. */
static void pairs_are_counted_for_any_parameter(void **state)
{
    (void)state;
    uint64_t seed = 2;
    for (size_t sets = 0; sets <= 4; sets += 2) {
        struct mixture mixture;
        mix(&mixture, &seed, sets);
        erg_model *model = model_with(mixture.custom);
        struct erg_long_range *corrections = NULL;
        assert_ok(erg__long_range_create(&corrections, model));
        double want = pair_by_pair(&mixture, NULL), got = 0, slopes[2];
        for (int k = 0; k < 1500; k++) {
            double a = floor(random_between(&seed, 0, 800)), parameters[] = { k, a };
            assert_ok(erg__long_range_energies(corrections, parameters, &got));
            assert_near(got, a * a * want, 1e-10 * a * a * want);
            assert_ok(erg__long_range_derivatives(corrections, parameters, slopes));
            assert_near(slopes[0], 0, 0);
            assert_near(slopes[1], 2 * a * want, 1e-10 * a * want);
        }
        erg__long_range_free(corrections);
        erg_model_free(model);
    }
}

static void absent_atoms_leave_the_correction(void **state)
{
    (void)state;
    uint64_t seed = 3;
    for (size_t sets = 0; sets <= 4; sets += 2) {
        struct mixture mixture;
        mix(&mixture, &seed, sets);
        erg_model *model = model_with(mixture.custom);
        model->use = ERG_FOR_TRIALS;
        struct erg_molecules molecules;
        struct erg_tail *tail = NULL;
        assert_ok(erg__molecules_init(&molecules, model));
        assert_ok(erg__tail_create(&tail, model));
        erg_model_free(model);
        uint8_t present[ATOMS];
        memset(present, 1, sizeof present);
        double all = pair_by_pair(&mixture, NULL), tolerance = 1e-10 * all;
        for (int k = 0; k < 60; k++) {
            size_t atom = (size_t)random_between(&seed, 0, ATOMS);
            assert_near(erg__tail_term(tail, ERG_TERM_CUSTOM).by_volume, pair_by_pair(&mixture, present), tolerance);
            present[atom] = !present[atom];
            double absence = pair_by_pair(&mixture, present) - all;
            assert_near(erg__tail_absence_after(tail, &molecules, atom).by_volume, absence, tolerance);
            assert_near(erg__tail_absence_of(tail, &molecules, present).by_volume, absence, tolerance);
            erg__tail_switch(tail, &molecules, atom);
        }
        erg__tail_free(tail);
        erg__molecules_fini(&molecules);
    }
}

static void too_many_classes_are_refused(void **state)
{
    (void)state;
    const size_t atoms = 4096;
    double *values = allocate(atoms, sizeof *values), got = 0;
    for (size_t atom = 0; atom < atoms; atom++)
        values[atom] = (double)atom;
    assert_error(correct(&got, corrected("c1*c2/r^6", atoms, values), 1), ERG_E_LIMIT, "pairs of classes");
    assert_ok(correct(&got, corrected("step(c1)*step(c2)/r^6", atoms, values), 1));
    assert_near(got, 2 * M_PI * pow((double)atoms, 2) / (3 * pow(CUTOFF, 3)), 1e-10 * got);
}

static struct erg_tail_parts fresh_total(const erg_model *model, bool with_dispersion)
{
    struct erg_tail *tail = NULL;
    assert_ok(erg__tail_create(&tail, model));
    struct erg_tail_parts total = erg__tail_total(tail);
    total.by_volume -= with_dispersion ? 0 : erg__tail_term(tail, ERG_TERM_DISPERSION).by_volume;
    erg__tail_free(tail);
    return total;
}

static void add_rates(erg_model *model, const int32_t atoms[3], const double rates[9], double step)
{
    for (size_t k = 0; k < 9; k++)
        model->tables[ERG_NONBONDED].values[3 * atoms[k / 3] + k % 3] += step * rates[k];
}

static void assert_slope(const struct erg_tail *tail, erg_model *model, const int32_t atoms[3], const double rates[9])
{
    const double step = 1e-4;
    add_rates(model, atoms, rates, step);
    struct erg_tail_parts above = fresh_total(model, false), got = erg__tail_slope(tail, 3, atoms, rates);
    add_rates(model, atoms, rates, -2 * step);
    struct erg_tail_parts below = fresh_total(model, false);
    assert_near(got.fixed, (above.fixed - below.fixed) / (2 * step), 1e-6 * fabs(got.fixed));
    assert_near(got.by_volume, (above.by_volume - below.by_volume) / (2 * step), 1e-6 * fabs(got.by_volume));
}

static void changed_rows_leave_no_history_and_have_a_slope(void **state)
{
    (void)state;
    static const char *const cases[] = { "ala2-pme", "ljpme" };
    uint64_t seed = 4;
    for (size_t c = 0; c < ERG_COUNT(cases); c++) {
        erg_model *model = NULL;
        struct erg_tail *tail = NULL;
        assert_ok(erg_model_read(&model, data_path(text_of("%s/system.xml.gz", cases[c]))));
        assert_ok(erg__tail_create(&tail, model));
        int32_t atom = 0;
        for (int k = 0; k < 100; k++) {
            atom = k % 2 ? atom ^ 1 : (int32_t)random_between(&seed, 0, (double)model->atoms - 1);
            double *row = model->tables[ERG_NONBONDED].values + 3 * atom;
            for (int i = 0; i < 3; i++)
                row[i] = random_between(&seed, 0.1, 0.5);
            erg__tail_set_rows(tail, 1, &atom, row);
        }
        struct erg_tail_parts got = erg__tail_total(tail), want = fresh_total(model, true);
        assert_memory_equal(&got, &want, sizeof got);
        assert_slope(tail, model, (const int32_t[]){ atom, atom ^ 1, atom },
                     (const double[]){ 0.3, 0.2, 0.5, -0.1, 0.4, 0.1, 0.6, -0.1, 0.2 });
        erg__tail_free(tail);
        erg_model_free(model);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(smooth_potentials_have_their_integrals),
        cmocka_unit_test(steps_and_kinks_count_wherever_they_lie),
        cmocka_unit_test(the_switch_gives_back_what_it_takes),
        cmocka_unit_test(a_divergent_correction_is_refused),
        cmocka_unit_test(pairs_are_counted_for_any_parameter),
        cmocka_unit_test(absent_atoms_leave_the_correction),
        cmocka_unit_test(too_many_classes_are_refused),
        cmocka_unit_test(changed_rows_leave_no_history_and_have_a_slope),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
