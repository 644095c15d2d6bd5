/* A progress bar on standard error, if that is a terminal and the run is long enough to need one. */
#ifndef ERG_CLI_PROGRESS_H
#define ERG_CLI_PROGRESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct progress {
    const char *things;
    bool enabled, shares_screen, visible;
    int64_t began_ns, due_ns;
};

/* `things` is what is counted: "frames". */
struct progress progress_begin(const char *things);
/* Call it before writing results, which may go to the same screen. */
void progress_make_way(struct progress *progress);
/* `share` is from 0 to 1, or negative if it is unknown. */
void progress_show(struct progress *progress, size_t done, double share);
void progress_erase(struct progress *progress);

#endif
