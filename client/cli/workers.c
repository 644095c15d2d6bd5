/* erg status --workers. Workers that do the same for the same handle, but for the numbers, share a line. */
#include "client/cli/report.h"
#include "client/cli/spell.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define MAX_WORKERS 256
#define DIGITS "0123456789"

/* In rising order. A row is NULL for a worker that is idle. */
struct crew {
    int count, workers[MAX_WORKERS];
    const cJSON *rows[MAX_WORKERS];
};

static bool same_handle(const cJSON *a, const cJSON *b)
{
    return !a == !b && strcmp(text_in(a, "handle"), text_in(b, "handle")) == 0;
}

static bool same_doing(const cJSON *first, const cJSON *second)
{
    const char *a = text_in(first, "doing"), *b = text_in(second, "doing");
    while (*a && (*a == *b || (isdigit((unsigned char)*a) && isdigit((unsigned char)*b)))) {
        a += MAX(strspn(a, DIGITS), 1);
        b += MAX(strspn(b, DIGITS), 1);
    }
    return *a == *b;
}

/* Takes out the first worker and all that are like it. */
static struct crew take_alike(struct crew *crew, bool (*alike)(const cJSON *a, const cJSON *b))
{
    struct crew taken = { 0 }, left = { 0 };
    for (int i = 0; i < crew->count; i++) {
        struct crew *to = alike(crew->rows[0], crew->rows[i]) ? &taken : &left;
        to->workers[to->count] = crew->workers[i];
        to->rows[to->count++] = crew->rows[i];
    }
    *crew = left;
    return taken;
}

static void print_range(unsigned long long low, unsigned long long high)
{
    printf("%llu", low);
    if (high != low)
        printf("-%llu", high);
}

static void print_members(const struct crew *crew)
{
    printf("  worker%s ", crew->count == 1 ? "" : "s");
    for (int first = 0, last = 0; first < crew->count; first = ++last) {
        while (last + 1 < crew->count && crew->workers[last + 1] == crew->workers[last] + 1)
            last++;
        fputs(first ? "," : "", stdout);
        print_range(crew->workers[first], crew->workers[last]);
    }
}

/* Each number in the text becomes the range of the crew's numbers in that place. */
static void print_doing(const struct crew *crew)
{
    char *places[MAX_WORKERS] = { "" };
    for (int i = 0; i < crew->count; i++)
        places[i] = (char *)text_in(crew->rows[i], "doing");
    fputs(*places[0] ? ": " : "", stdout);
    while (*places[0]) {
        size_t words = strcspn(places[0], DIGITS);
        for (size_t k = 0; k < words; k++)
            putchar(iscntrl((unsigned char)places[0][k]) ? '?' : places[0][k]);
        if (!places[0][words])
            break;
        unsigned long long low = ULLONG_MAX, high = 0;
        for (int i = 0; i < crew->count; i++) {
            unsigned long long number = strtoull(places[i] + words, &places[i], 10);
            low = MIN(low, number);
            high = MAX(high, number);
        }
        print_range(low, high);
    }
    putchar('\n');
}

static void print_owner(const cJSON *row)
{
    if (!member_of(row, "handle"))
        puts(row ? "\nother users" : "\nidle");
    else
        printf("\n%s, pid %s, handle %s, model %s of %s atoms\n", spell_user(number_of(row, "uid")).text,
               spell_whole(number_of(row, "pid")).text, spell_text(text_in(row, "handle")).text,
               spell_text(text_in(row, "model")).text, spell_whole(number_of(row, "atoms")).text);
}

void print_workers(const cJSON *report)
{
    struct crew all = { 0 };
    for (; all.count < number_of(report, "workers") && all.count < MAX_WORKERS; all.count++)
        all.workers[all.count] = all.count;
    const cJSON *busy = member_of(report, "busy_workers"), *row = NULL;
    cJSON_ArrayForEach (row, busy)
        if (number_of(row, "worker") >= 0 && number_of(row, "worker") < all.count)
            all.rows[(int)number_of(row, "worker")] = row;
    printf("%d of %d workers busy%s\n", cJSON_GetArraySize(busy), all.count,
           cJSON_IsTrue(member_of(report, "parked")) ? "; the daemon is parked" : "");
    while (all.count) {
        struct crew of_handle = take_alike(&all, same_handle);
        print_owner(of_handle.rows[0]);
        while (of_handle.count) {
            struct crew alike = take_alike(&of_handle, same_doing);
            print_members(&alike);
            print_doing(&alike);
        }
    }
}
