/* The attributes of one XML element. A failure names the element and the attribute. */
#ifndef ERG_XML_ELEMENT_H
#define ERG_XML_ELEMENT_H

#include "protocol/base.h"

struct erg_xml_element {
    const char *name;
    const char **attributes; /* name, value, name, value, ..., NULL */
};

/* NULL if the attribute is absent. */
const char *erg__xml_find(const struct erg_xml_element *element, const char *name);
int erg__xml_text(const char **text, const struct erg_xml_element *element, const char *name);
int erg__xml_number(double *value, const struct erg_xml_element *element, const char *name);
int erg__xml_numbers(double *values, const struct erg_xml_element *element, const char *const *names, int count);
int erg__xml_integer(int32_t *value, const struct erg_xml_element *element, const char *name);
int erg__xml_integers(int32_t *values, const struct erg_xml_element *element, const char *const *names, int count);
/* Leaves `flag` at its default where the attribute is absent and not `required`. */
int erg__xml_flag(bool *flag, const struct erg_xml_element *element, const char *name, bool required);

#endif
