/* Doubles as decimal text, correctly rounded and several times as fast as printf(). */
#ifndef ERG_CLI_DECIMAL_H
#define ERG_CLI_DECIMAL_H

#include <endian.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define DECIMAL_SIZE 56                               /* bytes that hold any result */
#define ROUND_TRIP_LIMIT UINT64_C(100000000000000000) /* 17 digits tell any two doubles apart */

/* The size of value * 10^decimals, rounded to even. It must fit 64 bits, as must 5^decimals. */
static inline uint64_t decimal_scale(double value, int decimals)
{
    uint64_t bits = 0, power = 1;
    memcpy(&bits, &value, sizeof bits);
    for (uint64_t left = decimals, square = 5; left; left /= 2, square *= square)
        power *= left % 2 ? square : 1;
    int shift = 1075 - (int)(bits >> 52 & 0x7FF) - decimals;
    unsigned __int128 product = (unsigned __int128)((bits << 12 >> 12) | UINT64_C(1) << 52) * power;
    if (shift <= 0 || shift > 127)
        return shift <= 0 ? (uint64_t)product << -shift : 0;
    unsigned __int128 almost_half = ((unsigned __int128)1 << (shift - 1)) - 1;
    return (uint64_t)((product + almost_half + (product >> shift & 1)) >> shift);
}

/* A number below 10^8 as eight digits. Each step splits every field of the word in two, by multiplying. */
static inline void decimal_eight_digits(char text[8], uint64_t number)
{
    uint64_t fours = number / 10000 | number % 10000 << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & UINT64_C(0x7F0000007F);
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = (twos * 103 >> 10) & UINT64_C(0x000F000F000F000F);
    uint64_t digits = htole64((tens | (twos - 10 * tens) << 8) + UINT64_C(0x3030303030303030));
    memcpy(text, &digits, sizeof digits);
}

/* Writes scaled / 10^decimals with `wholes` digits, or one, before the point, and returns its end. Copies of a fixed
 * size are the quickest, so bytes past the end are overwritten too. */
static inline char *decimal_spell(char text[DECIMAL_SIZE], bool negative, uint64_t scaled, int wholes, int decimals)
{
    enum { MOST_WHOLES = 16, DIGITS = 32, EIGHT = 100000000 };
    char digits[2 * DIGITS] = "00000000";
    decimal_eight_digits(digits + 8, scaled / EIGHT / EIGHT);
    decimal_eight_digits(digits + 16, scaled / EIGHT % EIGHT);
    decimal_eight_digits(digits + 24, scaled % EIGHT);
    wholes = wholes > 0 ? wholes : 1;
    *text = '-';
    text += negative;
    memcpy(text, digits + DIGITS - decimals - wholes, MOST_WHOLES);
    text[wholes] = '.';
    memcpy(text + wholes + 1, digits + DIGITS - decimals, DIGITS);
    return text + wholes + 1 + decimals;
}

/* As "%.*f" does, for 1 to 6 decimals and a size below 10^9. Neither function adds a NUL. */
static inline char *decimal_fixed(char text[DECIMAL_SIZE], double value, int decimals)
{
    uint64_t scaled = decimal_scale(value, decimals);
    int digits = 0;
    for (uint64_t power = 1; power <= scaled; power *= 10)
        digits++;
    return decimal_spell(text, signbit(value), scaled, digits - decimals, decimals);
}

static inline bool decimal_is_moderate(double value)
{
    return fabs(value) >= 1e-9 && fabs(value) < 1e14;
}

/* The 17 digits of a moderate value, with the point `shift` places to the right: 0 or 1. */
static inline char *decimal_all_digits(char text[DECIMAL_SIZE], double value, int shift)
{
    int decimals = (int)(17 - 1e-9 - ilogb(value) * (M_LN2 / M_LN10)); /* right, or one too many */
    uint64_t scaled = decimal_scale(value, decimals);
    if (scaled >= ROUND_TRIP_LIMIT)
        scaled = decimal_scale(value, --decimals);
    return decimal_spell(text, signbit(value), scaled, 17 - decimals + shift, decimals - shift);
}

/* Ten times the value, in text from which erg__parse_angstroms() gets the same double. */
static inline char *decimal_angstroms(char text[DECIMAL_SIZE], double nm)
{
    if (decimal_is_moderate(nm))
        return decimal_all_digits(text, nm, 1);
    return text + snprintf(text, DECIMAL_SIZE, nm == 0 ? "%.1Lf" : "%.17Le", 10.0L * nm);
}

/* Text that reads back as the same double. */
static inline char *decimal_exact(char text[DECIMAL_SIZE], double value)
{
    if (value == 0)
        return mempcpy(text, signbit(value) ? "-0" : "0", signbit(value) ? 2 : 1);
    if (!decimal_is_moderate(value))
        return text + snprintf(text, DECIMAL_SIZE, "%.17g", value);
    char *end = decimal_all_digits(text, value, 0);
    while (end[-1] == '0')
        end--;
    return end - (end[-1] == '.');
}

#endif
