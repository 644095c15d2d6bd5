/* A JSON object for people: a line for each member. */
#include "client/cli/label.h"
#include "client/cli/spell.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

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

static void print_scalar(const cJSON *value)
{
    if (cJSON_IsString(value))
        fputs(value->valuestring, stdout);
    else if (cJSON_IsNumber(value))
        printf("%.*g", value->valuedouble == floor(value->valuedouble) ? 16 : 8, value->valuedouble);
    else
        fputs(cJSON_IsTrue(value) ? "yes" : "no", stdout);
}

static void print_label(int indent, const char *label)
{
    printf("%*s%s %*s", indent, "", label, MAX(LABEL_WIDTH - indent - label_width(label), 0), "");
}

static void print_line(int indent, const char *key, const cJSON *value)
{
    struct style style = find_style(key);
    struct spelt words = spell_text(key);
    for (char *gap = words.text; (gap = strchr(gap, '_'));)
        *gap = ' ';
    print_label(indent, words.text);
    if (!cJSON_IsArray(value))
        print_scalar(value);
    for (const cJSON *entry = value->child; entry; entry = entry->next) {
        print_scalar(entry);
        fputs(entry->next ? style.separator : "", stdout);
    }
    puts(style.unit);
}

/* Their keys are users' names, and so are shown as they are. */
static void print_parameters(const cJSON *parameters)
{
    puts("parameters");
    for (const cJSON *parameter = parameters->child; parameter; parameter = parameter->next) {
        print_label(2, parameter->string);
        print_scalar(parameter);
        putchar('\n');
    }
}

static void print_custom(const cJSON *custom)
{
    for (const cJSON *entry = custom->child; entry; entry = entry->next) {
        bool is_name = strcmp(entry->string, "term") == 0;
        print_line(is_name ? 0 : 2, is_name ? "custom force" : entry->string, entry);
    }
}

static void print_member(const cJSON *member)
{
    const cJSON *entry = NULL;
    if (strcmp(member->string, "notes") == 0) {
        cJSON_ArrayForEach (entry, member)
            print_line(0, "note", entry);
    } else if (strcmp(member->string, "customs") == 0) {
        cJSON_ArrayForEach (entry, member)
            print_custom(entry);
    } else if (strcmp(member->string, "parameters") == 0) {
        print_parameters(member);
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
