/* For the tests of the readers of systems: a file's text, edited and then read. */
#ifndef ERG_TESTS_SYSTEM_TEXT_H
#define ERG_TESTS_SYSTEM_TEXT_H

#include "protocol/model.h"
#include "tests/support/support.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* `text`, with the first `old` replaced. */
static inline const char *edit(const char *text, const char *old, const char *new)
{
    const char *at = strstr(text, old);
    if (!at)
        fail_test("the text lacks \"%s\"", old);
    return text_of("%.*s%s%s", (int)(at - text), text, new, at + strlen(old));
}

static inline const char *edit_all(const char *text, const char *old, const char *new)
{
    const char *edited = "";
    for (const char *at = strstr(text, old); at; text = at + strlen(old), at = strstr(text, old))
        edited = text_of("%s%.*s%s", edited, (int)(at - text), text, new);
    return text_of("%s%s", edited, text);
}

static inline const char *data_text(const char *name)
{
    return read_text(data_path(name));
}

static inline erg_model *parse_with(const char *text, const struct erg_read_options *options)
{
    erg_model *model = NULL;
    assert_ok(erg_model_read_with(&model, temp_file("system", text), options));
    return model;
}

static inline erg_model *parse(const char *text)
{
    return parse_with(text, NULL);
}

/* Frees `want`. */
static inline void assert_reads_as(const char *text, erg_model *want)
{
    erg_model *got = parse(text);
    assert_true(erg__model_equal(got, want));
    erg_model_free(got);
    erg_model_free(want);
}

static inline void assert_refused_with(const char *text, const struct erg_read_options *options, int code,
                                       const char *words)
{
    erg_model *model = NULL;
    assert_error(erg_model_read_with(&model, temp_file("system", text), options), code, words);
    assert_contains(erg_message(), "system: ");
    assert_null(model);
}

static inline void assert_refused(const char *text, int code, const char *words)
{
    assert_refused_with(text, NULL, code, words);
}

/* The model's JSON, with ' for ". Frees the model. */
static inline const char *description(erg_model *model)
{
    char *json = NULL;
    assert_ok(erg_model_describe(model, &json));
    cJSON_Delete(parse_json(json));
    const char *text = edit_all(json, "\"", "'");
    free(json);
    erg_model_free(model);
    return text;
}

#define ROW_SIZE 8
#define ATOMS(...) ((const int32_t[ROW_SIZE]){ __VA_ARGS__ })
#define VALUES(...) ((const double[ROW_SIZE]){ __VA_ARGS__ })
/* Parts of a struct erg_custom. */
#define NAMES(...) ((const char *const[]){ __VA_ARGS__ })
#define SETS(...)                                                                                                      \
    .sets = (const struct erg_atom_set[])                                                                              \
    {                                                                                                                  \
        __VA_ARGS__                                                                                                    \
    }
#define FUNCTION(...) .function_count = 1, .functions = (&(const struct erg_function){ "f", __VA_ARGS__ })

/* `atoms` may be NULL. */
static inline void assert_row(const erg_model *model, enum erg_table table, size_t row, const int32_t atoms[ROW_SIZE],
                              const double values[ROW_SIZE], double tolerance)
{
    const struct erg_table_shape *shape = &erg__tables[table];
    const struct erg_rows *rows = &model->tables[table];
    require(row < rows->count);
    for (int i = 0; atoms && i < shape->atoms; i++)
        assert_int_equal(rows->atoms[row * shape->atoms + i], atoms[i]);
    for (int i = 0; i < shape->values; i++)
        assert_near(rows->values[row * shape->values + i], values[i], tolerance * fabs(values[i]));
}

#endif
