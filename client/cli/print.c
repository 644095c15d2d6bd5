#include "client/cli/print.h"

#include "client/cli/decimal.h"
#include "client/cli/label.h"

#include <stdlib.h>
#include <sys/param.h>

#define TABLE_DECIMALS 4
#define WIDEST_FIXED 1e8

struct answer {
    size_t frame;
    bool is_first;
    int status;
    double total;
    const double *terms, *derivatives, *forces, *virial; /* the last three may be NULL */
    const struct erg_contact *clash;                     /* or NULL */
};

int printer_create(struct printer *printer, const struct source *source)
{
    const erg_model *model = source->model;
    const enum output_format format = source->options->format;
    const size_t terms = erg_model_terms(model);
    const size_t parameters = source->options->derivatives ? erg_model_parameters(model) : 0;
    *printer = (struct printer){ source, terms, parameters, calloc(terms + parameters + 1, sizeof(char *)),
                                 calloc(1, sizeof *printer->clashes) };
    bool whole = printer->labels && printer->clashes;
    for (size_t i = 0; whole && i < terms + parameters; i++) {
        const char *name = i < terms ? erg_model_term_name(model, i) : erg_model_parameter_name(model, i - terms);
        printer->labels[i] = label_for(format, i < terms || format == AS_JSON ? "" : "dU/d", name);
        whole = printer->labels[i];
    }
    return whole ? 0 : fail("out of memory");
}

void printer_free(struct printer *printer)
{
    for (char **label = printer->labels; label && *label; label++)
        free(*label);
    free(printer->labels);
    free(printer->clashes);
}

void print_exact(FILE *out, char before, double value)
{
    char text[1 + DECIMAL_SIZE];
    text[0] = before;
    fwrite_unlocked(text, 1, decimal_exact(text + 1, value) - text, out);
}

void print_whole(FILE *out, char before, size_t number)
{
    char text[1 + DECIMAL_SIZE];
    text[0] = before;
    fwrite_unlocked(text, 1, decimal_whole(text + 1, number) - text, out);
}

static void print_json_rows(FILE *out, const char *key, const double *values, size_t rows, double unit)
{
    fprintf(out, ",\"%s\":%s", key, values ? "" : "null");
    for (size_t row = 0; values && row < rows; row++) {
        char line[4 * DECIMAL_SIZE], *end = line;
        *end++ = row ? ',' : '[';
        for (size_t axis = 0; axis < 3; axis++) {
            *end++ = axis ? ',' : '[';
            end = decimal_exact(end, values[3 * row + axis] / unit);
        }
        end = (char *)memcpy(end, "]]", 2) + (row + 1 < rows ? 1 : 2);
        fwrite_unlocked(line, 1, (size_t)(end - line), out);
    }
}

void print_json_number(FILE *out, char before, double value)
{
    if (isfinite(value))
        print_exact(out, before, value);
    else
        fprintf(out, "%cnull", before);
}

static void print_json_members(FILE *out, char *const *labels, const double *values, size_t count, double unit)
{
    putc_unlocked('{', out);
    for (size_t i = 0; i < count; i++) {
        if (i)
            putc_unlocked(',', out);
        fputs_unlocked(labels[i], out);
        print_json_number(out, ':', values[i] / unit);
    }
    putc_unlocked('}', out);
}

static void print_json(FILE *out, const struct printer *printer, const struct answer *answer)
{
    const struct units *units = printer->source->options->units;
    bool ok = answer->status == ERG_OK;
    fprintf(out, "{\"frame\":%zu,\"status\":\"%s\",\"total\"", answer->frame, erg_status_name(answer->status));
    print_json_number(out, ':', answer->total / units->energy);
    fputs_unlocked(ok ? ",\"terms\":" : ",\"terms\":null", out);
    if (ok)
        print_json_members(out, printer->labels, answer->terms, printer->terms, units->energy);
    if (answer->derivatives)
        fputs_unlocked(ok ? ",\"derivatives\":" : ",\"derivatives\":null", out);
    if (answer->derivatives && ok)
        print_json_members(out, printer->labels + printer->terms, answer->derivatives, printer->parameters,
                           units->energy);
    if (answer->forces)
        print_json_rows(out, "forces", ok ? answer->forces : NULL, printer->source->atoms, units->force);
    if (answer->virial)
        print_json_rows(out, "virial", ok ? answer->virial : NULL, 3, units->energy);
    if (answer->clash)
        print_clash(out, printer->source, answer->frame, answer->clash);
    fputs_unlocked("}\n", out);
}

static void print_csv_heading(FILE *out, const struct printer *printer, const struct answer *answer)
{
    fputs("frame,status,total", out);
    for (char **label = printer->labels; *label; label++)
        fprintf(out, ",%s", *label);
    for (int i = 0; answer->virial && i < 9; i++)
        fprintf(out, ",virial_%c%c", 'x' + i / 3, 'x' + i % 3);
    for (size_t atom = 0; answer->forces && atom < printer->source->atoms; atom++)
        fprintf(out, ",fx_%zu,fy_%zu,fz_%zu", atom, atom, atom);
    putc('\n', out);
}

static void print_csv_cells(FILE *out, const struct answer *answer, const double *values, size_t count, double unit)
{
    for (size_t i = 0; values && i < count; i++) {
        if (answer->status == ERG_OK && isfinite(values[i]))
            print_exact(out, ',', values[i] / unit);
        else
            putc_unlocked(',', out);
    }
}

