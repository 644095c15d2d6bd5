/* erg contacts. Pairs are printed from the lane as they come, so memory does not grow with a list. */
#include "client/cli/decimal.h"
#include "client/cli/label.h"
#include "client/cli/print.h"
#include "client/cli/progress.h"
#include "client/cli/selection.h"

#include <stdlib.h>
#include <sys/param.h>

#define INDEX_WIDTH 7

struct contacts {
    const struct options *options;
    struct source source;
    struct cursor cursor;
    erg_handle *handle;
    double *positions, box[9];
    uint8_t *sides[2];
    char **labels; /* by atom, for a table or CSV */
    int label_width;
    char *line; /* room for any row */
    bool with_energies;
    size_t chosen, count; /* the frame, and its pairs so far */
    struct progress progress;
};

static int choose_side(struct contacts *work, int side, const char *option)
{
    const char *text = work->options->between[side];
    if (!text)
        return 0;
    struct selection selection;
    int status = select_atoms(&selection, &work->source, option, text);
    if (!status && !(work->sides[side] = calloc(work->source.atoms, 1)))
        status = fail("out of memory");
    for (size_t k = 0; !status && work->sides[side] && k < selection.count; k++)
        work->sides[side][selection.atoms[k]] = 1;
    free(selection.atoms);
    return status;
}

static int spell_labels(struct contacts *work)
{
    if (!(work->labels = calloc(work->source.atoms + 1, sizeof *work->labels)))
        return fail("out of memory");
    work->label_width = (int)strlen("atom i");
    size_t longest = 0;
    for (size_t atom = 0; work->options->format != AS_JSON && atom < work->source.atoms; atom++) {
        if (!(work->labels[atom] = label_for(work->options->format, "", spell_atom(&work->source, atom).text)))
            return fail("out of memory");
        work->label_width = MAX(work->label_width, label_width(work->labels[atom]));
        longest = MAX(longest, strlen(work->labels[atom]));
    }
    work->line = malloc(5 * DECIMAL_SIZE + 2 * (longest + 2 + (size_t)work->label_width));
    return work->line ? 0 : fail("out of memory");
}

static size_t frame_number(const struct contacts *work)
{
    return source_frame(&work->source, work->chosen);
}

static const char *gap_before(const struct contacts *work)
{
    return source_is_first(&work->source, work->chosen) ? "" : "\n";
}

/* Two indices with a comma between. A line is put together first, since each call of stdio costs more than a number. */
static char *spell_pair(char *text, struct erg_contact pair)
{
    text = decimal_whole(text, (size_t)pair.i);
    *text++ = ',';
    return decimal_whole(text, (size_t)pair.j);
}

static void begin_frame(const struct contacts *work, size_t total)
{
    const enum output_format format = work->options->format;
    if (format == AS_JSON)
        printf("{\"frame\":%zu,\"pairs\":[", frame_number(work));
    if (format != AS_TABLE)
        return;
    printf("%sFrame %zu: %zu pair%s\n", gap_before(work), frame_number(work), total, total == 1 ? "" : "s");
    if (!total)
        return;
    printf("%7s %7s  %-*s  %-*s %*s", "i", "j", work->label_width, "atom i", work->label_width, "atom j", CELL_WIDTH,
           "nm");
    if (work->with_energies)
        printf(" %*s", CELL_WIDTH, work->options->units->energy_name);
    putchar('\n');
}

/* The distance and any energy, each after a comma, and then the character that ends them. */
static void finish_line(const struct contacts *work, char *end, double distance, double energy)
{
    const bool json = work->options->format == AS_JSON;
    *end++ = ',';
    end = decimal_exact(end, distance);
    if (work->with_energies) {
        *end++ = ',';
        end = isfinite(energy) ? decimal_exact(end, energy) : stpcpy(end, json ? "null" : "");
    }
    *end++ = json ? ']' : '\n';
    fwrite_unlocked(work->line, 1, (size_t)(end - work->line), stdout);
}

static void print_json(const struct contacts *work, struct erg_contact pair, double energy)
{
    char *end = work->line;
    *end = ',';
    end += work->count > 0;
    *end++ = '[';
    finish_line(work, spell_pair(end, pair), pair.distance, energy);
}

static void print_csv(const struct contacts *work, struct erg_contact pair, double energy)
{
    char *end = decimal_whole(work->line, frame_number(work));
    *end++ = ',';
    end = spell_pair(end, pair);
    *end++ = ',';
    end = stpcpy(end, work->labels[pair.i]);
    *end++ = ',';
    finish_line(work, stpcpy(end, work->labels[pair.j]), pair.distance, energy);
}

