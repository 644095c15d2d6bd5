/* Messages and the models in them, with no daemon. */
#include "protocol/model_wire.h"
#include "tests/support/support.h"

#include <stdlib.h>
#include <string.h>

static struct erg_msg finish_and_parse(struct erg_draft *draft)
{
    char *bytes;
    size_t size;
    assert_ok(erg__draft_finish(draft, &bytes, &size));
    char *kept = memcpy(allocate(size, 1), bytes, size);
    free(bytes);
    struct erg_msg msg;
    assert_ok(erg__msg_parse(&msg, kept, size));
    return msg;
}

static void a_draft_has_the_documented_bytes(void **state)
{
    (void)state;
    static const char want[] = "{\"protocol\":1,\"op\":\"x\",\"a\":{\"offset\":0,\"count\":1},"
                               "\"b\":{\"offset\":4,\"count\":1}}\0\2\1\0\0\0\0\0\0\0\0\xf0\x3f";
    struct erg_draft draft = erg__draft("x");
    erg__draft_array(&draft, draft.head, "a", ERG_INT32, &(int32_t){ 258 }, 1);
    erg__draft_array(&draft, draft.head, "b", ERG_FLOAT64, &(double){ 1 }, 1);
    char *bytes;
    size_t size;
    assert_ok(erg__draft_finish(&draft, &bytes, &size));
    assert_int_equal(size, sizeof want - 1);
    assert_memory_equal(bytes, want, size);
    free(bytes);
}

static void doubles_keep_their_bits_inline_and_as_binary(void **state)
{
    (void)state;
    double numbers[500] = { 0.30000000000000004, -0.0, 5e-324, 1.7976931348623157e308 };
    uint64_t seed = 1;
    for (size_t i = 4; i < ERG_COUNT(numbers); i++)
        numbers[i] = random_between(&seed, -1e3, 1e3);
    for (int arrays_inline = 0; arrays_inline < 2; arrays_inline++) {
        struct erg_draft draft = erg__draft(NULL);
        draft.arrays_inline = arrays_inline;
        erg__draft_array(&draft, draft.head, "a", ERG_FLOAT64, numbers, ERG_COUNT(numbers));
        struct erg_msg msg = finish_and_parse(&draft);
        struct erg_array array;
        assert_ok(erg__msg_array(&msg, msg.head, "a", ERG_FLOAT64, &array));
        assert_int_equal(array.count, ERG_COUNT(numbers));
        assert_same_bits(array.items, numbers, array.count);
        free(array.items);
        erg__msg_free(&msg);
    }
}

static void every_error_comes_back_as_itself_in_plain_text(void **state)
{
    (void)state;
    for (int code = ERG_E_SYSTEM; code < 0; code++) {
        struct erg_draft draft = erg__draft_error(ERG_FAIL(code, "a \"quoted\" %%s\n\xff"));
        struct erg_msg msg = finish_and_parse(&draft);
        erg__set_message("stale");
        assert_error(erg__msg_error(&msg), code, "a \"quoted\" %s??");
        erg__msg_free(&msg);
    }
}

static void a_model_crosses_the_wire_unchanged(void **state)
{
    (void)state;
    struct test_case loaded = case_load("gb-obc2-cutoff");
    erg_model *mixed_flags;
    assert_ok(erg_model_create(&mixed_flags, 6));
    assert_ok(erg_model_set_box(mixed_flags, (const double[]){ 3, 0, 0, 1, 3, 0, 0, 1, 3.1 }));
    assert_ok(erg_model_set(mixed_flags, ERG_CUTOFF, 0.1 + 0.2));
    for (int32_t i = 0; i < 5; i++)
        assert_ok(erg_model_add(mixed_flags, ERG_BONDS, 1, (const int32_t[]){ i, i + 1 }, (const double[]){ 1, i },
                                i % 3 ? ERG_PERIODIC : 0));
    const erg_model *models[] = { loaded.model, mixed_flags };
    for (size_t i = 0; i < 2 * ERG_COUNT(models); i++) {
        struct erg_draft draft = erg__draft("load");
        draft.arrays_inline = i % 2;
        erg__model_to_wire(&draft, models[i / 2]);
        struct erg_msg msg = finish_and_parse(&draft);
        struct erg_model *copy;
        assert_ok(erg__model_from_wire(&copy, &msg));
        assert_true(erg__model_equal(copy, models[i / 2]));
        erg_model_free(copy);
        erg__msg_free(&msg);
    }
    erg_model_free(mixed_flags);
    case_free(&loaded);
}

static int read_model(const char *bytes, size_t size)
{
    struct erg_msg msg;
    int error = erg__msg_parse(&msg, bytes, size);
    if (error)
        return error;
    struct erg_model *model = NULL;
    error = erg__model_from_wire(&model, &msg);
    erg_model_free(model);
    erg__msg_free(&msg);
    return error;
}

#define MODEL(rest) "{\"protocol\":1,\"model\":{\"atoms\":2," rest "}}"
#define BONDS(table) MODEL("\"tables\":{\"bonds\":{" table "}}")