static void print_csv(FILE *out, const struct printer *printer, const struct answer *answer)
{
    const struct units *units = printer->source->options->units;
    if (answer->is_first)
        print_csv_heading(out, printer, answer);
    fprintf(out, "%zu,%s", answer->frame, erg_status_name(answer->status));
    print_csv_cells(out, answer, &answer->total, 1, units->energy);
    print_csv_cells(out, answer, answer->terms, printer->terms, units->energy);
    print_csv_cells(out, answer, answer->derivatives, printer->parameters, units->energy);
    print_csv_cells(out, answer, answer->virial, 9, units->energy);
    print_csv_cells(out, answer, answer->forces, 3 * printer->source->atoms, units->force);
    if (answer->clash)
        print_clash(out, printer->source, answer->frame, answer->clash);
    putc_unlocked('\n', out);
}

void print_cell(FILE *out, double value)
{
    if (!(fabs(value) < WIDEST_FIXED)) {
        fprintf(out, " %*.6e", CELL_WIDTH, value);
        return;
    }
    char text[1 + CELL_WIDTH + DECIMAL_SIZE], *number = text + 1 + CELL_WIDTH;
    memset(text, ' ', 1 + CELL_WIDTH);
    char *end = decimal_fixed(number, value, TABLE_DECIMALS),
         *start = end - number < CELL_WIDTH ? end - CELL_WIDTH : number;
    fwrite_unlocked(start - 1, 1, end - start + 1, out);
}

static void print_heading(FILE *out, const struct printer *printer, const struct answer *answer)
{
    fprintf(out, "%sEnergies in %s\n%7s %7s %*s", answer->is_first ? "" : "\n",
            printer->source->options->units->energy_name, "frame", "status", CELL_WIDTH, "total");
    for (char **label = printer->labels; *label; label++)
        fprintf(out, " %*s%s", MAX(CELL_WIDTH - label_width(*label), 0), "", *label);
    putc('\n', out);
}

/* Rows of x, y and z. They are numbered if `row_title` says what they are, and are x, y and z themselves if not. */
static void print_vectors(FILE *out, const char *row_title, const double *values, size_t rows, double unit)
{
    fprintf(out, "%15s %*s %*s %*s\n", row_title, CELL_WIDTH, "x", CELL_WIDTH, "y", CELL_WIDTH, "z");
    for (size_t row = 0; row < rows; row++) {
        char text[DECIMAL_SIZE];
        if (*row_title)
            fwrite_unlocked(text, 1, decimal_column(text, row, 15) - text, out);
        else
            fprintf(out, "%15c", (int)('x' + row));
        for (size_t axis = 0; axis < 3; axis++)
            print_cell(out, values[3 * row + axis] / unit);
        putc_unlocked('\n', out);
    }
}

/* A column is as wide as its label, if that is wider than a cell. */
static void print_table_cells(FILE *out, const struct answer *answer, char *const *labels, const double *values,
                              size_t count, double unit)
{
    for (size_t i = 0; i < count; i++) {
        for (int width = labels ? label_width(labels[i]) : 0; width > CELL_WIDTH; width--)
            putc_unlocked(' ', out);
        if (answer->status == ERG_OK)
            print_cell(out, values[i] / unit);
        else
            fprintf(out, " %*s", CELL_WIDTH, "-");
    }
}

static void print_table(FILE *out, const struct printer *printer, const struct answer *answer)
{
    const struct units *units = printer->source->options->units;
    if (answer->is_first || answer->forces || answer->virial)
        print_heading(out, printer, answer);
    fprintf(out, "%7zu %7s", answer->frame, erg_status_name(answer->status));
    print_table_cells(out, answer, NULL, &answer->total, 1, units->energy);
    print_table_cells(out, answer, printer->labels, answer->terms, printer->terms, units->energy);
    print_table_cells(out, answer, printer->labels + printer->terms, answer->derivatives, printer->parameters,
                      units->energy);
    if (answer->clash)
        print_clash(out, printer->source, answer->frame, answer->clash);
    putc_unlocked('\n', out);
    if (answer->virial && answer->status == ERG_OK) {
        fprintf(out, "Virial in %s\n", units->energy_name);
        print_vectors(out, "", answer->virial, 3, units->energy);
    }
    if (answer->forces && answer->status == ERG_OK) {
        fprintf(out, "Forces in %s\n", units->force_name);
        print_vectors(out, "atom", answer->forces, printer->source->atoms, units->force);
    }
}

void print_answers(FILE *out, const void *context, const struct erg_request *request, size_t first)
{
    static void (*const print_as[])(FILE *, const struct printer *, const struct answer *) = {
        [AS_TABLE] = print_table,
        [AS_JSON] = print_json,
        [AS_CSV] = print_csv,
    };
    const struct printer *printer = context;
    const struct source *source = printer->source;
    for (size_t frame = 0; frame < request->frames; frame++) {
        struct answer answer = {
            .frame = source_frame(source, first + frame),
            .is_first = source_is_first(source, first + frame),
            .status = request->statuses[frame],
            .total = request->energies[frame],
            .terms = &request->terms[frame * printer->terms],
            .derivatives = request->derivatives ? &request->derivatives[frame * printer->parameters] : NULL,
            .forces = request->forces ? &request->forces[frame * source->atoms * 3] : NULL,
            .virial = request->virials ? &request->virials[frame * 9] : NULL,
            .clash = request->statuses[frame] == ERG_CLASH ? clashes_find(printer->clashes, first + frame) : NULL,
        };
        print_as[source->options->format](out, printer, &answer);
    }
}
