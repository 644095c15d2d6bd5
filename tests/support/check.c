/* Assertions that cmocka lacks. */
#include "tests/support/support.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void fail_at(const char *file, int line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fflush(stdout);
    fprintf(stderr, "%s:%d: ", file, line);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    _fail(file, line);
    abort();
}

void near_at(const char *file, int line, const char *what, double got, double want, double tolerance)
{
    if (!(fabs(got - want) <= tolerance))
        fail_at(file, line, "%s is %.17g, not %.17g: off by %.3g with %.3g allowed", what, got, want, got - want,
                tolerance);
}

void same_bits_at(const char *file, int line, const char *what, const double *got, const double *want, size_t doubles)
{
    for (size_t i = 0; i < doubles; i++)
        if (memcmp(&got[i], &want[i], sizeof(double)) != 0)
            fail_at(file, line, "element %zu of %s is %.17g, not %.17g", i, what, got[i], want[i]);
}

void contains_at(const char *file, int line, const char *text, const char *words)
{
    if (!text || !strcasestr(text, words))
        fail_at(file, line, "\"%s\" is missing from: %s", words, text ? text : "NULL");
}

void error_at(const char *file, int line, int result, int code, const char *words)
{
    if (result != code)
        fail_at(file, line, "the call returned %d, not %d; the last message is: %s", result, code, erg__message());
    contains_at(file, line, erg__message(), words);
}
