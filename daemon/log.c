#include "daemon/log.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

void erg__log(int priority, const char *format, ...)
{
    (void)priority;
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    for (char *c = line; *c; c++)
        if (iscntrl((unsigned char)*c))
            *c = '?';
    fprintf(stderr, "ergd: %s\n", line);
}
