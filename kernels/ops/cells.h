/* Sorting a frame's atoms in space, afresh for each frame and into an order that depends on that frame alone.
 *
 * The cells are columns over x and y, cut into bins along z. Three phases count the atoms of each bin, turn the counts
 * into slots by prefix sums, and place the atoms, by index within a bin. Each column starts a new cluster of eight.
 * No array has a capacity that a frame could pass, so a crowded bin is only slower. A frame on the CPU reaches the same
 * order by cpu/sort.h.
 *
 * Where the box is so large that a cell would be wider than the cutoff, it is folded over the cells by halves. Atoms
 * that are near stay near, so no pair is lost, and a droplet in a void still spreads over all the cells. */

#define WIDEST_CELL_IN_CUTOFFS 1.25
#define NO_SLOT UINT32_MAX /* of an atom that is absent */

struct bin {
    uint32_t count;
    uint32_t last; /* an atom + 1, whose link leads on through the bin in no fixed order; 0 ends the chain */
};

struct cells {
    struct bin *bins;
    uint32_t (*column_counts)[ERG_COUNT_STRIDE];
    uint32_t *starts;  /* [column][bins + 1], the first slot of each */
    uint32_t *links;   /* by atom */
    uint32_t *slots;   /* by atom */
    uint32_t *members; /* how many clusters there are, then for each its column * 16 + its atoms */
    word *places;      /* by slot: x, y, z and the atom */
    scalar *values;    /* by slot: the first three of an atom's values, and one unused */
};

ERG_FN struct cells cells_of(const struct erg_job *job)
{
    const struct erg_cells *plan = &job->binding.plan.cells;
    char *scratch = gang_scratch(job);
    struct bin *bins = (struct bin *)(scratch + plan->counts_at);
    struct cells cells = {
        bins,
        (uint32_t(*)[ERG_COUNT_STRIDE])(bins + plan->size[0] * plan->size[1] * plan->size[2]),
        (uint32_t *)(scratch + plan->starts_at),
        (uint32_t *)(scratch + plan->links_at),
        (uint32_t *)(scratch + plan->slots_at),
        (uint32_t *)(scratch + plan->members_at),
        (word *)(scratch + plan->places_at),
        (scalar *)(scratch + plan->values_at),
    };
    return cells;
}

/* How many times the box is halved along an axis. */
ERG_FN int folds_for(const struct erg_job *job, uint32_t axis, scalar reach)
{
    scalar cells = (scalar)job->binding.plan.cells.size[axis] * (scalar)(axis == 2 ? 1. / ERG_BINS_A_CLUSTER : 1);
    scalar widest = cells * (scalar)WIDEST_CELL_IN_CUTOFFS * reach;
    scalar length = cell_words_of(job)[ERG_CELL_STEP_X + axis] * (scalar)WORD_RANGE;
    int folds = 0;
    for (; length > widest && folds < WORD_BITS - 2; folds++)
        length *= (scalar)0.5;
    return folds;
}

ERG_FN int folds_along(const struct erg_job *job, uint32_t axis)
{
    return folds_for(job, axis, reals_of(job)[ERG_REACH]);
}

ERG_FN uint32_t folded(word coordinate, int folds)
{
    return (uint32_t)(coordinate << folds >> (WORD_BITS - 32));
}

ERG_FN uint32_t cell_along(uint32_t coordinate, uint32_t cells)
{
    return (uint32_t)((uint64_t)coordinate * cells >> 32);
}

ERG_FN uint32_t on_ring(uint32_t place, uint32_t ring)
{
    return place < ring ? place : place - ring;
}

ERG_FN uint32_t round_ring(uint32_t place, uint32_t ring)
{
    return place - quotient(place, ring) * ring;
}

/* Of cells along an axis. `first` need not be taken round the ring yet. */
struct stretch {
    uint32_t first, count;
};

struct address {
    uint32_t column, bin;
};

ERG_FN struct address address_of(const struct erg_job *job, const int folds[3], uint32_t atom)
{
    const uint32_t *size = job->binding.plan.cells.size;
    const word *at = positions_of(job) + (size_t)3 * atom;
    struct address address = {
        cell_along(folded(at[0], folds[0]), size[0]) * size[1] + cell_along(folded(at[1], folds[1]), size[1]),
        cell_along(folded(at[2], folds[2]), size[2]),
    };
    return address;
}

