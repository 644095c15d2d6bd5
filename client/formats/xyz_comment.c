#include "client/formats/xyz_comment.h"

#include "client/formats/input.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SPACES " \t\r"
#define LIST_SEPARATORS SPACES ",[]{}"
#define MAX_PROPERTY_COLUMNS 100000

/* `word` is in upper case. */
static bool is_word(const char *text, const char *word)
{
    return erg__starts_with(text, word) && !text[strlen(word)];
}

static char *find_closing_quote(char *text, char quote)
{
    while (*text && *text != quote)
        text += text[0] == '\\' && text[1] ? 2 : 1;
    return text;
}

static char *find_closing_bracket(char *text)
{
    for (int depth = 1; *text; text++) {
        depth += (*text == '[' || *text == '{') - (*text == ']' || *text == '}');
        if (depth == 0)
            break;
    }
    return text;
}

/* Ends the token at `end`, moves the cursor past it, and returns it. */
static char *cut_token(char **cursor, char *token, char *end)
{
    *cursor = *end ? end + 1 : end;
    *end = '\0';
    return token;
}

static char *take_value(char **cursor)
{
    char *start = *cursor + strspn(*cursor, SPACES);
    if (*start == '"' || *start == '\'')
        return cut_token(cursor, start + 1, find_closing_quote(start + 1, *start));
    if (*start == '[' || *start == '{')
        return cut_token(cursor, start + 1, find_closing_bracket(start + 1));
    return cut_token(cursor, start, start + strcspn(start, SPACES));
}

/* Returns the word before the next equals sign, or NULL if there is no such sign. Other words are free text. */
static char *take_key(char **cursor)
{
    char *sign = strchr(*cursor, '=');
    if (!sign)
        return NULL;
    char *end = sign;
    while (end > *cursor && strchr(SPACES "\"", end[-1]))
        end--;
    char *start = end;
    while (start > *cursor && !strchr(SPACES "\",;", start[-1]))
        start--;
    *end = '\0';
    *cursor = sign + 1;
    return start;
}

static char *take_item(char **list)
{
    return strtok_r(*list, LIST_SEPARATORS, list);
}

static int parse_lattice(double lattice[9], char *list)
{
    int count = 0;
    for (const char *item = take_item(&list); item; item = take_item(&list), count++) {
        double value = 0;
        const char *end = erg__parse_angstroms(item, &value);
        if (!end || *end || !isfinite(value))
            return ERG_FAIL(ERG_E_FILE, "Lattice holds \"%.40s\", which is not a finite number", item);
        if (count < 9)
            lattice[count] = value;
    }
    if (count == 9)
        return 0;
    return ERG_FAIL(ERG_E_FILE, "Lattice has %d numbers; write all nine, as Lattice=\"ax ay az bx by bz cx cy cz\"",
                    count);
}

static int parse_pbc(bool *periodic, char *list)
{
    int count = 0;
    for (const char *item = take_item(&list); item; item = take_item(&list), count++) {
        if (is_word(item, "F") || is_word(item, "FALSE") || strcmp(item, "0") == 0)
            *periodic = false;
        else if (!is_word(item, "T") && !is_word(item, "TRUE") && strcmp(item, "1") != 0)
            return ERG_FAIL(ERG_E_FILE, "pbc holds \"%.40s\"; write T or F for each direction", item);
    }
    if (count == 1 || count == 3)
        return 0;
    return ERG_FAIL(ERG_E_FILE, "pbc has %d values; write three, as pbc=\"T T T\"", count);
}

/* The list is name:type:columns, for each property in turn. */
static int parse_properties(struct erg_xyz_comment *comment, char *list)
{
    bool found = false;
    comment->columns = 0;
    comment->has_species = false;
    while (list) {
        const char *name = strsep(&list, ":"), *type = strsep(&list, ":"), *width = strsep(&list, ":");
        char *end = NULL;
        long columns = width ? strtol(width, &end, 10) : 0;
        if (columns < 1 || columns > MAX_PROPERTY_COLUMNS || *end)
            return ERG_FAIL(ERG_E_FILE, "Properties is malformed at \"%.40s\"; write it as species:S:1:pos:R:3", name);
        if (!found && (is_word(name, "POS") || is_word(name, "POSITIONS")) && is_word(type, "R") && columns == 3) {
            comment->position_column = comment->columns;
            found = true;
        }
        if (is_word(name, "SPECIES")) {
            comment->species_column = comment->columns;
            comment->has_species = true;
        }
        comment->columns += (size_t)columns;
    }
    return found ? 0 : ERG_FAIL(ERG_E_FILE, "Properties has no pos:R:3 to say which columns are the positions");
}

int erg__xyz_parse_comment(struct erg_xyz_comment *comment, char *line)
{
    *comment = (struct erg_xyz_comment){ .position_column = 1, .has_species = true };
    bool periodic = true;
    int err = 0;
    for (const char *key = take_key(&line); key && !err; key = take_key(&line)) {
        char *value = take_value(&line);
        if (is_word(key, "LATTICE"))
            err = parse_lattice(comment->lattice, value);
        else if (is_word(key, "PROPERTIES"))
            err = parse_properties(comment, value);
        else if (is_word(key, "PBC"))
            err = parse_pbc(&periodic, value);
    }
    if (!periodic)
        memset(comment->lattice, 0, sizeof comment->lattice);
    return err;
}
