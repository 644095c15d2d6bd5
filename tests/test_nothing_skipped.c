/* Whatever in a System affects the energy is computed, or refused by name. Each test edits a real System's text. */
#include "tests/support/physics.h"

#include <string.h>

struct edit {
    const char *base; /* the case */
    const char *old, *new;
    const char *name; /* that the refusal must give */
};

#define ADDED_FORCE(type)                                                                                              \
    {                                                                                                                  \
        "ala2-vacuum", "</Forces>", "<Force type=\"" type "\" version=\"1\"/></Forces>", type                          \
    }

static const struct edit refused[] = {
    ADDED_FORCE("CustomHbondForce"),
    ADDED_FORCE("CustomManyParticleForce"),
    ADDED_FORCE("AmoebaMultipoleForce"),
    ADDED_FORCE("ForceThatIsNotInventedYet"),
    { "lj-fluid", "includeDirectSpace=\"1\"", "includeDirectSpace=\"0\"", "includeDirectSpace" },
    { "lj-mixture-switched", "<Particle mass=\"40\"/>", "<Particle mass=\"0\"><SiteThatIsNotInventedYet/></Particle>",
      "SiteThatIsNotInventedYet" },
    { "gb-hct", "28.3919551*(radius+0.14)^2", "28.3919551*(radius+0.15)^2", "CustomGBForce" },
    { "gb-obc1", "tanh(", "sinh(", "CustomGBForce" },
};

static const char *system_text(const char *name)
{
    return read_text(data_path(text_of("%s/system.xml.gz", name)));
}

static const char *write_edited(const struct edit *edit)
{
    const char *xml = system_text(edit->base), *place = strstr(xml, edit->old);
    require(place);
    return temp_file("edited.xml", text_of("%.*s%s%s", (int)(place - xml), xml, edit->new, place + strlen(edit->old)));
}

static void test_is_refused(void **state)
{
    const struct edit *edit = ((const struct trial *)*state)->row;
    erg_model *model;
    assert_error(erg_model_read(&model, write_edited(edit)), ERG_E_UNSUPPORTED, edit->name);
}

static const char *force_element(const char *xml, const char *type)
{
    const char *start = strstr(xml, text_of("type=\"%s\"", type));
    require(start);
    while (*start != '<')
        start--;
    const char *end = strstr(start, "</Force>");
    require(end);
    return text_of("%.*s</Force>", (int)(end - start), start);
}

static void test_second_force_counts_or_is_refused(void **state)
{
    const char *type = ((const struct trial *)*state)->row;
    const char *copy = text_of("%s</Forces>", force_element(system_text("ala2-obc"), type));
    struct test_case input = case_load("ala2-obc"), doubled = input;
    int error = erg_model_read(&doubled.model, write_edited(&(struct edit){ "ala2-obc", "</Forces>", copy, type }));
    if (error) {
        assert_error(error, ERG_E_UNSUPPORTED, type);
    } else {
        assert_near(answers_alone(&doubled, ERG_DOUBLE).request.energies[0],
                    case_total(&input, 0) + json_number(case_terms(&input, 0), type),
                    2 * case_tolerance(&input, 0, ERG_DOUBLE));
        erg_model_free(doubled.model);
    }
    case_free(&input);
}

int main(void)
{
    static const char *const types[] = { "HarmonicBondForce", "HarmonicAngleForce", "PeriodicTorsionForce",
                                         "NonbondedForce", "GBSAOBCForce" };
    for (size_t k = 0; k < ERG_COUNT(refused); k++)
        add_test(text_of("%s is refused", refused[k].name), test_is_refused, &refused[k]);
    for (size_t k = 0; k < ERG_COUNT(types); k++)
        add_test(text_of("a second %s", types[k]), test_second_force_counts_or_is_refused, types[k]);
    return run_added_tests();
}
