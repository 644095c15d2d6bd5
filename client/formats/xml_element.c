#include "client/formats/xml_element.h"

#include "client/formats/input.h"

#include <math.h>
#include <string.h>

const char *erg__xml_find(const struct erg_xml_element *element, const char *name)
{
    for (const char **pair = element->attributes; *pair; pair += 2)
        if (strcmp(pair[0], name) == 0)
            return pair[1];
    return NULL;
}

int erg__xml_text(const char **text, const struct erg_xml_element *element, const char *name)
{
    *text = erg__xml_find(element, name);
    return *text ? 0 : ERG_FAIL(ERG_E_FILE, "<%s> lacks the attribute %s", element->name, name);
}

int erg__xml_number(double *value, const struct erg_xml_element *element, const char *name)
{
    const char *text = NULL;
    int err = erg__xml_text(&text, element, name);
    if (err)
        return err;
    const char *end = erg__parse_number(erg__skip_spaces(text), value);
    if (!end || *erg__skip_spaces(end) || !isfinite(*value))
        return ERG_FAIL(ERG_E_FILE, "<%s> has %s=\"%.40s\", which is not a finite number", element->name, name, text);
    return 0;
}

int erg__xml_numbers(double *values, const struct erg_xml_element *element, const char *const *names, int count)
{
    int err = 0;
    for (int i = 0; i < count && !err; i++)
        err = erg__xml_number(&values[i], element, names[i]);
    return err;
}

int erg__xml_integer(int32_t *value, const struct erg_xml_element *element, const char *name)
{
    double number = 0;
    int err = erg__xml_number(&number, element, name);
    if (err)
        return err;
    if (number != floor(number) || fabs(number) > INT32_MAX)
        return ERG_FAIL(ERG_E_FILE, "<%s> has %s=\"%.40s\", which is not a whole number or is out of range",
                        element->name, name, erg__xml_find(element, name));
    *value = (int32_t)number;
    return 0;
}

int erg__xml_integers(int32_t *values, const struct erg_xml_element *element, const char *const *names, int count)
{
    int err = 0;
    for (int i = 0; i < count && !err; i++)
        err = erg__xml_integer(&values[i], element, names[i]);
    return err;
}

int erg__xml_flag(bool *flag, const struct erg_xml_element *element, const char *name, bool required)
{
    if (!required && !erg__xml_find(element, name))
        return 0;
    int32_t value = 0;
    int err = erg__xml_integer(&value, element, name);
    *flag = value != 0;
    return err;
}
