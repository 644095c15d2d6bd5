/* erg info. It needs no daemon. */
#include "client/cli/cli.h"

#include <cjson/cJSON.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LABEL_WIDTH 18

/* How the members of a model's description are shown. Any other is shown as it is. */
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
        printf("%.8g", value->valuedouble);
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

static int print_description(const char *json)
{
    cJSON *description = cJSON_Parse(json);
    if (!description)
        return fail("out of memory");
    for (const cJSON *member = description->child; member; member = member->next)
        print_member(member);
    cJSON_Delete(description);
    return 0;
}

int run_info(const struct options *options)
{
    erg_model *model = NULL;
    char *json = NULL;
    int status = read_system(&model, options);
    if (!status && erg_model_describe(model, &json) < 0)
        status = fail_with_library_message();
    if (!status && options->format == AS_JSON)
        puts(json);
    else if (!status)
        status = print_description(json);
    free(json);
    erg_model_free(model);
    return status;
}
