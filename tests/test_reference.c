/* Energies, terms and forces against OpenMM's: the product's, and the oracle's that other tests rely on. */
#include "tests/support/physics.h"

#include <glob.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>

#define PROBED_ATOMS 8
#define PROBE_NM 1e-5

static const char *const bundled[] = {
    "ala2-vacuum", "ala2-obc",    "hostguest-vacuum",    "rb-torsions",    "cutoff-nonperiodic",  "gb-obc2-cutoff",
    "lj-fluid",    "gb-periodic", "solute-rf-triclinic", "long-restraint", "lj-mixture-switched",
};
/* Too large for the repository, or not ours to copy. */
static const char *const external[] = { "t4l-obc", "water-rf", "nist-lj-1", "nist-lj-2", "nist-lj-3", "nist-lj-4" };

/* What a System may hold that can be refused, and the name that the refusal must give. */
static const struct {
    const char *in_file, *name;
} features[] = {
    { "method=\"3\"", "Ewald" },
    { "method=\"4\"", "PME" },
    { "method=\"5\"", "LJPME" },
    { "Site ", "virtual site" },
    { "<Offset ", "offset" },
    { "CMAPTorsionForce", "CMAPTorsionForce" },
    { "CustomBondForce", "CustomBondForce" },
    { "CustomExternalForce", "CustomExternalForce" },
    { "CustomGBForce", "CustomGBForce" },
    { "CustomNonbondedForce", "CustomNonbondedForce" },
    { "CustomTorsionForce", "CustomTorsionForce" },
};

static void test_is_right(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = case_load(trial->row);
    struct answers answers = answers_alone(&input, trial->precision);
    for (size_t frame = 0; frame < input.frames; frame++) {
        struct result got = answers_result(&answers, input.model, frame);
        assert_expected(&got, &input, frame, trial->precision);
    }
    case_free(&input);
}

static void test_oracle_is_right(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = case_load(trial->row);
    for (size_t frame = 0; frame < input.frames; frame++) {
        struct result got = oracle(&input, frame);
        assert_expected(&got, &input, frame, ERG_DOUBLE);
    }
    case_free(&input);
}

static void test_is_right_or_refused_by_name(void **state)
{
    const struct trial *trial = *state;
    const char *path = data_path(text_of("%s/system.xml.gz", (const char *)trial->row));
    erg_model *model;
    int error = erg_model_read(&model, path);
    if (!error) {
        erg_model_free(model);
        test_is_right(&(void *){ &(struct trial){ trial->row, ERG_MIXED } });
        test_is_right(&(void *){ &(struct trial){ trial->row, ERG_DOUBLE } });
        return;
    }
    assert_error(error, ERG_E_UNSUPPORTED, path);
    /* After the path, which may have "pme" in it. */
    const char *cause = strstr(erg_message(), path) + strlen(path), *xml = read_text(path);
    for (size_t k = 0; k < ERG_COUNT(features); k++)
        if (strstr(xml, features[k].in_file) && strcasestr(cause, features[k].name))
            return;
    fail_test("this names nothing that the file has: %s", erg_message());
}

static double energy_with(erg_handle *handle, const struct test_case *input, size_t coordinate, double shift)
{
    double energy, kept = input->positions[coordinate];
    input->positions[coordinate] += shift;
    assert_int_equal(erg_energy(handle, input->positions, input->boxes, &energy, NULL), ERG_OK);
    input->positions[coordinate] = kept;
    return energy;
}

/* Only energies in double precision are smooth enough to difference, and then only to mixed precision's tolerance. */
static void test_forces_are_slopes(void **state)
{
    const struct trial *trial = *state;
    struct test_case input = case_load(trial->row);
    const double *forces = answers_alone(&input, trial->precision).request.forces;
    erg_handle *handle = daemon_open(shared_daemon(), input.model, ERG_DOUBLE);
    double got[3 * PROBED_ATOMS], slopes[3 * PROBED_ATOMS];
    for (size_t k = 0; k < ERG_COUNT(got); k++) {
        size_t coordinate = k / 3 * (input.atoms - 1) / (PROBED_ATOMS - 1) * 3 + k % 3;
        double fall =
            energy_with(handle, &input, coordinate, -PROBE_NM) - energy_with(handle, &input, coordinate, PROBE_NM);
        got[k] = forces[coordinate];
        slopes[k] = fall / (2 * PROBE_NM);
    }
    assert_forces(got, slopes, PROBED_ATOMS, ERG_MIXED);
    erg_close(handle);
    case_free(&input);
}

static bool is_among(const char *name, const char *const *names, size_t count)
{
    while (count && strcmp(name, names[count - 1]) != 0)
        count--;
    return count > 0;
}

static void add_external_cases(const char *folder)
{
    for (size_t k = 0; k < ERG_COUNT(external); k++)
        add_test_in_each_precision(external[k], test_is_right, external[k]);
    glob_t found = { 0 };
    glob(text_of("%s/*/expected.json", folder), 0, NULL, &found);
    for (size_t k = 0; k < found.gl_pathc; k++) {
        const char *name = text_of("%s", basename(dirname(found.gl_pathv[k])));
        if (!is_among(name, bundled, ERG_COUNT(bundled)) && !is_among(name, external, ERG_COUNT(external)))
            add_test(text_of("%s is right or refused", name), test_is_right_or_refused_by_name, name);
    }
    globfree(&found);
}

int main(void)
{
    for (size_t k = 0; k < ERG_COUNT(bundled); k++) {
        add_test(text_of("the oracle on %s", bundled[k]), test_oracle_is_right, bundled[k]);
        add_test_in_each_precision(bundled[k], test_is_right, bundled[k]);
        add_test_in_each_precision(text_of("slopes of %s", bundled[k]), test_forces_are_slopes, bundled[k]);
    }
    const char *reference = getenv("ERG_REFERENCE");
    if (reference && *reference)
        add_external_cases(reference);
    return run_added_tests();
}
