#include "client/formats/element_check.h"

#include "client/formats/input.h"

#include <stdio.h>
#include <string.h>

#define ODD_NAMES_ALLOWED 1 /* atoms out of order come at least in twos */

/* Two columns for each atomic number, from 0. */
static const char symbols[] = "  H HeLiBeB C N O F NeNaMgAlSiP S ClArK CaScTiV CrMnFeCoNiCuZnGaGeAsSeBrKrRbSrY ZrNbMo"
                              "TcRuRhPdAgCdInSnSbTeI XeCsBaLaCePrNdPmSmEuGdTbDyHoErTmYbLuHfTaW ReOsIrPtAuHgTlPbBiPo"
                              "AtRnFrRaAcThPaU NpPuAmCmBkCf";
#define ELEMENTS (sizeof symbols / 2)

static const char *expected_symbol(const struct erg_element_check *check, size_t atom)
{
    size_t element = check->expected ? check->expected[atom] : 0;
    return element && element < ELEMENTS ? &symbols[2 * element] : NULL;
}

static bool is_symbol(const char *label, size_t length, const char *symbol)
{
    return length == (symbol[1] == ' ' ? 1 : 2) && erg__upper(label[0]) == symbol[0] &&
           (length == 1 || erg__upper(label[1]) == erg__upper(symbol[1]));
}

static void trim(const char **text, size_t *length)
{
    while (*length > 0 && erg__is_space(**text))
        ++*text, --*length;
    while (*length > 0 && erg__is_space((*text)[*length - 1]))
        --*length;
}

uint8_t erg__element_number(const char *label, size_t length)
{
    trim(&label, &length);
    for (size_t element = 1; element < ELEMENTS && length <= 2; element++)
        if (is_symbol(label, length, &symbols[2 * element]))
            return (uint8_t)element;
    return 0;
}

void erg__element_symbol(char symbol[3], size_t element)
{
    const char *columns = element && element < ELEMENTS ? &symbols[2 * element] : "X ";
    snprintf(symbol, 3, "%.*s", columns[1] == ' ' ? 1 : 2, columns);
}

static int contradiction(const struct erg_element_check *check, size_t atom, const char *label, size_t length)
{
    const char *symbol = &symbols[2 * (size_t)check->expected[atom]];
    return ERG_FAIL(ERG_E_FILE,
                    "atom %zu (counting from 0) is \"%.*s\" in this file, and its element in the system is %.*s; check "
                    "that the files belong together and list the atoms in one order",
                    atom, (int)length, label, symbol[1] == ' ' ? 1 : 2, symbol);
}

/* CA, HG and NE are far more often a carbon, a hydrogen and a nitrogen than what Ca, Hg and Ne are. */
static bool may_be_a_name(const char *label, size_t length, const char *symbol)
{
    return length == 2 && erg__upper(label[0]) == symbol[0] &&
           (label[0] != symbol[0] || label[1] == erg__upper(label[1]));
}

int erg__elements_check_symbol(struct erg_element_check *check, size_t atom, const char *label, size_t length)
{
    const char *symbol = expected_symbol(check, atom);
    trim(&label, &length);
    if (!symbol || is_symbol(label, length, symbol) || may_be_a_name(label, length, symbol))
        return 0;
    return erg__element_number(label, length) ? contradiction(check, atom, label, length)
                                              : erg__elements_check_name(check, atom, label, length);
}

static bool is_organic(char letter)
{
    return letter == 'H' || letter == 'C' || letter == 'N' || letter == 'O';
}

/* It starts as a name for one of H, C, N and O does, and lacks the letter of the one that it should be. */
static bool is_odd_name(const char *name, size_t length, const char *symbol)
{
    if (symbol[1] != ' ' || !is_organic(symbol[0]))
        return false;
    size_t first = length;
    for (size_t i = 0; i < length; i++) {
        if (erg__upper(name[i]) == symbol[0])
            return false;
        if (first == length && !erg__is_digit(name[i]))
            first = i;
    }
    return first < length && is_organic(erg__upper(name[first]));
}

int erg__elements_check_name(struct erg_element_check *check, size_t atom, const char *name, size_t length)
{
    const char *symbol = expected_symbol(check, atom);
    trim(&name, &length);
    if (!symbol || !is_odd_name(name, length, symbol))
        return 0;
    if (check->odd_names++ == 0) {
        check->first_odd_atom = atom;
        snprintf(check->first_odd_name, sizeof check->first_odd_name, "%.*s", (int)length, name);
    }
    if (check->odd_names <= ODD_NAMES_ALLOWED)
        return 0;
    return contradiction(check, check->first_odd_atom, check->first_odd_name, strlen(check->first_odd_name));
}
