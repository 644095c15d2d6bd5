/* Bonds, angles, torsions, exceptions and excluded pairs, as units of 32 rows.
 *
 * All the rows of one table on the same four atoms become one Fourier series in their torsion angle, which needs no
 * trigonometry: a constant, then the weights of cos(n phi) and sin(n phi) for each n. */
#include "kernels/plan/draft.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_COLUMNS (1 + 2 * ERG_MAX_PERIODICITY)

struct kind {
    enum erg_table table;
    enum erg_unit_kind unit;
    enum erg_term term;
    uint32_t columns, work;
    /* Adds a model's row to a unit's, and returns how many harmonics it needs; -1 if it has no energy. NULL for
     * rows whose values come from their atoms or from the frame. */
    int (*add)(double *columns, const double *values);
};

static int add_harmonic(double *columns, const double *values)
{
    columns[0] = values[0];
    columns[1] = values[1];
    return values[1] != 0 ? 0 : -1;
}

static int add_improper(double *columns, const double *values)
{
    columns[0] = cos(values[0]);
    columns[1] = sin(values[0]);
    columns[2] = values[1];
    return values[1] != 0 ? 0 : -1;
}

static int add_exception(double *columns, const double *values)
{
    erg__exception_words(values, columns);
    return values[0] != 0 || values[2] != 0 ? 0 : -1;
}

static int add_torsion(double *columns, const double *values)
{
    size_t n = (size_t)values[0];
    double phase = values[1], k = values[2];
    columns[0] += k;
    columns[n ? 2 * n - 1 : 0] += k * cos(phase);
    if (n)
        columns[2 * n] += k * sin(phase);
    return k != 0 ? (int)n : -1;
}

static int add_rb_torsion(double *columns, const double *values)
{
    /* cos^p(phi - pi), as weights of cos(n phi). */
    static const double POWERS[6][6] = {
        { 1 },
        { 0, -1 },
        { 1. / 2, 0, 1. / 2 },
        { 0, -3. / 4, 0, -1. / 4 },
        { 3. / 8, 0, 1. / 2, 0, 1. / 8 },
        { 0, -5. / 8, 0, -5. / 16, 0, -1. / 16 },
    };
    int harmonics = -1;
    for (size_t power = 0; power < 6; power++) {
        for (size_t n = 0; n <= power; n++)
            columns[n ? 2 * n - 1 : 0] += values[power] * POWERS[power][n];
        if (values[power] != 0)
            harmonics = (int)power;
    }
    return harmonics;
}

static const struct kind KINDS[] = {
    { ERG_BONDS, ERG_UNIT_BONDS, ERG_TERM_BOND, 2, 100, add_harmonic },
    { ERG_ANGLES, ERG_UNIT_ANGLES, ERG_TERM_ANGLE, 2, 200, add_harmonic },
    { ERG_TORSIONS, ERG_UNIT_TORSIONS, ERG_TERM_TORSION, 1, 250, add_torsion },
    { ERG_RB_TORSIONS, ERG_UNIT_TORSIONS, ERG_TERM_RB_TORSION, 1, 250, add_rb_torsion },
    { ERG_EXCEPTIONS, ERG_UNIT_EXCEPTIONS, ERG_TERM_LJ14, 3, 130, add_exception },
    { ERG_UREY_BRADLEYS, ERG_UNIT_BONDS, ERG_TERM_UREY_BRADLEY, 2, 100, add_harmonic },
    { ERG_IMPROPERS, ERG_UNIT_IMPROPERS, ERG_TERM_IMPROPER, 3, 250, add_improper },
    { ERG_EXCEPTIONS, ERG_UNIT_EXCLUDED, ERG_TERM_LJ, 2, 170, NULL },
    { ERG_EXCEPTIONS, ERG_UNIT_VARIED_EXCEPTIONS, ERG_TERM_LJ14, 1, 150, NULL },
    { ERG_EXCEPTIONS, ERG_UNIT_VARIED_EXCLUDED, ERG_TERM_LJ, 0, 190, NULL },
};

/* A model's row that has energy. */
struct row {
    int32_t whole, sites[4]; /* Rows sort by these, so equal ones meet. */
    int32_t index, harmonics;
};

static int by_sites(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    if (a->whole != b->whole)
        return a->whole - b->whole;
    for (int k = 0; k < 4; k++)
        if (a->sites[k] != b->sites[k])
            return a->sites[k] - b->sites[k];
    return a->index - b->index;
}

static bool is_excluded(enum erg_unit_kind unit)
{
    return unit == ERG_UNIT_EXCLUDED || unit == ERG_UNIT_VARIED_EXCLUDED;
}

static bool row_varies(const struct erg_draft *draft, const struct kind *kind, size_t index)
{
    if (kind->table != ERG_EXCEPTIONS || !draft->atom_places)
        return false;
    const int32_t *atoms = draft->model->tables[ERG_EXCEPTIONS].atoms + 2 * index;
    return is_excluded(kind->unit) ? draft->atom_places[atoms[0]] >= 0 || draft->atom_places[atoms[1]] >= 0
                                   : draft->exception_places[index] >= 0;
}