static void a_malformed_message_is_refused_with_its_cause(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        int code;
        const char *words;
    } cases[] = {
        { "", ERG_E_MESSAGE, "malformed JSON" },
        { "{\n\n\"protocol\":", ERG_E_MESSAGE, "line 3" },
        { "[]", ERG_E_MESSAGE, "one JSON object" },
        { "{\"protocol\":1} x", ERG_E_MESSAGE, "nothing after it" },
        { "{\"protocol\":1,\"model\\u0000x\":1}", ERG_E_MESSAGE, "NUL" },
        { "{\"Protocol\":1}", ERG_E_MESSAGE, "\"protocol\": 1" },
        { "{\"protocol\":2}", ERG_E_DAEMON, "protocol 2" },
        { "{\"protocol\":1,\"model\":{}}", ERG_E_MESSAGE, "\"atoms\" is missing" },
        { "{\"protocol\":1,\"model\":{\"atoms\":2.5}}", ERG_E_MESSAGE, "whole number" },
        { "{\"protocol\":1,\"model\":{\"atoms\":1e9}}", ERG_E_LIMIT, "atoms" },
        { MODEL("\"atoms\":2"), ERG_E_MESSAGE, "repeated key \"atoms\"" },
        { MODEL("\"tables\":{\"cmap\":{}}"), ERG_E_MESSAGE, "unknown key \"cmap\"" },
        { MODEL("\"settings\":{\"cutoff\":1e999}"), ERG_E_MESSAGE, "finite" },
        { MODEL("\"box\":[1,1,1]"), ERG_E_MESSAGE, "not 9" },
        { MODEL("\"box\":\"cubic\""), ERG_E_MESSAGE, "list of numbers" },
        { MODEL("\"box\":[[1,0],[0,0,1,0],[0,0,1]]"), ERG_E_MESSAGE, "differ in length" },
        { MODEL("\"box\":[[[[1]]]]"), ERG_E_MESSAGE, "not a number" },
        { MODEL("\"box\":{\"count\":9}"), ERG_E_MESSAGE, "only 0 follow" },
        { MODEL("\"box\":{\"offset\":-8,\"count\":1}"), ERG_E_MESSAGE, "\"offset\"" },
        { BONDS("\"atoms\":[0,1],\"values\":[1]"), ERG_E_MESSAGE, "does not fit" },
        { BONDS("\"atoms\":[0,0.5],\"values\":[1,1]"), ERG_E_MESSAGE, "whole number" },
        { BONDS("\"atoms\":[0,1],\"values\":[1,1],\"periodic\":[]"), ERG_E_MESSAGE, "0 items for 1 rows" },
        { BONDS("\"atoms\":[0,1],\"values\":[1,1],\"periodic\":[2]"), ERG_E_MESSAGE, "0 and 1" },
        { BONDS("\"atoms\":[0,2],\"values\":[1,1]"), ERG_E_MODEL, "bonds" },
    };
    for (size_t i = 0; i < ERG_COUNT(cases); i++)
        assert_error(read_model(cases[i].text, strlen(cases[i].text)), cases[i].code, cases[i].words);
}

static void a_message_cut_short_anywhere_is_refused(void **state)
{
    (void)state;
    struct test_case loaded = case_load("ala2-obc");
    struct erg_draft draft = erg__draft("load");
    erg__model_to_wire(&draft, loaded.model);
    char *bytes;
    size_t size;
    assert_ok(erg__draft_finish(&draft, &bytes, &size));
    assert_ok(read_model(bytes, size));
    for (size_t cut = size - 1; cut > 16; cut -= 13) {
        bytes = realloc(bytes, cut); /* so that a sanitizer sees a read past the end */
        require(bytes);
        assert_int_equal(read_model(bytes, cut), ERG_E_MESSAGE);
    }
    free(bytes);
    case_free(&loaded);
}

static void sizes_are_limited_on_both_sides(void **state)
{
    (void)state;
    char *bytes = memset(allocate(ERG_MAX_HEAD_BYTES + 2, 1), ' ', ERG_MAX_HEAD_BYTES + 1);
    assert_error(read_model(bytes, ERG_MAX_HEAD_BYTES + 1), ERG_E_LIMIT, "1048576");
    struct erg_draft long_head = erg__draft(bytes), long_data = erg__draft("load");
    erg__draft_array(&long_data, long_data.head, "a", ERG_UINT8, bytes, (size_t)ERG_MAX_MESSAGE_BYTES + 1);
    size_t size;
    assert_error(erg__draft_finish(&long_head, &bytes, &size), ERG_E_LIMIT, "1048576");
    assert_error(erg__draft_finish(&long_data, &bytes, &size), ERG_E_LIMIT, text_of("%d", ERG_MAX_MESSAGE_BYTES));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_draft_has_the_documented_bytes),
        cmocka_unit_test(doubles_keep_their_bits_inline_and_as_binary),
        cmocka_unit_test(every_error_comes_back_as_itself_in_plain_text),
        cmocka_unit_test(a_model_crosses_the_wire_unchanged),
        cmocka_unit_test(a_malformed_message_is_refused_with_its_cause),
        cmocka_unit_test(a_message_cut_short_anywhere_is_refused),
        cmocka_unit_test(sizes_are_limited_on_both_sides),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
