/* The threads' sort, into the order that ops/cells.h describes. Atomic additions to shared bins would pass cache lines
 * from core to core for every atom. So each unit of the first phase gives its atoms keys, and counts their columns in a
 * row of its own. Each of the second takes some columns, picks their atoms from all the keys, and sorts them alone. */
#ifndef ERG_CPU_SORT_H
#define ERG_CPU_SORT_H

#define NO_KEY INT32_MAX /* of an atom that is absent */

ERG_FN uint32_t count_columns(const struct erg_job *job)
{
    return job->binding.plan.cells.size[0] * job->binding.plan.cells.size[1];
}

/* The rows lie in place of the bins. */
ERG_FN uint32_t *row_of_counts(const struct erg_job *job, uint32_t row)
{
    return (uint32_t *)cells_of(job).bins + (size_t)row * ERG_ROUND_UP(count_columns(job), ERG_BLOCK);
}

/* A key is the place of the atom's bin among the starts. They lie in place of the links. */
ERG_FN void bin_atoms(const struct erg_job *job, struct erg_span_unit unit)
{
    const int folds[3] = { folds_along(job, 0), folds_along(job, 1), folds_along(job, 2) };
    const struct cells cells = cells_of(job);
    const uint32_t a_column = job->binding.plan.cells.size[2] + 1;
    uint32_t *restrict counts = row_of_counts(job, unit.other), *restrict keys = cells.links;
    memset(counts, 0, count_columns(job) * sizeof *counts);
    for (uint32_t atom = unit.first; atom < unit.first + unit.others; atom++) {
        if (has_absences(job) && !atom_is_present(job, atom)) {
            keys[atom] = NO_KEY;
            cells.slots[atom] = NO_SLOT;
            continue;
        }
        const struct address address = address_of(job, folds, atom);
        keys[atom] = address.column * a_column + address.bin;
        counts[address.column]++;
    }
}

/* Lists the atoms whose keys lie in a range, in rising order. It writes up to LANES entries past them. */
ERG_FN uint32_t pick_atoms(int32_t *list, const struct erg_job *job, uint32_t first_key, uint32_t keys)
{
    const int32_t *all = (const int32_t *)cells_of(job).links;
    const uint32_t atoms = job->binding.plan.atoms;
    word_lanes numbers = lane_numbers();
    uint32_t count = 0;
    for (uint32_t first = 0; first < atoms; first += LANES, numbers += LANES)
        count += append_lanes(list + count,
                              below(load_indices(all + first) - first_key, splat_word(keys)) &
                                  below(numbers, splat_word(atoms)),
                              numbers);
    return count;
}

/* Adds up the rows of counts, for the columns before `end`. */
ERG_FN void total_columns(uint32_t *restrict totals, const struct erg_job *job, uint32_t end)
{
    end = ERG_ROUND_UP(end, ERG_BLOCK);
    memset(totals, 0, end * sizeof *totals);
    for (uint32_t row = 0; row < job->binding.plan.cells.sorters; row++) {
        const uint32_t *counts = row_of_counts(job, row);
        for (uint32_t column = 0; column < end; column++)
            totals[column] += counts[column];
    }
}

ERG_FN void scan_columns(const struct erg_job *job, struct erg_span_unit unit)
{
    const struct cells cells = cells_of(job);
    const uint32_t a_column = job->binding.plan.cells.size[2] + 1, end = unit.first + unit.count;
    uint32_t *totals = (uint32_t *)worker_memory(job), before = 0, own = 0;
    total_columns(totals, job, end);
    for (uint32_t column = 0; column < end; column++)
        *(column < unit.first ? &before : &own) += ERG_CEIL_DIV(totals[column], ERG_CLUSTER);
    /* The room for these slots' values is free until they are filled. */
    int32_t *list = (int32_t *)(cells.values + (size_t)4 * ERG_CLUSTER * before);
    const uint32_t count = own ? pick_atoms(list, job, unit.first * a_column, unit.count * a_column) : 0;
    memset(cells.starts + (size_t)unit.first * a_column, 0, sizeof(uint32_t) * unit.count * a_column);
    for (uint32_t k = 0; k < count; k++)
        cells.starts[cells.links[list[k]]]++;
    /* Each bin fills from its end, which leaves its start. */
    for (uint32_t column = unit.first, cluster = before; column < end; column++) {
        for (uint32_t key = column * a_column, slot = cluster * ERG_CLUSTER; key < (column + 1) * a_column; key++)
            cells.starts[key] = slot += cells.starts[key];
        describe_column(job, column, cluster, totals[column]);
        cluster += ERG_CEIL_DIV(totals[column], ERG_CLUSTER);
    }
    for (uint32_t k = count; k--;)
        cells.places[(size_t)4 * --cells.starts[cells.links[list[k]]] + 3] = (word)list[k];
    for (uint32_t column = unit.first; column < end; column++)
        for (uint32_t slot = cells.starts[(size_t)column * a_column], left = totals[column]; left; left--, slot++)
            fill_slot(&cells, slot, slot_entry_of(job, (uint32_t)cells.places[(size_t)4 * slot + 3]));
}

#endif
