/* Whether the labels in a coordinate file fit the model's elements. Only a plain contradiction is an error. */
#ifndef ERG_ELEMENT_CHECK_H
#define ERG_ELEMENT_CHECK_H

#include "protocol/base.h"

struct erg_element_check {
    uint8_t *expected; /* [atoms]: atomic numbers, 0 where unknown. NULL checks nothing */
    size_t odd_names;  /* in this frame so far */
    size_t first_odd_atom;
    char first_odd_name[16];
};

/* The atomic number of a symbol in either letter case, or 0. */
uint8_t erg__element_number(const char *label, size_t length);
/* "X" for a number that has none. */
void erg__element_symbol(char symbol[3], size_t element);

/* For a label that should be an element's symbol, though some programs put the atom's name there. */
int erg__elements_check_symbol(struct erg_element_check *check, size_t atom, const char *label, size_t length);
/* For an atom's name, which only hints at its element. */
int erg__elements_check_name(struct erg_element_check *check, size_t atom, const char *name, size_t length);

#endif
