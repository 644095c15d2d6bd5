#include "client/cli/cli.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

int fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fflush(stdout); /* Where both streams go to one place, results come before the error that ended them. */
    fputs("erg: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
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
