#include "protocol/message_json.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static int syntax_error(const char *text, const char *place, const char *cause)
{
    int line = 1;
    for (; text < place; text++)
        line += *text == '\n';
    return ERG_FAIL(ERG_E_MESSAGE, "line %d: %s", line, cause);
}

static int parse(cJSON **value, const char *text, size_t size, bool only_object)
{
    static const char escaped_nul[] = "\\u0000"; /* cJSON would cut the string there. */
    const char *nul = size ? memmem(text, size, escaped_nul, sizeof escaped_nul - 1) : NULL;
    if (nul)
        return syntax_error(text, nul, "JSON text may not hold a NUL character");
    const char *end = text;
    cJSON *parsed = cJSON_ParseWithLengthOpts(text, size, &end, false);
    if (!parsed)
        return syntax_error(text, end, "malformed JSON");
    while (end < text + size && *end && strchr(" \t\r\n", *end))
        end++;
    if (end < text + size || (only_object && !cJSON_IsObject(parsed))) {
        cJSON_Delete(parsed);
        return syntax_error(text, end,
                            only_object ? "expected one JSON object and nothing after it"
                                        : "expected nothing after the JSON");
    }
    *value = parsed;
    return 0;
}

int erg__json_parse(cJSON **object, const char *text, size_t size)
{
    return parse(object, text, size, true);
}

int erg__json_parse_value(cJSON **value, const char *text, size_t size)
{
    return parse(value, text, size, false);
}

int erg__name_index(const char *name, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(name, names[i]) == 0)
            return (int)i;
    return -1;
}

/* Ends this thread's message with the names that would have been right. */
static int suggest(const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        erg__set_message("%s%s%s", erg__message(), i ? ", " : "; expected one of: ", names[i]);
    return ERG_E_MESSAGE;
}

int erg__json_keys(const cJSON *object, const char *what, const char *const *keys, size_t count)
{
    if (!cJSON_IsObject(object))
        return ERG_FAIL(ERG_E_MESSAGE, "%s must be a JSON object", what);
    const cJSON *item;
    cJSON_ArrayForEach (item, object) {
        if (erg__name_index(item->string, keys, count) < 0) {
            erg__set_message("unknown key \"%.64s\" in %s", item->string, what);
            return suggest(keys, count);
        }
        if (erg__json_get(object, item->string) != item)
            return ERG_FAIL(ERG_E_MESSAGE, "repeated key \"%s\" in %s", item->string, what);
    }
    return 0;
}

const cJSON *erg__json_get(const cJSON *object, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

int erg__json_require(const cJSON *object, const char *key)
{
    return erg__json_get(object, key) ? 0 : ERG_FAIL(ERG_E_MESSAGE, "\"%s\" is missing", key);
}

int erg__json_number(const cJSON *object, const char *key, double *value)
{
    const cJSON *item = erg__json_get(object, key);
    if (!item)
        return 0;
    if (!cJSON_IsNumber(item) || !isfinite(item->valuedouble))
        return ERG_FAIL(ERG_E_MESSAGE, "\"%s\" must be a finite number", key);
    *value = item->valuedouble;
    return 0;
}

int erg__json_integer(const cJSON *object, const char *key, int low, int high, int *value)
{
    if (!erg__json_get(object, key))
        return 0;
    double number = 0;
    if (erg__json_number(object, key, &number) < 0 || number < low || number > high || number != floor(number))
        return ERG_FAIL(ERG_E_MESSAGE, "\"%s\" must be a whole number from %d to %d", key, low, high);
    *value = (int)number;
    return 0;
}

int erg__json_bool(const cJSON *object, const char *key, bool *value)
{
    const cJSON *item = erg__json_get(object, key);
    if (!item)
        return 0;
    if (!cJSON_IsBool(item))
        return ERG_FAIL(ERG_E_MESSAGE, "\"%s\" must be true or false", key);
    *value = cJSON_IsTrue(item);
    return 0;
}

int erg__json_text(const cJSON *object, const char *key, const char **value)
{
    const cJSON *item = erg__json_get(object, key);
    if (!item)
        return 0;
    if (!cJSON_IsString(item))
        return ERG_FAIL(ERG_E_MESSAGE, "\"%s\" must be a string", key);
    *value = item->valuestring;
    return 0;
}

int erg__json_choice(const cJSON *object, const char *key, const char *const *names, size_t count, int *value)
{
    const char *name = NULL;
    int error = erg__json_text(object, key, &name);
    if (error || !name)
        return error;
    int index = erg__name_index(name, names, count);
    if (index < 0) {
        erg__set_message("unknown %s \"%.64s\"", key, name);
        return suggest(names, count);
    }
    *value = index;
    return 0;
}
