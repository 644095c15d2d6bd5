#include "client/cli/label.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void hide_controls(char *text)
{
    for (unsigned char *c = (unsigned char *)text; *c; c++) {
        if (c[0] == 0xC2 && c[1] >= 0x80 && c[1] <= 0x9F) /* U+0080 to U+009F */
            c[0] = c[1] = '?';
        else if (iscntrl(*c))
            *c = '?';
    }
}

int label_width(const char *text)
{
    int width = 0;
    for (; *text; text++)
        width += (*text & 0xC0) != 0x80;
    return width;
}

static char *as_json(const char *text)
{
    cJSON *string = cJSON_CreateStringReference(text);
    char *label = cJSON_PrintUnformatted(string);
    cJSON_Delete(string);
    return label;
}

/* As in RFC 4180. An apostrophe keeps a spreadsheet from running what starts as a formula does. */
static char *as_csv(const char *text)
{
    char *label = malloc(2 * strlen(text) + sizeof "\"'\""), *end = label;
    if (!label)
        return NULL;
    const bool quoted = strpbrk(text, ",\"\r\n");
    end = stpcpy(end, quoted ? "\"" : "");
    end = stpcpy(end, *text && strchr("=+-@\t\r", *text) ? "'" : "");
    for (; *text; text++) {
        *end++ = *text;
        if (*text == '"')
            *end++ = '"';
    }
    stpcpy(end, quoted ? "\"" : "");
    return label;
}

char *label_for(enum output_format format, const char *prefix, const char *name)
{
    char *text = NULL;
    if (asprintf(&text, "%s%s", prefix, name) < 0)
        return NULL;
    if (format == AS_TABLE) {
        hide_controls(text);
        return text;
    }
    char *label = format == AS_JSON ? as_json(text) : as_csv(text);
    free(text);
    return label;
}
