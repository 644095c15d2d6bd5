#include "daemon/log.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* The variable alone proves nothing: a service's children inherit it, wherever their output goes. */
static bool is_journal(const struct stat *sink)
{
    const char *named = getenv("JOURNAL_STREAM");
    char ours[48];
    snprintf(ours, sizeof ours, "%ju:%ju", (uintmax_t)sink->st_dev, (uintmax_t)sink->st_ino);
    return named && strcmp(named, ours) == 0;
}

static void write_stamped(const char *line)
{
    struct timespec now;
    char date[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(date, sizeof date, "%FT%T", gmtime_r(&now.tv_sec, &(struct tm){ 0 }));
    fprintf(stderr, "%s.%03ldZ ergd: %s\n", date, now.tv_nsec / 1000000, line);
}

void erg__log(int priority, const char *format, ...)
{
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    for (char *c = line; *c; c++)
        if (iscntrl((unsigned char)*c))
            *c = '?';
    struct stat sink = { 0 };
    (void)fstat(STDERR_FILENO, &sink);
    if (is_journal(&sink))
        fprintf(stderr, "<%d>%s\n", priority, line);
    else if (S_ISREG(sink.st_mode))
        write_stamped(line);
    else
        fprintf(stderr, "ergd: %s\n", line);
}
