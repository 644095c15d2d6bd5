/* Doubles as decimal text, correctly rounded and several times as fast as printf(). */
#ifndef ERG_CLI_DECIMAL_H
#define ERG_CLI_DECIMAL_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define DECIMAL_SIZE 48                               /* bytes that hold any result */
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

/* Writes scaled / 10^decimals with at least one digit before the point, and returns its end. */
static inline char *decimal_spell(char *text, bool negative, uint64_t scaled, int decimals)
{
    char digits[2 * DECIMAL_SIZE], *end = digits + DECIMAL_SIZE, *start = end;
    memset(digits, '0', sizeof digits);
    for (; scaled; scaled /= 100) {
        *--start = (char)('0' + scaled % 100 % 10);
        *--start = (char)('0' + scaled % 100 / 10);
    }
    start += start < end && *start == '0';
    char *point = end - decimals;
    start = start < point ? start : point - 1;
    *text = '-';
    text = mempcpy(text + negative, start, point - start);
    *text = '.';
    return mempcpy(text + 1, point, decimals);
}

/* As "%.*f" does, for 1 to 6 decimals and a size below 10^9. Neither function adds a NUL. */
static inline char *decimal_fixed(char text[DECIMAL_SIZE], double value, int decimals)
{
    return decimal_spell(text, signbit(value), decimal_scale(value, decimals), decimals);
}

/* Text that reads back as the same double. */
static inline char *decimal_exact(char text[DECIMAL_SIZE], double value)
{
    if (!(fabs(value) >= 1e-9 && fabs(value) < 1e14))
        return text + snprintf(text, DECIMAL_SIZE, "%.17g", value);
    int decimals = 16 - (int)floor(ilogb(value) * (M_LN2 / M_LN10)); /* right, or one too many */
    uint64_t scaled = decimal_scale(value, decimals);
    if (scaled >= ROUND_TRIP_LIMIT)
        scaled = decimal_scale(value, --decimals);
    char *end = decimal_spell(text, signbit(value), scaled, decimals);
    while (end[-1] == '0')
        end--;
    return end - (end[-1] == '.');
}

#endif
