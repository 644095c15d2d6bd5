/* The JSON holds no text of the user's, so nothing needs escaping. %.17g round-trips, which cJSON's numbers do not. */
#include "client/cli/print.h"

#include <math.h>
#include <stdio.h>

#define WIDTH 13
#define WIDEST_FIXED 1e8

struct answer {
    int status;
    double total;
    const double *terms, *forces; /* `forces` may be NULL */
};

static void print_json_values(const struct printer *printer, const struct answer *answer)
{
    const struct units *units = printer->options->units;
    printf(",\"total\":%.17g,\"terms\":{", answer->total / units->energy);
    for (size_t term = 0; term < printer->terms; term++)
        printf("%s\"%s\":%.17g", term ? "," : "", printer->term_names[term], answer->terms[term] / units->energy);
    putchar('}');
    if (!answer->forces)
        return;
    fputs(",\"forces\":[", stdout);
    for (size_t atom = 0; atom < printer->atoms; atom++) {
        const double *force = &answer->forces[3 * atom];
        printf("%s[%.17g,%.17g,%.17g]", atom ? "," : "", force[0] / units->force, force[1] / units->force,
               force[2] / units->force);
    }
    putchar(']');
}

static void print_json(const struct printer *printer, const struct answer *answer)
{
    printf("{\"frame\":%zu,\"status\":\"%s\"", printer->frames_printed, erg_status_name(answer->status));
    if (answer->status == ERG_OK)
        print_json_values(printer, answer);
    else
        printf(",\"total\":null,\"terms\":null%s", answer->forces ? ",\"forces\":null" : "");
    puts("}");
}

static void print_cell(double value)
{
    printf(fabs(value) < WIDEST_FIXED ? " %*.4f" : " %*.6e", WIDTH, value);
}

static void print_heading(const struct printer *printer)
{
    printf("%sEnergies in %s\n%7s %7s %*s", printer->frames_printed ? "\n" : "", printer->options->units->energy_name,
           "frame", "status", WIDTH, "total");
    for (size_t term = 0; term < printer->terms; term++)
        printf(" %*s", WIDTH, printer->term_names[term]);
    putchar('\n');
}

static void print_force_table(const struct printer *printer, const double *forces)
{
    const struct units *units = printer->options->units;
    printf("Forces in %s\n%15s %*s %*s %*s\n", units->force_name, "atom", WIDTH, "x", WIDTH, "y", WIDTH, "z");
    for (size_t atom = 0; atom < printer->atoms; atom++) {
        printf("%15zu", atom);
        for (size_t axis = 0; axis < 3; axis++)
            print_cell(forces[3 * atom + axis] / units->force);
        putchar('\n');
    }
}

static void print_table(const struct printer *printer, const struct answer *answer)
{
    if (printer->frames_printed == 0 || answer->forces)
        print_heading(printer);
    printf("%7zu %7s", printer->frames_printed, erg_status_name(answer->status));
    for (size_t column = 0; column <= printer->terms; column++) {
        if (answer->status == ERG_OK)
            print_cell((column ? answer->terms[column - 1] : answer->total) / printer->options->units->energy);
        else
            printf(" %*s", WIDTH, "-");
    }
    putchar('\n');
    if (answer->forces && answer->status == ERG_OK)
        print_force_table(printer, answer->forces);
}

void print_answers(struct printer *printer, const struct erg_request *request, size_t frames)
{
    for (size_t frame = 0; frame < frames; frame++, printer->frames_printed++) {
        struct answer answer = {
            .status = request->statuses[frame],
            .total = request->energies[frame],
            .terms = &request->terms[frame * printer->terms],
            .forces = request->forces ? &request->forces[frame * printer->atoms * 3] : NULL,
        };
        (printer->options->json ? print_json : print_table)(printer, &answer);
    }
}
