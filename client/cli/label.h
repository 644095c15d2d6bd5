/* Users' text, such as the name of a force, made to stay text in each kind of output. */
#ifndef ERG_CLI_LABEL_H
#define ERG_CLI_LABEL_H

#include "client/cli/cli.h"

/* The two joined, as a JSON string, a cell of CSV or a table's heading. Returns text to free(), or NULL. */
char *label_for(enum output_format format, const char *prefix, const char *name);
/* The characters of UTF-8 text. */
int label_width(const char *text);
/* Turns the bytes of control characters into '?', so that no text can steer a terminal. */
void hide_controls(char *text);

#endif
