/* All pairs of atoms, as the tiles on and above the diagonal. */
#include "kernels/plan/draft.h"

#include "protocol/ligand.h"

#include <stdlib.h>

#define MAX_RUN 32    /* tiles in one unit */
#define TILE_WORK 120 /* to load and to sum up, whatever the turns */

static int by_value(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

void erg__draft_tile_exclusions(struct erg_draft *draft)
{
    const struct erg_rows *exceptions = &draft->model->tables[ERG_EXCEPTIONS];
    uint64_t *pairs = calloc(exceptions->count + 1, sizeof *pairs); /* each a tile's key, a row and a column */
    if (!pairs) {
        draft->out_of_memory = true;
        return;
    }
    for (size_t k = 0; k < exceptions->count; k++) {
        const int32_t *atoms = exceptions->atoms + 2 * k;
        uint32_t i = (uint32_t)ERG_MIN(atoms[0], atoms[1]), j = (uint32_t)ERG_MAX(atoms[0], atoms[1]);
        pairs[k] = (uint64_t)ERG_TILE_KEY(i / ERG_BLOCK, j / ERG_BLOCK) << 16 | i % ERG_BLOCK << 8 | j % ERG_BLOCK;
    }
    pairs[exceptions->count] = (uint64_t)UINT32_MAX << 16;
    qsort(pairs, exceptions->count, sizeof *pairs, by_value);
    struct erg_tile_exclusions *tile = NULL;
    for (size_t k = 0; k <= exceptions->count; k++) {
        uint32_t key = (uint32_t)(pairs[k] >> 16), row = pairs[k] >> 8 & 0xff, column = pairs[k] & 0xff;
        if (!tile || tile->key != key)
            tile = erg__draft_append(draft, &draft->exclusions, 1, sizeof *tile);
        if (!tile)
            break;
        tile->key = key;
        tile->rows[row] |= 1U << column;
        if (key >> 16 == (key & 0xffff)) /* Turns meet half of a diagonal tile's pairs from below. */
            tile->rows[column] |= 1U << row;
    }
    free(pairs);
}

struct cut {
    uint32_t turns, run;
};

static struct cut choose_cut(uint32_t blocks, uint32_t warps, bool gb)
{
    uint32_t tiles = blocks * (blocks + 1) / 2;
    if (!warps)
        return (struct cut){ ERG_BLOCK, ERG_MIN(blocks / 4 + 1, MAX_RUN) };
    /* The shortest slices pay only while one worker's warps can take them all, or where a turn is slow. */
    uint32_t turns = ERG_BLOCK, least = tiles <= 3 || gb ? ERG_TURN_GROUP : 2 * ERG_TURN_GROUP;
    while (turns > least && tiles * (ERG_BLOCK / turns) < warps * 3 / 16)
        turns /= 2;
    return (struct cut){ turns, ERG_MIN(tiles / (16 * warps) + 1, MAX_RUN) };
}

uint32_t erg__work_of_a_pair(enum erg_unit_kind kind, uint32_t features)
{
    if (kind != ERG_UNIT_PAIRS)
        return features & ERG_HAS_NECKS ? 100 : 50;
    return 30 + (features & ERG_HAS_CUTOFF ? 5 : 0) + (features & ERG_HAS_SWITCH ? 10 : 0) +
           (features & ERG_HAS_EWALD ? 12 : 0) + (features & ERG_HAS_DISPERSION_MESH ? 60 : 0) +
           (features & ERG_HAS_LJ_TABLE ? 20 : 0) + (features & ERG_HAS_GB ? 15 : 0);
}

static void draft_run(struct erg_draft *draft, struct erg_tile_unit unit, uint32_t turns)
{
    uint32_t needed = unit.column_block == unit.row_block ? ERG_BLOCK / 2 : ERG_BLOCK;
    unit.turns = (uint8_t)ERG_MIN(turns, needed);
    const struct erg_tile_exclusions *next = (struct erg_tile_exclusions *)draft->exclusions.items + unit.exclusions;
    bool has_exclusions = unit.tiles == 1 && next->key == ERG_TILE_KEY(unit.row_block, unit.column_block);
    /* A tile with exclusions has close pairs, whose screening takes longer. */
    uint32_t turn_work = erg__work_of_a_pair(unit.kind, draft->plan.features)
                         << (has_exclusions && unit.kind != ERG_UNIT_PAIRS);
    uint32_t work = unit.tiles * (TILE_WORK + unit.turns * turn_work);
    for (unit.first_turn = 1; unit.first_turn <= needed; unit.first_turn += unit.turns)
        erg__draft_unit(draft, (union erg_unit){ .tiles = unit }, work);
}

static uint32_t ligand_in_block(const struct erg_draft *draft, uint32_t block)
{
    uint32_t bits = 0;
    for (uint32_t atom = block * ERG_BLOCK; atom < ERG_MIN((block + 1) * ERG_BLOCK, draft->plan.atoms); atom++)
        bits |= (uint32_t)erg__in_ligand(draft->model, (int32_t)atom) << atom % ERG_BLOCK;
    return bits;
}

/* With GB, a pose treats the tiles that have only the receptor's atoms apart, so no run mixes them with others. */
static uint32_t tiles_alike(const struct erg_draft *draft, uint32_t column, uint32_t most)
{
    if (draft->plan.use != ERG_FOR_POSES || !(draft->plan.features & ERG_HAS_GB))
        return most;
    uint32_t tiles = 1;
    while (tiles < most && !ligand_in_block(draft, column + tiles) == !ligand_in_block(draft, column))
        tiles++;
    return tiles;
}

void erg__draft_tiles(struct erg_draft *draft, enum erg_unit_kind kind)
{
    uint32_t blocks = ERG_CEIL_DIV(draft->plan.atoms, ERG_BLOCK), excluded = 0;
    struct cut cut = choose_cut(blocks, draft->grain.warps, draft->plan.features & ERG_HAS_GB);
    const struct erg_tile_exclusions *exclusions = draft->exclusions.items;
    for (uint32_t row = 0; row < blocks && !draft->out_of_memory; row++)
        for (uint32_t column = row; column < blocks;) {
            while (exclusions[excluded].key < ERG_TILE_KEY(row, column))
                excluded++;
            struct erg_tile_unit unit = {
                .kind = kind,
                .row_block = (uint16_t)row,
                .column_block = (uint16_t)column,
                .tiles = (uint16_t)(column == row ? 1 : tiles_alike(draft, column, ERG_MIN(cut.run, blocks - column))),
                .exclusions = excluded,
            };
            draft_run(draft, unit, cut.turns);
            column += unit.tiles;
        }
}

/* Appends the key that ends a list of exclusions. */
static void end_exclusions(struct erg_draft *draft)
{
    struct erg_tile_exclusions *end = erg__draft_append(draft, &draft->exclusions, 1, sizeof *end);
    if (end)
        end->key = UINT32_MAX;
}

/* Lists a tile with the model's own exclusions, which lie from `*excluded` on, and with every pair inside the receptor
 * or, without GB, inside the ligand. */
static void exclude_insides(struct erg_draft *draft, const uint32_t *ligand, uint32_t row, uint32_t column,
                            uint32_t *excluded)
{
    struct erg_tile_exclusions *all = draft->exclusions.items, *tile = all + draft->exclusions.count - 1;
    const uint32_t beside_ligand = draft->plan.features & ERG_HAS_GB ? 0 : ligand[column];
    tile->key = ERG_TILE_KEY(row, column);
    while (all[*excluded].key < tile->key)
        ++*excluded;
    for (uint32_t k = 0; k < ERG_BLOCK; k++)
        tile->rows[k] = (all[*excluded].key == tile->key ? all[*excluded].rows[k] : 0) |
                        (ligand[row] >> k & 1 ? beside_ligand : ~ligand[column]);
    end_exclusions(draft);
}

static bool lies_between(const uint32_t *ligand, uint32_t row, uint32_t column, bool gb)
{
    return (ligand[row] | ligand[column]) && (gb || ~(ligand[row] & ligand[column]));
}

void erg__draft_tiles_between(struct erg_draft *draft)
{
    const uint32_t blocks = ERG_CEIL_DIV(draft->plan.atoms, ERG_BLOCK);
    const bool gb = draft->plan.features & ERG_HAS_GB;
    const struct cut cut = choose_cut(blocks, draft->grain.warps, gb);
    uint32_t *ligand = calloc(blocks, sizeof *ligand), excluded = 0;
    draft->out_of_memory |= !ligand;
    for (uint32_t block = 0; ligand && block < blocks; block++)
        ligand[block] = ligand_in_block(draft, block);
    end_exclusions(draft);
    draft->piece = ERG_BETWEEN;
    for (uint32_t row = 0; ligand && row < blocks; row++)
        for (uint32_t column = row; column < blocks && !draft->out_of_memory;) {
            struct erg_tile_unit unit = {
                .kind = ERG_UNIT_PAIRS,
                .row_block = (uint16_t)row,
                .column_block = (uint16_t)column,
                .exclusions = (uint32_t)draft->exclusions.count - 1,
            };
            const uint32_t end = ERG_MIN(column + (column == row ? 1 : cut.run), blocks);
            for (; column < end && lies_between(ligand, row, column, gb); column++, unit.tiles++)
                exclude_insides(draft, ligand, row, column, &excluded);
            if (unit.tiles)
                draft_run(draft, unit, cut.turns);
            else
                column++;
        }
    draft->piece = ERG_RECEPTOR_ALONE;
    free(ligand);
}
