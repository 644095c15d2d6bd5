/* For bench/readers.py, times one core as it reads a trajectory, and as it passes over one. */
#include "erg.h"
#include "protocol/base.h"

#include <stdio.h>
#include <stdlib.h>

#define USAGE "usage: readers-timer COORDS ATOMS\n"
#define PASSES 3

/* Microseconds a frame, in the quickest pass; negative if it fails. With no `positions`, the frames are skipped. */
static double time_passes(const char *path, size_t atoms, double *positions)
{
    double least = 0, box[9];
    for (int pass = 0; pass < PASSES; pass++) {
        erg_reader *reader;
        if (erg_reader_open(&reader, path, atoms) < 0)
            return -1;
        const int64_t began = erg__now_ns();
        int result, frames = 0;
        while ((result = positions ? erg_reader_next(reader, positions, box) : erg_reader_skip(reader)) > 0)
            frames++;
        const double us = (double)(erg__now_ns() - began) / 1e3 / frames;
        erg_reader_close(reader);
        if (result < 0)
            return -1;
        least = pass && least < us ? least : us;
    }
    return least;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs(USAGE, stderr);
        return 2;
    }
    const size_t atoms = strtoul(argv[2], NULL, 10);
    double *positions = calloc(atoms, sizeof(double[3]));
    const double read = time_passes(argv[1], atoms, positions), skip = time_passes(argv[1], atoms, NULL);
    free(positions);
    if (read < 0 || skip < 0) {
        fprintf(stderr, "readers-timer: %s\n", erg_message());
        return EXIT_FAILURE;
    }
    printf("{\"read_us\":%.2f,\"skip_us\":%.2f}\n", read, skip);
    return 0;
}
