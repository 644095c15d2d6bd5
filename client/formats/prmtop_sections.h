/* The text of an Amber prmtop: %FLAG sections of fixed-width fields, each parsed when it is first asked for.
 *
 * The first failure sticks in `error`. After it every call does nothing, and gives NULL or 0. */
#ifndef ERG_PRMTOP_SECTIONS_H
#define ERG_PRMTOP_SECTIONS_H

#include "client/formats/system.h"

#define ERG_ANY_COUNT SIZE_MAX

struct erg_label {
    char text[8];
};

struct erg_section {
    char name[64];           /* in upper case */
    const char *start, *end; /* the lines after its %FLAG */
    size_t line;             /* of its %FLAG */
    size_t width;            /* of a field; 0 if its %FORMAT is missing or states none */
    bool is_text;
    size_t count;
    double *values;           /* [count], once read as numbers */
    struct erg_label *labels; /* [count], once read as text */
    uint32_t *lines;          /* [count] */
};

struct erg_sections {
    char *text;
    struct erg_section *list;
    size_t count;
    int error;
};

/* Free them whether or not this fails. */
void erg__sections_load(struct erg_sections *sections, struct erg_input *input);
void erg__sections_free(struct erg_sections *sections);

/* NULL if there is none, which is no failure. */
struct erg_section *erg__section_find(const struct erg_sections *sections, const char *name);
/* A section that must hold `count` fields, as its `values` or its `labels` by its format. It may be absent if that is
 * 0. */
const struct erg_section *erg__section_fields(struct erg_sections *sections, const char *name, size_t count,
                                              bool as_text);

static inline const struct erg_section *erg__section_numbers(struct erg_sections *sections, const char *name,
                                                             size_t count)
{
    return erg__section_fields(sections, name, count, false);
}

/* Copies a section's first line that is not blank, or nothing. */
void erg__section_line(const struct erg_section *section, char *line, size_t size);

/* A field that must be a whole number in this range. */
size_t erg__section_whole(struct erg_sections *sections, const struct erg_section *section, size_t field, size_t low,
                          size_t high);
/* Unless `err` is 0, makes it stick, with the line and the name of the section before this thread's message. */
void erg__section_blame(struct erg_sections *sections, const struct erg_section *section, size_t field, int err);

#endif