static int add_row(double *columns, const struct erg_draft *draft, const struct kind *kind, size_t index)
{
    const struct erg_rows *table = &draft->model->tables[kind->table];
    const bool varied = kind->unit == ERG_UNIT_VARIED_EXCEPTIONS || kind->unit == ERG_UNIT_VARIED_EXCLUDED;
    if (row_varies(draft, kind, index) != varied)
        return -1;
    if (varied) {
        columns[0] = draft->exception_places[index];
        return 0;
    }
    if (kind->add)
        return kind->add(columns, table->values + index * (size_t)erg__tables[kind->table].values);
    const double *atoms = draft->model->tables[ERG_NONBONDED].values;
    const double *a = atoms + 3 * (size_t)table->atoms[2 * index], *b = atoms + 3 * (size_t)table->atoms[2 * index + 1];
    columns[0] = ERG_COULOMB * a[0] * b[0];
    columns[1] = draft->plan.features & ERG_HAS_DISPERSION_MESH ? erg__root_c6(a) * erg__root_c6(b) : 0;
    return columns[0] != 0 || columns[1] != 0 ? 0 : -1;
}

static size_t list_rows(const struct erg_draft *draft, const struct kind *kind, struct row *rows)
{
    const struct erg_rows *table = &draft->model->tables[kind->table];
    size_t width = (size_t)erg__tables[kind->table].atoms, count = 0;
    double ignored[MAX_COLUMNS] = { 0 };
    for (size_t index = 0; index < table->count; index++) {
        struct row row = { .index = (int32_t)index, .harmonics = add_row(ignored, draft, kind, index) };
        row.whole = erg__row_is_long(&draft->topology, kind->table, index);
        const int32_t *atoms = table->atoms + index * width;
        bool backwards = atoms[0] > atoms[width - 1]; /* Every term reads the same from either end. */
        for (size_t k = 0; k < width; k++) {
            int32_t atom = atoms[backwards ? width - 1 - k : k];
            row.sites[k] = row.whole ? draft->topology.copy_site[atom] : atom;
        }
        if (row.harmonics >= 0 && erg__draft_takes(draft, atoms, width))
            rows[count++] = row;
    }
    qsort(rows, count, sizeof *rows, by_sites);
    return count;
}

/* Up to ERG_BLOCK rows of a unit, before they are laid out by column. */
struct block {
    const struct row *first[ERG_BLOCK];
    double columns[ERG_BLOCK][MAX_COLUMNS];
    size_t count;
    int harmonics;
};

/* Fills a block from the start of `rows`, and returns how many it took. */
static size_t fill_block(struct block *block, const struct erg_draft *draft, const struct kind *kind,
                         const struct row *rows, size_t count)
{
    size_t taken = 0;
    for (; taken < count && rows[taken].whole == rows[0].whole; taken++) {
        const struct row *row = &rows[taken];
        bool joins = taken && kind->unit == ERG_UNIT_TORSIONS && !memcmp(row->sites, row[-1].sites, sizeof row->sites);
        if (!joins && block->count == ERG_BLOCK)
            break;
        if (!joins)
            block->first[block->count++] = row;
        add_row(block->columns[block->count - 1], draft, kind, (size_t)row->index);
        block->harmonics = ERG_MAX(block->harmonics, ERG_ROUND_UP(row->harmonics, ERG_HARMONIC_GROUP));
    }
    return taken;
}

static void draft_block(struct erg_draft *draft, const struct kind *kind, const struct block *block)
{
    size_t width = (size_t)erg__tables[kind->table].atoms, columns = kind->columns + 2 * (size_t)block->harmonics;
    struct erg_row_unit unit = {
        .kind = kind->unit,
        .term = kind->term,
        .count = (uint8_t)block->count,
        .harmonics = (uint8_t)block->harmonics,
        .whole = (uint16_t)block->first[0]->whole,
        .sites = (uint32_t)draft->sites.count,
        .values = (uint32_t)draft->values.count,
    };
    int32_t *sites = erg__draft_append(draft, &draft->sites, width * ERG_BLOCK, sizeof *sites);
    double *values = erg__draft_append(draft, &draft->values, columns * ERG_BLOCK, sizeof *values);
    /* Padding repeats the last row's sites with no energy, so its geometry is as sound as that row's. */
    for (size_t row = 0; sites && values && row < ERG_BLOCK; row++) {
        for (size_t k = 0; k < width; k++)
            sites[k * ERG_BLOCK + row] = block->first[ERG_MIN(row, block->count - 1)]->sites[k];
        for (size_t k = 0; k < columns; k++)
            values[k * ERG_BLOCK + row] = block->columns[row][k];
    }
    erg__draft_unit(draft, (union erg_unit){ .rows = unit }, kind->work);
}

void erg__draft_bonded(struct erg_draft *draft)
{
    for (const struct kind *kind = KINDS; kind < KINDS + ERG_COUNT(KINDS); kind++) {
        if (is_excluded(kind->unit) && !(draft->plan.features & ERG_HAS_EWALD))
            continue;
        struct row *rows = calloc(draft->model->tables[kind->table].count + 1, sizeof *rows);
        draft->out_of_memory |= !rows;
        size_t count = rows ? list_rows(draft, kind, rows) : 0;
        for (size_t done = 0; done < count;) {
            struct block block = { 0 };
            done += fill_block(&block, draft, kind, rows + done, count - done);
            draft_block(draft, kind, &block);
        }
        free(rows);
    }
}