ERG_FN void bin_folded_atoms(const struct erg_job *job, struct erg_span_unit unit, const int folds[3])
{
    const struct cells cells = cells_of(job);
    EACH_THREAD (k, unit.count) {
        uint32_t atom = unit.first + k;
        if (has_absences(job) && !atom_is_present(job, atom))
            continue;
        struct address address = address_of(job, folds, atom);
        struct bin *bin = cells.bins + (address.column * job->binding.plan.cells.size[2] + address.bin);
        count_one(&bin->count);
        count_one(&cells.column_counts[address.column][0]);
        cells.links[atom] = exchange(&bin->last, atom + 1);
    }
}

/* The units of a frame's first two phases. Each engine has its own. */
ERG_FN void bin_atoms(const struct erg_job *job, struct erg_span_unit unit);
ERG_FN void scan_columns(const struct erg_job *job, struct erg_span_unit unit);

/* For a column of so many atoms, after so many clusters. */
ERG_FN void describe_column(const struct erg_job *job, uint32_t column, uint32_t before, uint32_t atoms)
{
    const struct cells cells = cells_of(job);
    const uint32_t *size = job->binding.plan.cells.size, clusters = ERG_CEIL_DIV(atoms, ERG_CLUSTER);
    EACH_THREAD (k, clusters)
        cells.members[1 + before + k] = column * 16 + ERG_MIN(atoms - k * ERG_CLUSTER, ERG_CLUSTER);
    const word nobody[4] = { 0, 0, 0, job->binding.plan.atoms }; /* who has no charge on a mesh */
    EACH_THREAD (k, clusters * ERG_CLUSTER - atoms)
        store_quad(cells.places + (size_t)4 * (before * ERG_CLUSTER + atoms + k), nobody);
    if (column + 1 == size[0] * size[1] && thread_rank() == 0)
        cells.members[0] = before + clusters;
}

ERG_FN void scan_column(const struct erg_job *job, uint32_t column)
{
    const struct cells cells = cells_of(job);
    const uint32_t *size = job->binding.plan.cells.size, atoms = cells.column_counts[column][0];
    uint32_t before = 0;
    for (uint32_t earlier = thread_rank(); earlier < column; earlier += UNIT_THREADS)
        before += ERG_CEIL_DIV(cells.column_counts[earlier][0], ERG_CLUSTER);
    before = total_of_threads(before);
    uint32_t slot = before * ERG_CLUSTER;
    for (uint32_t first = 0; first <= size[2]; first += UNIT_THREADS) {
        uint32_t bin = first + thread_rank(), count = bin < size[2] ? cells.bins[column * size[2] + bin].count : 0;
        uint32_t start = slot + total_before_thread(count);
        if (bin <= size[2])
            cells.starts[column * (size[2] + 1) + bin] = start;
        slot = from_thread(start + count, UNIT_THREADS - 1);
    }
    describe_column(job, column, before, atoms);
}

struct slot_entry {
    word place[4];
    scalar values[4];
};

ERG_FN struct slot_entry slot_entry_of(const struct erg_job *job, uint32_t atom)
{
    const word *at = positions_of(job) + (size_t)3 * atom;
    const struct slot_entry entry = { { at[0], at[1], at[2], atom },
                                      { column_of(job, ERG_CHARGE)[atom], column_of(job, ERG_HALF_SIGMA)[atom],
                                        column_of(job, ERG_TWICE_ROOT_EPSILON)[atom], 0 } };
    return entry;
}

ERG_FN void fill_slot(const struct cells *cells, uint32_t slot, struct slot_entry entry)
{
    cells->slots[entry.place[3]] = slot;
    store_quad(cells->places + (size_t)4 * slot, entry.place);
    store_quad(cells->values + (size_t)4 * slot, entry.values);
}

ERG_FN void place_folded_atoms(const struct erg_job *job, struct erg_span_unit unit, const int folds[3])
{
    const struct cells cells = cells_of(job);
    const uint32_t bins = job->binding.plan.cells.size[2];
    EACH_THREAD (k, unit.count) {
        uint32_t atom = unit.first + k;
        if (has_absences(job) && !atom_is_present(job, atom)) {
            cells.slots[atom] = NO_SLOT;
            continue;
        }
        const struct slot_entry entry = slot_entry_of(job, atom);
        struct address address = address_of(job, folds, atom);
        uint32_t slot = cells.starts[address.column * (bins + 1) + address.bin];
        for (uint32_t other = cells.bins[address.column * bins + address.bin].last; other;
             other = cells.links[other - 1])
            slot += other <= atom;
        fill_slot(&cells, slot, entry);
    }
}

ERG_FN void place_atoms(const struct erg_job *job, struct erg_span_unit unit)
{
    const int folds[3] = { folds_along(job, 0), folds_along(job, 1), folds_along(job, 2) };
    place_folded_atoms(job, unit, folds);
}
