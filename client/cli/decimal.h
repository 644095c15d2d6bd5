/* Numbers as decimal text, correctly rounded and many times as fast as printf(). Each function returns the end of its
 * text and adds no NUL. Stores of a fixed size are the quickest, so bytes past the end are overwritten too. */
#ifndef ERG_CLI_DECIMAL_H
#define ERG_CLI_DECIMAL_H

#include <endian.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define DECIMAL_SIZE 48 /* bytes that hold any result */
#define EXACT_DIGITS 17 /* tell any two doubles apart */
#define EIGHT_DIGITS 100000000
#define EIGHT_ZEROS UINT64_C(0x3030303030303030)

#define SEVEN_POWERS(n) n, (n)*5, (n)*25, (n)*125, (n)*625, (n)*3125, (n)*15625
static const uint64_t POWERS_OF_FIVE[] = { SEVEN_POWERS(UINT64_C(1)), SEVEN_POWERS(UINT64_C(78125)),
                                           SEVEN_POWERS(UINT64_C(6103515625)),
                                           SEVEN_POWERS(UINT64_C(476837158203125)) };

static inline uint64_t decimal_power(int exponent)
{
    return POWERS_OF_FIVE[exponent] << exponent;
}

static inline uint64_t decimal_bits(double value)
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline int decimal_exponent_of_two(double value)
{
    return (int)(decimal_bits(value) >> 52 & 0x7FF) - 1023;
}

/* The size of value * 10^decimals, rounded to even. It must fit 64 bits, and there are at most 27 decimals. */
static inline uint64_t decimal_scale(double value, int decimals)
{
    const int shift = 52 - decimal_exponent_of_two(value) - decimals;
    const uint64_t mantissa = (decimal_bits(value) << 12 >> 12) | UINT64_C(1) << 52;
    const unsigned __int128 product = (unsigned __int128)mantissa * POWERS_OF_FIVE[decimals];
    if (shift <= 0 || shift > 127)
        return shift <= 0 ? (uint64_t)product << -shift : 0;
    const uint64_t halves = (uint64_t)(product >> (shift - 1));
    const bool is_tie = __builtin_ctzll(mantissa) == shift - 1; /* The power is odd. */
    return (halves + 1) / 2 & ~(uint64_t)is_tie;
}

/* The eight digits of a number below 10^8, a byte each from the lowest. Each step splits every field in two. */
static inline uint64_t decimal_eight_digits(uint32_t number)
{
    const uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
    const uint64_t hundreds = (fours * 10486 >> 20) & UINT64_C(0x7F0000007F);
    const uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    const uint64_t tens = (twos * 103 >> 10) & UINT64_C(0x000F000F000F000F);
    return tens | (twos - 10 * tens) << 8;
}

static inline void decimal_store(char *text, uint64_t digits)
{
    digits = htole64(digits + EIGHT_ZEROS);
    memcpy(text, &digits, sizeof digits);
}

/* Writes `zeros` of them and then 18 digits, with the point in place of the one after `wholes`. That spare digit is
 * there so that the text never has to be read back and moved. Returns the end of all digits that are not 0. */
static inline char *decimal_spell(char *text, int zeros, uint64_t digits, int wholes)
{
    const uint64_t upper = digits / EIGHT_DIGITS, first = digits / EIGHT_DIGITS / EIGHT_DIGITS;
    const uint64_t middle = decimal_eight_digits(upper - first * EIGHT_DIGITS);
    const uint64_t last = decimal_eight_digits(digits % EIGHT_DIGITS);
    memset(text, '0', 2 * sizeof digits);
    decimal_store(text + zeros, first / 10 | first % 10 << 8);
    decimal_store(text + zeros + 2, middle);
    decimal_store(text + zeros + 10, last);
    text[wholes] = '.';
    const int used = last     ? 18 - __builtin_clzll(last) / 8
                     : middle ? 10 - __builtin_clzll(middle) / 8
                              : 1 + (first % 10 > 0);
    return text + MAX(zeros + used, wholes);
}

static inline char *decimal_sign(char *text, double value)
{
    *text = '-';
    return text + !!signbit(value);
}

/* As "%zu" does. */
static inline char *decimal_whole(char text[DECIMAL_SIZE], size_t number)
{
    if (number >= EIGHT_DIGITS)
        return text + snprintf(text, DECIMAL_SIZE, "%zu", number);
    const uint64_t digits = decimal_eight_digits(number);
    const int zeros = __builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    decimal_store(text, digits >> 8 * zeros);
    return text + 8 - zeros;
}

/* As "%*zu" does, for a width of up to 16. */
static inline char *decimal_column(char text[DECIMAL_SIZE], size_t number, int width)
{
    const int digits = (int)(decimal_whole(text, number) - text);
    memset(text, ' ', 16);
    return decimal_whole(text + MAX(width - digits, 0), number);
}

/* As "%.*f" does, for 1 to 6 decimals and a size below 10^9. */
static inline char *decimal_fixed(char text[DECIMAL_SIZE], double value, int decimals)
{
    const uint64_t scaled = decimal_scale(value, decimals);
    const uint64_t unit = decimal_power(decimals), whole = scaled / unit;
    text = decimal_whole(decimal_sign(text, value), whole);
    *text++ = '.';
    decimal_store(text, decimal_eight_digits((scaled - whole * unit) * decimal_power(8 - decimals)));
    return text + decimals;
}

static inline bool decimal_is_moderate(double value)
{
    return fabs(value) >= 1e-9 && fabs(value) < 1e14;
}

/* How many decimals give a moderate value 17 digits. */
static inline int decimal_places(double value)
{
    static const double FROM_NANO[] = { 1e-9, 1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1e0,  1e1,  1e2,
                                        1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14 };
    const int most = (decimal_exponent_of_two(value) * 1233 >> 12) + 1; /* its exponent of ten, or one more */
    return EXACT_DIGITS - 1 - most + (fabs(value) < FROM_NANO[most + 9]);
}

/* Writes the 17 digits of `scaled` with so many decimals. `whole` is those before the point. */
static inline char *decimal_all_digits(char *text, uint64_t scaled, int decimals, uint64_t whole)
{
    const int wholes = EXACT_DIGITS - decimals;
    return decimal_spell(text, MAX(1 - wholes, 0), scaled + 9 * whole * decimal_power(decimals), MAX(wholes, 1));
}

/* Ten times the value, in text from which erg__parse_angstroms() gets the same double. */
static inline char *decimal_angstroms(char text[DECIMAL_SIZE], double nm)
{
    if (!decimal_is_moderate(nm))
        return text + snprintf(text, DECIMAL_SIZE, nm == 0 ? "%.1Lf" : "%.17Le", 10.0L * nm);
    const int decimals = decimal_places(nm) - 1;
    const uint64_t scaled = decimal_scale(nm, decimals + 1);
    text = decimal_sign(text, nm);
    decimal_all_digits(text, scaled, decimals, scaled / decimal_power(MIN(decimals, EXACT_DIGITS)));
    return text + MAX(EXACT_DIGITS, decimals + 1) + 1;
}

/* Text that reads back as the same double. */
static inline char *decimal_exact(char text[DECIMAL_SIZE], double value)
{
    if (value == 0)
        return mempcpy(text, signbit(value) ? "-0" : "0", signbit(value) ? 2 : 1);
    if (!decimal_is_moderate(value))
        return text + snprintf(text, DECIMAL_SIZE, "%.17g", value);
    const int decimals = decimal_places(value);
    return decimal_all_digits(decimal_sign(text, value), decimal_scale(value, decimals), decimals,
                              (int64_t)fabs(value));
}

#endif
