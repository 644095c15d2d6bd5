/* erg matrix. */
#include "client/cli/pipeline.h"
#include "client/cli/potentials.h"
#include "client/cli/print.h"

struct matrix {
    struct source source;
    struct potentials potentials;
};

static void print_heading(FILE *out, const struct options *options, size_t states)
{
    if (options->format == AS_CSV)
        fputs("frame", out);
    else
        fprintf(out, "Energies in %s\n%7s", options->units->energy_name, "frame");
    for (size_t state = 0; state < states; state++) {
        char name[32];
        snprintf(name, sizeof name, "state_%zu", state);
        if (options->format == AS_CSV)
            fprintf(out, ",%s", name);
        else
            fprintf(out, " %*s", CELL_WIDTH, name);
    }
    putc('\n', out);
}

static void print_total(FILE *out, enum output_format format, size_t state, int status, double total)
{
    if (format == AS_JSON)
        print_json_number(out, state ? ',' : '[', total);
    else if (format == AS_CSV && status == ERG_OK)
        print_exact(out, ',', total);
    else if (format == AS_CSV)
        putc_unlocked(',', out);
    else if (status == ERG_OK)
        print_cell(out, total);
    else
        fprintf(out, " %*s", CELL_WIDTH, erg_status_name(status));
}

static void print_rows(FILE *out, const void *context, const struct erg_request *request, size_t first)
{
    const struct source *source = &((const struct matrix *)context)->source;
    const struct options *options = source->options;
    const enum output_format format = options->format;
    if (source_is_first(source, first) && request->frames && format != AS_JSON)
        print_heading(out, options, request->states);
    for (size_t frame = 0, cell = 0; frame < request->frames; frame++) {
        const size_t number = source_frame(source, first + frame);
        if (format == AS_JSON)
            fprintf(out, "{\"frame\":%zu,\"totals\":", number);
        else
            fprintf(out, "%*zu", format == AS_TABLE ? 7 : 0, number);
        for (size_t state = 0; state < request->states; state++, cell++)
            print_total(out, format, state, request->statuses[cell], request->energies[cell] / options->units->energy);
        fputs_unlocked(format == AS_JSON ? "]}\n" : "\n", out);
    }
}

static int keep_rows(void *context, const struct erg_request *request)
{
    return potentials_add(&((struct matrix *)context)->potentials, request);
}

/* The file takes the place of the table. JSON and CSV, which were asked for, are still printed. */
static int write_potentials(struct matrix *matrix)
{
    struct potentials *potentials = &matrix->potentials;
    const struct options *options = matrix->source.options;
    const bool prints = options->format != AS_TABLE;
    const struct consumer consumer = { matrix, .print = prints ? print_rows : NULL, .keep = keep_rows };
    int status = potentials_open(potentials, &matrix->source);
    if (status)
        return status;
    if (run_pipeline(&matrix->source, &consumer) || potentials_finish(potentials))
        return fail("nothing was written to %s", options->out);
    if (potentials->invalid_frames)
        fail("warning: %zu of %zu frames are invalid, and their potentials are NaN", potentials->invalid_frames,
             potentials->frames);
    if (!prints)
        printf("%s: reduced potentials at %g K, of shape (states, frames) = (%zu, %zu)\n", options->out,
               options->sweep.temperature, matrix->source.states.count, potentials->frames);
    return 0;
}

int run_matrix(const struct options *options)
{
    struct matrix matrix = { 0 };
    int status = source_open(&matrix.source, options);
    if (!status)
        status = options->out ? write_potentials(&matrix)
                              : run_pipeline(&matrix.source, &(struct consumer){ &matrix, .print = print_rows });
    whole_file_close(&matrix.potentials.file);
    source_close(&matrix.source);
    return status;
}
