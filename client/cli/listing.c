/* A JSON object for people: a line for each member. */
#include "client/cli/cli.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define LABEL_WIDTH 18

/* How the members of a model's description are shown. Any other member is shown as it is. */
static const struct style {
    const char *key, *separator, *unit;
} styles[] = {
    { "net_charge", "", " e" }, { "box", " ", " nm" },   { "cutoff", "", " nm" },
    { "switch", "", " nm" },    { "alpha", "", " /nm" }, { "dispersion_alpha", "", " /nm" },
    { "salt", "", " mol/l" },   { "grid", " x ", "" },   { "dispersion_grid", " x ", "" },
};

static struct style find_style(const char *key)
{
    for (size_t i = 0; i < sizeof styles / sizeof *styles; i++)
        if (strcmp(styles[i].key, key) == 0)
            return styles[i];
    return (struct style){ key, ", ", "" };
}

static void print_words(const char *key)
{
    for (; *key; key++)
        putchar(*key == '_' ? ' ' : *key);
}

static void print_scalar(const cJSON *value)
{
    if (cJSON_IsString(value))
        fputs(value->valuestring, stdout);
    else if (cJSON_IsNumber(value))
        printf("%.*g", value->valuedouble == floor(value->valuedouble) ? 16 : 8, value->valuedouble);
    else
        fputs(cJSON_IsTrue(value) ? "yes" : "no", stdout);
}

static void print_line(int indent, const char *key, const cJSON *value)
{
    struct style style = find_style(key);
    printf("%*s", indent, "");
    print_words(key);
    printf(" %*s", LABEL_WIDTH - indent > (int)strlen(key) ? LABEL_WIDTH - indent - (int)strlen(key) : 0, "");
    if (!cJSON_IsArray(value))
        print_scalar(value);
    for (const cJSON *entry = value->child; entry; entry = entry->next) {
        print_scalar(entry);
        fputs(entry->next ? style.separator : "", stdout);
    }
    puts(style.unit);
}

static void print_member(const cJSON *member)
{
    const cJSON *entry = NULL;
    if (strcmp(member->string, "notes") == 0) {
        cJSON_ArrayForEach (entry, member)
            print_line(0, "note", entry);
    } else if (cJSON_IsObject(member)) {
        puts(member->string);
        cJSON_ArrayForEach (entry, member)
            print_line(2, entry->string, entry);
    } else {
        print_line(0, member->string, member);
    }
}

int print_object(const cJSON *object)
{
    char *text = cJSON_PrintUnformatted(object);
    if (!text)
        return fail("out of memory");
    puts(text);
    cJSON_free(text);
    return 0;
}

int print_listing(const char *json, enum output_format format)
{
    if (format == AS_JSON) {
        puts(json);
        return 0;
    }
    cJSON *object = cJSON_Parse(json);
    if (!object)
        return fail("out of memory");
    for (const cJSON *member = object->child; member; member = member->next)
        print_member(member);
    cJSON_Delete(object);
    return 0;
}
