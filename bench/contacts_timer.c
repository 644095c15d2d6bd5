/* Times erg_contacts_in_place() for bench/contacts.py, on a first frame with fresh noise in every call. */
#include "erg.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define USAGE "usage: contacts-timer SOCKET SYSTEM COORDS SECONDS NM[:read|:energies|:count]...\n"
#define FRAMES 8
#define NOISE_NM 0.002
#define WARM_CALLS 3
#define MOST_CALLS 100000

struct tally {
    bool reads;
    size_t pairs;
    double distances;
};

static int check(int result)
{
    if (result >= 0)
        return result;
    fprintf(stderr, "contacts-timer: %s\n", erg_message());
    exit(EXIT_FAILURE);
}

static double now_us(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

static int take(void *context, const struct erg_contact_part *part)
{
    struct tally *tally = context;
    double distances = 0;
    for (size_t k = 0; tally->reads && k < part->count; k++)
        distances += part->pairs[k].distance;
    tally->distances += distances;
    tally->pairs += part->count;
    return 0;
}

static int rising(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static void time_job(erg_handle *handle, const double *frames, size_t atoms, const double *box, double seconds,
                     const char *job)
{
    static double times[MOST_CALLS];
    struct erg_contact_search search = { .box = box, .within = strtod(job, NULL) };
    struct tally tally = { .reads = strstr(job, ":read") };
    int calls = -WARM_CALLS;
    for (double spent = 0; calls < MOST_CALLS && (calls < 1 || spent < seconds * 1e6); calls++) {
        search.positions = frames + 3 * atoms * (size_t)((calls + WARM_CALLS) % FRAMES);
        tally.pairs = 0;
        const double began = now_us();
        if (strstr(job, ":count"))
            check(erg_contacts(handle, &search, 0, NULL, NULL, &tally.pairs));
        else
            check(erg_contacts_in_place(handle, &search, strstr(job, ":energies") != NULL, take, &tally));
        if (calls >= 0)
            spent += times[calls] = now_us() - began;
    }
    qsort(times, (size_t)calls, sizeof *times, rising);
    printf("{\"pairs\":%zu,\"p50_us\":%.1f,\"p99_us\":%.1f}\n", tally.pairs, times[calls / 2], times[calls * 99 / 100]);
}

int main(int argc, char **argv)
{
    if (argc < 6) {
        fputs(USAGE, stderr);
        return 2;
    }
    erg_model *model;
    erg_reader *reader;
    erg_client *client;
    erg_handle *handle;
    check(erg_model_read(&model, argv[2]));
    const size_t atoms = erg_model_atoms(model);
    double box[9] = { 0 }, *frames = calloc(FRAMES * atoms, sizeof(double[3]));
    check(erg_reader_open_for(&reader, argv[3], model, 0));
    if (!frames || !check(erg_reader_next(reader, frames, box))) {
        fputs("contacts-timer: no frame could be read\n", stderr);
        free(frames);
        return EXIT_FAILURE;
    }
    erg_reader_close(reader);
    unsigned short seed[3] = { 1, 2, 3 };
    for (size_t k = 3 * atoms; k < 3 * atoms * FRAMES; k++)
        frames[k] = frames[k % (3 * atoms)] + NOISE_NM * (2 * erand48(seed) - 1);
    check(erg_connect(&client, argv[1], NULL));
    check(erg_open(&handle, client, model, ERG_MIXED));
    erg_disconnect(client);
    erg_model_free(model);
    for (int job = 5; job < argc; job++)
        time_job(handle, frames, atoms, box[0] != 0 ? box : NULL, strtod(argv[4], NULL), argv[job]);
    erg_close(handle);
    free(frames);
    return 0;
}
