/* A cluster of eight atoms against a list of its neighbours. Each lane takes a neighbour. search.h fills the
 * list. */

/* In the order that the common sweeps read it. */
struct member {
    alignas(16) uint32_t window_start;
    uint32_t window[2], far_first;
    scalar offset[3]; /* from the cluster's origin */
    scalar values[ATOM_VALUES];
    word at[3];
    uint32_t far_end;
};

/* One call's share of a cluster's neighbours. */
struct listed {
    uint32_t first_slot, members, length;
};

struct cluster_head {
    struct member members[ERG_CLUSTER]; /* A short cluster repeats its last atom. */
    word origin[3];
    scalar centre[3], half[3];        /* of the members' offsets */
    scalar low[3], high[3], reach[3]; /* in cells: where the members lie, and how far the cutoff goes */
    uint32_t fits[3];
    struct listed listed;
    uint32_t own_x, own_y;
    uint32_t next_column, taken; /* where the search goes on */
    uint32_t first_taken;        /* where this share starts, in each lot of columns */
};

#undef LIST_CAPACITY
#define LIST_CAPACITY ((uint32_t)((UNIT_BYTES - sizeof(struct cluster_head)) / sizeof(int32_t)) / ERG_BLOCK * ERG_BLOCK)

struct cluster {
    struct cluster_head head;
    alignas(16) int32_t list[LIST_CAPACITY];
};

ERG_FN struct position position_in(struct quads place)
{
    struct position position = { place.part[0], place.part[1], place.part[2] };
    return position;
}

ERG_FN struct atom sorted_atoms(const struct erg_job *job, struct sweep sweep, const int32_t *slots, word_lanes *atoms)
{
    const struct cells cells = cells_of(job);
    const struct quads place = gather_quads(cells.places, slots);
    struct atom atom = { position_in(place), { K(0) } };
    *atoms = place.part[3];
    if (sweep.kind == ERG_UNIT_PAIRS) {
        const struct quads values = gather_quads((const word *)cells.values, slots);
        UNROLLED
        for (int v = 0; v < GB_CHARGE; v++)
            atom.value[v] = real_of_bits(values.part[v]);
    }
    if (sweep_has(sweep, ERG_HAS_GB))
        load_gb_values(&atom, job, sweep, atoms_named(*atoms));
    return atom;
}

/* A bit for each member that excludes this lane's atom from beyond its window. */
ERG_RARE word_lanes excluded_from_afar(const struct erg_job *job, word_lanes atoms)
{
    const struct member *members = ((const struct cluster *)unit_memory(job))->head.members;
    word_lanes bits = splat_word(0);
    for (int m = 0; m < ERG_CLUSTER; m++)
        for (uint32_t k = members[m].far_first; k < members[m].far_end; k++)
            bits |= word_if(below(atoms - (word)sites_of(job)[k], splat_word(1)), splat_word((word)1 << m));
    return bits;
}

ERG_FN struct atom member_in_every_lane(struct member *member, struct sweep sweep)
{
    struct atom atom = { position_of(member->at), { K(0) } };
    UNROLLED
    for (int v = 0; v < values_in(sweep); v++)
        atom.value[v] = splat(member->values[v]);
    return atom;
}

/* Each engine has its own. The list is padded with the cluster's first slot, which has no member before it to meet. */
ERG_FN void walk_list(const struct erg_job *job, struct listed listed, const struct sweep sweep);
