#include "tests/support/footprint.h"

#include "tests/support/by_hand.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REST_LIMIT_NS (30000 * ERG_NS_PER_MS)

const char *const held_names[HELD_COUNT] = {
    "resident kB",  "anonymous kB", "shared kB", "descriptors", "mappings", "threads",
    "device bytes", "pinned bytes", "clients",   "handles",     "models",   "lanes",
};

/* Counts the lines of a file in /proc that hold `words`, and gives the number that follows them in the last. */
static long long scan(pid_t pid, const char *name, const char *words, long long *number)
{
    FILE *file = fopen(text_of("/proc/%d/%s", pid, name), "re");
    require(file);
    long long count = 0;
    for (char line[4096], *found; fgets(line, sizeof line, file); count += !!found)
        if ((found = strstr(line, words)) && number)
            *number = strtoll(found + strlen(words), NULL, 10);
    fclose(file);
    return count;
}

/* By mapping, since not every kernel has these sums in `status`. */
static void read_mappings(long long *held, pid_t pid)
{
    FILE *file = fopen(text_of("/proc/%d/smaps", pid), "re");
    require(file);
    bool shared = false;
    for (char line[PATH_MAX + 256], *rest; fgets(line, sizeof line, file) && (rest = strchr(line, ' '));)
        if (rest[-1] != ':') { /* START-END rwxs */
            shared = rest[4] == 's';
            held[HELD_MAPPINGS]++;
        } else if (strstr(line, "Anonymous:") == line) {
            held[HELD_ANONYMOUS_KB] += strtoll(rest, NULL, 10);
        } else if (shared && strstr(line, "Rss:") == line) {
            held[HELD_SHARED_KB] += strtoll(rest, NULL, 10);
        }
    fclose(file);
}

static long long count_descriptors(pid_t pid)
{
    glob_t found;
    require(glob(text_of("/proc/%d/fd/*", pid), GLOB_NOSORT, NULL, &found) == 0);
    long long count = (long long)found.gl_pathc;
    globfree(&found);
    return count;
}

static void read_status(long long *held, int control)
{
    const cJSON *status = hand_status(control);
    const cJSON *memory = cJSON_GetObjectItemCaseSensitive(status, "memory");
    held[HELD_DEVICE_BYTES] = (long long)json_number(memory, "device_bytes");
    held[HELD_PINNED_BYTES] = (long long)json_number(memory, "pinned_bytes");
    held[HELD_CLIENTS] = (long long)json_number(status, "clients") - 1;
    held[HELD_HANDLES] = (long long)json_number(status, "handles");
    held[HELD_MODELS] = (long long)json_number(status, "models");
}

struct footprint footprint_of(const struct daemon *daemon, int control)
{
    struct footprint footprint = { 0 };
    long long *held = footprint.held;
    if (!daemon_is_running(daemon))
        fail_test("ergd has ended. It wrote:\n%s", read_text(daemon->log));
    /* Lanes are first, so that the status is no older than the count which says that they have gone. */
    held[HELD_LANES] = scan(daemon->pid, "maps", "/memfd:ergd-lane", NULL);
    read_status(held, control);
    held[HELD_DESCRIPTORS] = count_descriptors(daemon->pid);
    read_mappings(held, daemon->pid);
    require(scan(daemon->pid, "status", "VmRSS:", &held[HELD_RESIDENT_KB]) == 1);
    require(scan(daemon->pid, "status", "Threads:", &held[HELD_THREADS]) == 1);
    return footprint;
}

struct footprint footprint_unused(void)
{
    struct footprint most = { 0 };
    for (enum held held = 0; held <= HELD_THREADS; held++)
        most.held[held] = LLONG_MAX;
    return most;
}

struct footprint footprint_await(const struct daemon *daemon, int control, struct footprint most)
{
    for (int64_t deadline = erg__now_ns() + REST_LIMIT_NS;; sleep_ms(2)) {
        struct footprint now = footprint_of(daemon, control);
        enum held over = 0;
        while (over < HELD_COUNT && now.held[over] <= most.held[over])
            over++;
        if (over == HELD_COUNT)
            return now;
        if (erg__now_ns() > deadline)
            fail_test("ergd still holds %lld %s, not %lld", now.held[over], held_names[over], most.held[over]);
    }
}
