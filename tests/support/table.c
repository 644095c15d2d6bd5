/* A list of cmocka tests that is built at run time. */
#include "tests/support/physics.h"

#include <stdlib.h>

#define MAX_TESTS 1024

static struct CMUnitTest tests[MAX_TESTS];
static struct trial trials[MAX_TESTS];
static size_t count;

static void add_trial(const char *name, CMUnitTestFunction test, struct trial trial)
{
    require(count < MAX_TESTS);
    trials[count] = trial;
    tests[count] = (struct CMUnitTest){ .name = name, .test_func = test, .initial_state = &trials[count] };
    count++;
}

void add_test(const char *name, CMUnitTestFunction test, const void *row)
{
    add_trial(name, test, (struct trial){ row, ERG_MIXED });
}

void add_test_in_each_precision(const char *name, CMUnitTestFunction test, const void *row)
{
    add_trial(text_of("%s, mixed", name), test, (struct trial){ row, ERG_MIXED });
    add_trial(text_of("%s, double", name), test, (struct trial){ row, ERG_DOUBLE });
}

int run_added_tests(void)
{
    return _cmocka_run_group_tests("tests", tests, count, NULL, NULL) ? EXIT_FAILURE : EXIT_SUCCESS;
}
