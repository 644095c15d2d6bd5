/* The planner's choice between tiles and a search, with the CPU engine's grain. */
#include "kernels/engine.h"
#include "tests/support/support.h"

#include <math.h>
#include <stdlib.h>

#define WATER_DENSITY 100

struct fluid {
    double sigma, cutoff;
    double density; /* of the model's box, or 0 for none */
};

static bool is_searched(struct erg_grain grain, struct fluid fluid, size_t atoms)
{
    erg_model *model;
    assert_ok(erg_model_create(&model, atoms));
    for (size_t atom = 0; atom < atoms; atom++)
        assert_ok(erg_model_add(model, ERG_NONBONDED, 1, NULL, (const double[]){ 0, fluid.sigma, 1 }, 0));
    assert_ok(erg_model_set(model, ERG_METHOD, ERG_CUTOFF_PERIODIC));
    assert_ok(erg_model_set(model, ERG_CUTOFF, fluid.cutoff));
    const double side = cbrt((double)atoms / fmax(fluid.density, 1e-9));
    if (fluid.density > 0)
        assert_ok(erg_model_set_box(model, (const double[9]){ [0] = side, [4] = side, [8] = side }));
    struct erg_planned planned;
    assert_ok(erg__plan(&planned, model, grain));
    free(planned.tables);
    erg_model_free(model);
    return planned.plan.cells.clusters;
}

/* The fewest atoms that are searched, of a series. All above it are too. */
static size_t change_over(struct fluid fluid, int threads)
{
    struct erg_engine *engine;
    assert_ok(erg__cpu_engine_create(&engine, threads));
    size_t fewest = 0;
    for (size_t atoms = 100; atoms < 8000; atoms += atoms / 8) {
        const bool searched = is_searched(engine->grain, fluid, atoms);
        require(searched || !fewest);
        fewest = fewest || !searched ? fewest : atoms;
    }
    engine->destroy(engine);
    require(fewest > 100);
    return fewest;
}

static void the_more_a_search_spares_the_sooner_it_comes(void **state)
{
    (void)state;
    const size_t usual = change_over((struct fluid){ 0.2, 1, WATER_DENSITY }, 1);
    require(change_over((struct fluid){ 0.2, 0.7, WATER_DENSITY }, 1) < usual);
    require(change_over((struct fluid){ 0.2, 1.4, WATER_DENSITY }, 1) > usual);
    require(change_over((struct fluid){ 0.2, 1, WATER_DENSITY / 5. }, 1) < usual);
    assert_int_equal(change_over((struct fluid){ 0.2, 1, WATER_DENSITY }, 7), usual);
}

/* In reduced units, a cutoff of 2.5 holds few atoms. */
static void a_missing_or_absurd_box_is_guessed(void **state)
{
    (void)state;
    const size_t known = change_over((struct fluid){ 1, 2.5, 1 }, 1);
    assert_int_equal(change_over((struct fluid){ 1, 2.5, 0 }, 1), known);
    assert_int_equal(change_over((struct fluid){ 1, 2.5, 1000 }, 1), known);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_more_a_search_spares_the_sooner_it_comes),
        cmocka_unit_test(a_missing_or_absurd_box_is_guessed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
