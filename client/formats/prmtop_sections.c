#include "client/formats/prmtop_sections.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_CAPACITY (1 << 20)
#define MAX_BYTES (1 << 30)
#define MAX_SECTIONS 1024
#define MAX_WIDTH 99

struct line {
    const char *start, *end; /* less the spaces at its end */
    const char *next;
    bool unfinished; /* the file ends with no line break */
};

static struct line line_at(const char *start)
{
    const char *end = start + strcspn(start, "\r\n");
    struct line line = { start, end, end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n'), *end == '\0' };
    while (line.end > start && erg__is_space(line.end[-1]))
        line.end--;
    return line;
}

/* Where the line goes on after this keyword, or NULL. */
static const char *after_keyword(const struct line *line, const char *keyword)
{
    const char *start = line->start;
    while (start < line->end && (erg__is_space(*start) || (*start & 0x80))) /* or a byte order mark */
        start++;
    bool found = start < line->end && erg__starts_with(start, keyword);
    return found ? start + strlen(keyword) : NULL;
}

static bool holds_fields(const struct line *line)
{
    return line->end > line->start && !after_keyword(line, "%FORMAT") && !after_keyword(line, "%COMMENT");
}

static int read_whole_file(char **text, struct erg_input *input)
{
    size_t size = 0;
    for (size_t capacity = FIRST_CAPACITY; capacity <= MAX_BYTES; capacity *= 2) {
        char *larger = realloc(*text, capacity + 1);
        if (!larger)
            return ERG_NO_MEMORY();
        *text = larger;
        for (int count = 1; size < capacity; size += (size_t)count) {
            larger[size] = '\0';
            if (!count)
                return strlen(larger) == size ? 0
                                              : ERG_FAIL(ERG_E_FILE, "found a zero byte; give plain text, in UTF-8");
            count = erg__input_read(input, larger + size, (unsigned)(capacity - size));
            if (count < 0)
                return count;
        }
    }
    return ERG_FAIL(ERG_E_LIMIT, "the file is past the limit of %d bytes", MAX_BYTES);
}

static void copy_trimmed(char *to, size_t size, const char *start, const char *end)
{
    while (start < end && erg__is_space(*start))
        start++;
    while (end > start && erg__is_space(end[-1]))
        end--;
    *(char *)mempcpy(to, start, ERG_MIN((size_t)(end - start), size - 1)) = '\0';
}

static int begin_section(struct erg_sections *sections, const char *name, const struct line *line, size_t number)
{
    if (sections->count == MAX_SECTIONS)
        return ERG_FAIL(ERG_E_LIMIT, "line %zu: the file is past the limit of %d sections", number, MAX_SECTIONS);
    struct erg_section section = { .start = line->next, .end = line->next, .line = number };
    copy_trimmed(section.name, sizeof section.name, name, line->end);
    section.name[strcspn(section.name, " \t")] = '\0';
    for (char *c = section.name; *c; c++)
        *c = erg__upper(*c);
    if (erg__section_find(sections, section.name))
        return ERG_FAIL(ERG_E_FILE, "line %zu: there is a second %%FLAG %s; keep one", number, section.name);
    sections->list[sections->count++] = section;
    return 0;
}

/* "(10I8)", "(5E16.8)", "(20a4)" or "(8(F9.5))". Only the width matters. */
static void read_format(struct erg_section *section, const char *format)
{
    format += strspn(format, " \t(0123456789");
    if (!*format || !strchr("aAiIeEfFdDgG", *format) || !erg__is_digit(format[1]))
        return;
    unsigned long width = strtoul(format + 1, NULL, 10);
    section->width = width <= MAX_WIDTH ? width : 0;
    section->is_text = *format == 'a' || *format == 'A';
}

static int find_sections(struct erg_sections *sections)
{
    sections->list = calloc(MAX_SECTIONS, sizeof *sections->list);
    int err = sections->list ? 0 : ERG_NO_MEMORY();
    size_t number = 1;
    for (const char *at = sections->text; *at && !err; number++) {
        struct line line = line_at(at);
        const char *name = after_keyword(&line, "%FLAG"), *format = after_keyword(&line, "%FORMAT");
        at = line.next;
        if (name) {
            err = begin_section(sections, name, &line, number);
        } else if (sections->count) {
            sections->list[sections->count - 1].end = at;
            if (format)
                read_format(&sections->list[sections->count - 1], format);
        }
    }
    if (!err && !sections->count)
        return ERG_FAIL(ERG_E_FILE, "there is no %%FLAG line; give a whole Amber prmtop");
    return err;
}

void erg__sections_load(struct erg_sections *sections, struct erg_input *input)
{
    *sections = (struct erg_sections){ 0 };
    sections->error = read_whole_file(&sections->text, input);
    if (!sections->error)
        sections->error = find_sections(sections);
}

void erg__sections_free(struct erg_sections *sections)
{
    for (size_t i = 0; i < sections->count; i++) {
        free(sections->list[i].values);
        free(sections->list[i].labels);
        free(sections->list[i].lines);
    }
    free(sections->list);
    free(sections->text);
}

struct erg_section *erg__section_find(const struct erg_sections *sections, const char *name)
{
    for (size_t i = 0; i < sections->count; i++)
        if (strcmp(sections->list[i].name, name) == 0)
            return &sections->list[i];
    return NULL;
}

static void blame_line(struct erg_sections *sections, const struct erg_section *section, size_t line, int err)
{
    if (err && !sections->error)
        sections->error = ERG_FAIL(err, "line %zu: %s: %s", line, section->name, erg__message());
}

void erg__section_blame(struct erg_sections *sections, const struct erg_section *section, size_t field, int err)
{
    blame_line(sections, section, field < section->count ? section->lines[field] : section->line, err);
}

/* Doubles the arrays each time that they are full, so their size follows from the fields found and from nothing else.
 */
static int make_room(struct erg_section *section)
{
    size_t count = section->count, capacity = ERG_MAX(2 * count, 1);
    if (section->lines && (count & (count - 1)))
        return 0;
    uint32_t *lines = reallocarray(section->lines, capacity, sizeof *lines);
    if (!lines)
        return ERG_NO_MEMORY();
    section->lines = lines;
    void *fields = section->is_text ? reallocarray(section->labels, capacity, sizeof *section->labels)
                                    : reallocarray(section->values, capacity, sizeof *section->values);
    if (!fields)
        return ERG_NO_MEMORY();
    if (section->is_text)
        section->labels = fields;
    else
        section->values = fields;
    return 0;
}

static int add_field(struct erg_section *section, const char *start, const char *end, size_t line)
{
    int err = make_room(section);
    if (err)
        return err;
    if (section->is_text) {
        copy_trimmed(section->labels[section->count].text, sizeof section->labels->text, start, end);
    } else {
        char field[MAX_WIDTH + 1];
        copy_trimmed(field, sizeof field, start, end);
        const char *rest = erg__parse_number(field, &section->values[section->count]);
        if (!rest || *rest || end - start > MAX_WIDTH || !isfinite(section->values[section->count]))
            return ERG_FAIL(ERG_E_FILE, "\"%s\" is not a finite number; correct it, or write the topology again",
                            field);
    }
    section->lines[section->count++] = (uint32_t)line;
    return 0;
}

/* Numbers end where their columns do. In a line that was edited by hand they may not, and spaces must part them. */
static bool is_in_columns(const struct line *line, size_t width)
{
    if ((size_t)(line->end - line->start) % width)
        return false;
    for (const char *field = line->start; field < line->end; field += width) {
        const char *word = erg__skip_spaces(field);
        if (word >= field + width || erg__skip_word(word) < field + width)
            return false;
    }
    return true;
}

static int add_line(struct erg_section *section, const struct line *line, size_t number)
{
    bool in_columns = section->is_text || is_in_columns(line, section->width);
    if (!in_columns && line->unfinished)
        return ERG_FAIL(ERG_E_FILE,
                        "the file ends in the middle of a line, so it was cut short; copy or write it again");
    int err = 0;
    for (const char *start = line->start, *end = NULL; start < line->end && !err; start = end) {
        end = in_columns ? start + ERG_MIN(section->width, (size_t)(line->end - start))
                         : erg__skip_word(erg__skip_spaces(start));
        err = add_field(section, start, end, number);
    }
    return err;
}

static void parse(struct erg_sections *sections, struct erg_section *section)
{
    size_t number = section->line + 1;
    blame_line(sections, section, section->line, make_room(section));
    for (const char *at = section->start; at < section->end && !sections->error; number++) {
        struct line line = line_at(at);
        at = line.next;
        if (holds_fields(&line))
            blame_line(sections, section, number, add_line(section, &line, number));
    }
}

static int check_count(const struct erg_sections *sections, const struct erg_section *section, size_t count)
{
    if (count == ERG_ANY_COUNT || section->count == count)
        return 0;
    bool cut_short = section->count < count && section == &sections->list[sections->count - 1];
    return ERG_FAIL(ERG_E_FILE,
                    "it has %zu values where the topology's counts call for %zu%s; copy or write the file again",
                    section->count, count, cut_short ? ", and the file ends here, cut short" : "");
}

const struct erg_section *erg__section_fields(struct erg_sections *sections, const char *name, size_t count,
                                              bool as_text)
{
    static const struct erg_section empty = { 0 };
    if (sections->error)
        return NULL;
    struct erg_section *section = erg__section_find(sections, name);
    if (!section && count == 0)
        return &empty;
    if (!section) {
        sections->error = ERG_FAIL(
            ERG_E_FILE, "there is no %%FLAG %s, and the file ends with %s; if it was cut short, copy or write it again",
            name, sections->list[sections->count - 1].name);
        return NULL;
    }
    if (!section->width || section->is_text != as_text)
        blame_line(sections, section, section->line,
                   ERG_FAIL(ERG_E_FILE, "it needs a %%FORMAT line for %s",
                            as_text ? "text, such as (20a4)" : "numbers, such as (10I8) or (5E16.8)"));
    else if (!section->lines)
        parse(sections, section);
    if (!sections->error)
        blame_line(sections, section, section->line, check_count(sections, section, count));
    return sections->error ? NULL : section;
}

void erg__section_line(const struct erg_section *section, char *line, size_t size)
{
    *line = '\0';
    for (const char *at = section->start; at < section->end && !*line;) {
        struct line found = line_at(at);
        at = found.next;
        if (holds_fields(&found))
            copy_trimmed(line, size, found.start, found.end);
    }
}

size_t erg__section_whole(struct erg_sections *sections, const struct erg_section *section, size_t field, size_t low,
                          size_t high)
{
    if (sections->error)
        return 0;
    double value = section->values[field];
    if (value >= (double)low && value <= (double)high && value == floor(value))
        return (size_t)value;
    erg__section_blame(
        sections, section, field,
        ERG_FAIL(ERG_E_FILE, "%.9g is out of range: it must be a whole number from %zu to %zu", value, low, high));
    return 0;
}