static char *spell_label(char *text, const struct contacts *work, int32_t atom)
{
    const size_t spaces = (size_t)(work->label_width - label_width(work->labels[atom]));
    return (char *)memset(stpcpy(stpcpy(text, "  "), work->labels[atom]), ' ', spaces) + spaces;
}

static void print_row(const struct contacts *work, struct erg_contact pair, double energy)
{
    char *end = decimal_column(work->line, (size_t)pair.i, INDEX_WIDTH);
    *end++ = ' ';
    end = decimal_column(end, (size_t)pair.j, INDEX_WIDTH);
    end = spell_label(spell_label(end, work, pair.i), work, pair.j);
    fwrite_unlocked(work->line, 1, (size_t)(end - work->line), stdout);
    print_cell(stdout, pair.distance);
    if (work->with_energies && isfinite(energy))
        print_cell(stdout, energy);
    else if (work->with_energies)
        printf(" %*s", CELL_WIDTH, "clash");
    putchar_unlocked('\n');
}

static int print_part(void *context, const struct erg_contact_part *part)
{
    static void (*const print_as[])(const struct contacts *, struct erg_contact, double) = {
        [AS_TABLE] = print_row,
        [AS_JSON] = print_json,
        [AS_CSV] = print_csv,
    };
    struct contacts *work = context;
    if (!part->before)
        begin_frame(work, part->total);
    for (size_t k = 0; k < part->count; k++, work->count++)
        print_as[work->options->format](work, part->pairs[k],
                                        part->energies ? part->energies[k] / work->options->units->energy : 0);
    return ferror(stdout);
}

static void print_invalid(const struct contacts *work)
{
    if (work->options->format == AS_JSON)
        printf("{\"frame\":%zu,\"status\":\"invalid\",\"pairs\":null}\n", frame_number(work));
    else if (work->options->format == AS_TABLE)
        printf("%sFrame %zu: invalid\n", gap_before(work), frame_number(work));
    else
        fail("warning: frame %zu is invalid, and has no rows", frame_number(work));
}

static int print_frame(struct contacts *work)
{
    const struct options *options = work->options;
    const struct erg_contact_search search = {
        .positions = work->positions,
        .box = work->source.frames_have_boxes ? work->box : NULL,
        .within = options->within,
        .by_energy = options->by_energy,
        .above = options->above * options->units->energy,
        .first = work->sides[0],
        .second = work->sides[1],
    };
    progress_make_way(&work->progress);
    work->count = 0;
    const int status = erg_contacts_in_place(work->handle, &search, work->with_energies, print_part, work);
    if (status == ERG_INVALID)
        print_invalid(work);
    if (status == ERG_OK && !work->count)
        begin_frame(work, 0);
    if (status == ERG_OK && options->format == AS_JSON)
        fputs("]}\n", stdout);
    if (fflush(stdout) != 0 || ferror(stdout))
        return fail(CANNOT_WRITE);
    if (status >= 0)
        return 0;
    char failure[FAILURE_SIZE];
    source_blame(&work->source, failure, work->chosen, 0);
    progress_erase(&work->progress);
    return fail("%s", failure);
}

/* The first frame is read first, so that files which do not belong together start no daemon. */
static int print_frames(struct contacts *work)
{
    int status = 0;
    for (; !status && cursor_read(&work->cursor, work->chosen, 1, work->positions, work->box); work->chosen++) {
        if (!work->chosen && (status = source_open_handle(&work->source, &work->handle)))
            return status;
        if (source_is_first(&work->source, work->chosen) && work->options->format == AS_CSV)
            printf("frame,i,j,atom_i,atom_j,distance%s\n", work->with_energies ? ",energy" : "");
        if (!(status = print_frame(work)))
            progress_show(&work->progress, work->chosen + 1, cursor_progress(&work->cursor));
    }
    progress_erase(&work->progress);
    return !status && *work->cursor.failure ? fail("%s", work->cursor.failure) : status;
}

int run_contacts(const struct options *options)
{
    struct contacts work = { .options = options, .with_energies = options->energies || options->by_energy };
    int status = source_open(&work.source, options);
    if (!status && !(status = choose_side(&work, 0, "--between")) && !(status = choose_side(&work, 1, "--and")) &&
        !(status = spell_labels(&work))) {
        work.cursor.source = &work.source;
        work.progress = progress_begin("frames");
        work.positions = calloc(work.source.atoms, sizeof(double[3]));
        status = work.positions ? print_frames(&work) : fail("out of memory");
    }
    erg_close(work.handle);
    cursor_close(&work.cursor);
    source_close(&work.source);
    for (char **label = work.labels; label && *label; label++)
        free(*label);
    free(work.labels);
    free(work.line);
    free(work.sides[0]);
    free(work.sides[1]);
    free(work.positions);
    return status;
}
