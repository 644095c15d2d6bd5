/* Residues and chains from the columns of PDB and GRO, whose numbers overflow in as many ways as there are writers. */
#include "client/formats/atom_name.h"

#include <stdlib.h>
#include <string.h>

void erg__name_set(char name[ERG_NAME_SIZE], const char *text, size_t width)
{
    const char *end = text + strnlen(text, width);
    while (text < end && erg__is_space(*text))
        text++;
    while (text < end && erg__is_space(end[-1]))
        end--;
    memset(name, 0, ERG_NAME_SIZE);
    for (size_t i = 0; i < ERG_NAME_SIZE - 1 && text + i < end; i++)
        name[i] = text[i] >= ' ' && text[i] <= '~' ? text[i] : '?';
}

static bool read_whole(long *value, const char *text, int base)
{
    char *end = NULL;
    *value = strtol(text, &end, base);
    return *text && !*end;
}

static long power(long base, int exponent)
{
    long result = 1;
    while (exponent-- > 0)
        result *= base;
    return result;
}

/* Hybrid-36 and OpenMM's hexadecimal both go from 9999 to A000. */
static long from_hybrid(long value, int base, int digits)
{
    return value - 10 * power(base, digits - 1) + power(10, digits);
}

/* Whether some program writes this number so, once it has outgrown its columns. */
static bool is_overflow_of(long number, const char *text, int digits)
{
    long value = 0;
    if (number < power(10, digits))
        return false;
    if (read_whole(&value, text, 10) && value == number % power(10, digits))
        return true;
    return read_whole(&value, text, 16) &&
           (value == number || (from_hybrid(value, 16, digits) - number) % power(16, digits) == 0);
}

static int32_t read_number(const char *text, int digits, long next)
{
    long value = 0;
    if (is_overflow_of(next, text, digits))
        return (int32_t)next;
    if (read_whole(&value, text, 10))
        return (int32_t)value;
    if (*text >= 'A' && *text <= 'Z' && strlen(text) == (size_t)digits && read_whole(&value, text, 36))
        return (int32_t)from_hybrid(value, 36, digits);
    return (int32_t)next;
}

static bool continues_residue(const struct erg_atom_name *names, size_t atom)
{
    const struct erg_atom_name *name = &names[atom], *first = &names[name[-1].first_atom];
    bool has_no_number = *name->written_number == '*' || *name->written_number == '?' || !*name->written_number;
    if (has_no_number && strcmp(name->atom, first->atom) == 0)
        return false;
    return strcmp(name->written_number, first->written_number) == 0 && name->insertion == first->insertion &&
           strcmp(name->residue, first->residue) == 0 && strcmp(name->segment, first->segment) == 0;
}

void erg__name_place(struct erg_atom_name *names, size_t atom, int digits, bool starts_chain)
{
    static const struct erg_atom_name nothing = { .residue_index = -1, .chain_index = -1 };
    const struct erg_atom_name *before = atom ? &names[atom - 1] : &nothing;
    struct erg_atom_name *name = &names[atom];
    starts_chain |= atom == 0 || strcmp(name->chain, before->chain) != 0;
    bool continues = !starts_chain && continues_residue(names, atom);
    name->chain_index = before->chain_index + starts_chain;
    name->residue_index = before->residue_index + !continues;
    name->first_atom = continues ? before->first_atom : (int32_t)atom;
    name->number = continues ? before->number : read_number(name->written_number, digits, before->number + 1L);
}
