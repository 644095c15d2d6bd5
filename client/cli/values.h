/* The values of options. Each function returns false for text that will not do. */
#ifndef ERG_CLI_VALUES_H
#define ERG_CLI_VALUES_H

#include "client/cli/cli.h"

#define MAX_FRAME 1e12

/* `choices` is as "one|two". Letter case does not count. */
bool is_one_of(const char *text, const char *choices);
bool parse_number(double *value, const char *text, double low, double high);
/* A whole number from 1. */
bool parse_count(size_t *count, const char *text, double high);
/* From 0, in all of its digits or as 1e6. */
bool parse_whole(uint64_t *value, const char *text);
/* Ranges as below, with commas between them, none past the last atom. Sets chosen[atoms] to 1 there, unless it is NULL.
 */
bool parse_atoms(uint8_t *chosen, size_t atoms, const char *text);
/* Whether it is meant for parse_atoms(), and not as a selection. */
bool looks_like_ranges(const char *text);
/* N or START:STOP:STEP, where any part may be left out. Without a STEP, the range keeps its own. */
bool parse_range(struct frame_range *range, const char *text);
/* Three edges, edges and three angles in degrees, or three vectors. */
bool parse_box(double box[9], const char *text);
bool parse_pme(struct erg_read_options *reading, const char *text);

#endif
