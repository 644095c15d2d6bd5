#include "client/cli/label.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MESSAGE_SIZE 16384 /* a few paths, and the cause */
#define OUTPUT_BYTES 65536 /* what a pipe holds */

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
    static char buffer[OUTPUT_BYTES];
    setvbuf(stdout, buffer, isatty(STDOUT_FILENO) ? _IOLBF : _IOFBF, sizeof buffer);
    struct options options;
    int status = parse_options(&options, argc, argv);
    if (!status && options.run)
        status = options.run(&options);
    if (!status && (fflush(stdout) != 0 || ferror(stdout)))
        status = fail(CANNOT_WRITE);
    return status;
}
