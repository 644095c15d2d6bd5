#include "client/cli/progress.h"

#include "client/cli/cli.h"

#include <stdio.h>
#include <unistd.h>

#define REDRAW_NS 100000000
#define LEAST_SHARE 1e-6 /* from which the time left can be guessed */
#define BAR "########################"
#define ERASE_REST "\033[K"

struct progress progress_begin(const char *things)
{
    int64_t now = now_ns();
    return (struct progress){
        .things = things,
        .enabled = isatty(STDERR_FILENO),
        .shares_screen = isatty(STDOUT_FILENO),
        .began_ns = now,
        .due_ns = now + REDRAW_NS,
    };
}

void progress_erase(struct progress *progress)
{
    if (progress->visible)
        fputs("\r" ERASE_REST, stderr);
    progress->visible = false;
}

void progress_make_way(struct progress *progress)
{
    if (progress->shares_screen && progress->visible) {
        progress_erase(progress);
        progress->due_ns = 0;
    }
}

void progress_show(struct progress *progress, size_t done, double share)
{
    int64_t now = now_ns();
    if (!progress->enabled || now < progress->due_ns)
        return;
    double seconds = (double)(now - progress->began_ns) / 1e9;
    int width = (int)sizeof BAR - 1;
    if (share > LEAST_SHARE)
        fprintf(stderr, "\r[%-*.*s] %3.0f%%  %zu %s, %.0f a second, %.0f s left" ERASE_REST, width,
                (int)(share * width), BAR, 100 * share, done, progress->things, (double)done / seconds,
                seconds / share - seconds);
    else
        fprintf(stderr, "\r%zu %s, %.0f a second" ERASE_REST, done, progress->things, (double)done / seconds);
    progress->visible = true;
    progress->due_ns = now + REDRAW_NS;
}
