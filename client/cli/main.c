#include "client/cli/label.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define MESSAGE_SIZE 16384 /* a few paths, and the cause */

int fail(const char *format, ...)
{
    char text[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    hide_controls(text);
    fflush(stdout); /* Where both streams go to one place, results come before the error that ended them. */
    fprintf(stderr, "erg: %s\n", text);
    return EXIT_FAILURE;
}

int fail_with_library_message(void)
{
    return fail("%s", erg_message());
}

int main(int argc, char **argv)
{
    struct options options;
    int status = parse_options(&options, argc, argv);
    if (!status && options.run)
        status = options.run(&options);
    if (!status && (fflush(stdout) != 0 || ferror(stdout)))
        status = fail(CANNOT_WRITE);
    return status;
}
