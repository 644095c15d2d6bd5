/* A plan while it is being made. Each part appends its units and values; running out of memory is noted in the draft
 * and reported once, at the end. */
#ifndef ERG_DRAFT_H
#define ERG_DRAFT_H

#include "kernels/plan/plan.h"
#include "protocol/pose_record.h"
#include "protocol/tail.h"
#include "protocol/topology.h"

#define ERG_TABLE_ALIGNMENT 128

struct erg_list {
    void *items;
    size_t count, capacity;
};

struct erg_draft_unit {
    union erg_unit unit;
    uint32_t work, place;
    enum erg_piece piece;
};

struct erg_draft {
    const struct erg_model *model;
    struct erg_topology topology;
    struct erg_grain grain;
    struct erg_plan plan;
    struct erg_list units;             /* of struct erg_draft_unit */
    struct erg_list sites;             /* of int32_t */
    struct erg_list values;            /* of double */
    struct erg_list exclusions;        /* of struct erg_tile_exclusions, or with cells of struct erg_atom_exclusions */
    struct erg_list searched, changed; /* of struct erg_searched_group */
    int32_t *atom_places, *exception_places; /* as in protocol/variables.h, or NULL with no variables */
    uint32_t searched_pair_work;             /* of the custom forces that the search serves */
    /* For poses (pose_pieces.c): whose rows and pairs are being drafted, and where each guest starts in the ligand. */
    enum erg_piece piece;
    struct erg_list guests; /* of uint32_t */
    size_t scratch_bytes;
    double work, mesh_work; /* The second is part of the first. */
    bool out_of_memory;
};

/* Appends `count` zeroed items and returns the first, or NULL. */
void *erg__draft_append(struct erg_draft *draft, struct erg_list *list, size_t count, size_t size);
void erg__draft_unit(struct erg_draft *draft, union erg_unit unit, uint32_t work);

void erg__draft_spans(struct erg_draft *draft, struct erg_span_unit span, uint32_t total, uint32_t work);
/* Appends zeroed reals and gives where they start. The pointer lasts until the next call. */
double *erg__draft_reals(struct erg_draft *draft, size_t count, uint32_t *start);
/* Returns where the bytes start in scratch space. */
uint32_t erg__draft_scratch(struct erg_draft *draft, size_t bytes);

/* The constants and the atoms' columns, which come first among the reals, and the tables that pairs look up. */
int erg__draft_atoms(struct erg_draft *draft);
/* The part of a total that no position changes, or that goes as 1 / volume. */
void erg__draft_fixed_part(struct erg_draft *draft, enum erg_term term, double energy);
void erg__draft_volume_part(struct erg_draft *draft, enum erg_term term, double energy_times_volume);
int erg__draft_tail(struct erg_draft *draft);

void erg__draft_bonded(struct erg_draft *draft);
void erg__draft_cmaps(struct erg_draft *draft);
void erg__draft_born_selves(struct erg_draft *draft);

void erg__draft_tile_exclusions(struct erg_draft *draft);
void erg__draft_tiles(struct erg_draft *draft, enum erg_unit_kind kind);
/* For poses: the pairs of the ligand with the receptor, and with GB its own too, as tiles that exclude every other. */
void erg__draft_tiles_between(struct erg_draft *draft);
uint32_t erg__features_of(const struct erg_model *model);
uint32_t erg__work_of_a_pair(enum erg_unit_kind kind, uint32_t features);

/* The shape of the cells. It needs nothing else of the draft, and is all zeros for a model that has tiles. */
struct erg_cells erg__choose_cells(const struct erg_model *model, struct erg_grain grain);
/* Makes room in scratch space for what a sort leaves. */
void erg__draft_sorted_arrays(struct erg_draft *draft, struct erg_cells *cells);
/* The longest cutoff that a search would serve, or 0 if there can be none. */
double erg__reach_of_search(const struct erg_model *model);
/* The same for its custom forces alone. */
double erg__reach_of_custom_search(const struct erg_model *model);
/* `all` has a zeroed one for each atom, or is NULL for want of memory. */
void erg__fill_atom_exclusions(struct erg_draft *draft, struct erg_atom_exclusions *all, const int32_t *pairs,
                               size_t count);
/* The same, appended to the sites. Returns where they start. */
uint32_t erg__draft_atom_exclusions(struct erg_draft *draft, const int32_t *pairs, size_t count);
double erg__work_of_clusters(const struct erg_draft *draft, enum erg_unit_kind kind);

/* The meshes' tables and words. For plain Ewald, the waves'. */
void erg__draft_meshes(struct erg_draft *draft);
void erg__draft_wave_units(struct erg_draft *draft, enum erg_unit_kind kind);

bool erg__all_pairs_are_cut(const struct erg_model *model);

struct erg_custom_plan;

void erg__draft_customs(struct erg_draft *draft);
void erg__draft_custom_pairs(struct erg_draft *draft, struct erg_custom_plan *force);
uint32_t erg__work_of_code(const struct erg_compiled *compiled);
/* For a force that would otherwise have so many units. */
uint32_t erg__choose_sharers(const struct erg_draft *draft, const struct erg_custom_plan *force, size_t units);

/* The first comes before any unit is drafted, and the second once all are in their phases. */
int erg__draft_variables(struct erg_draft *draft);
void erg__draft_parts(struct erg_draft *draft);

/* Each operation comes last, once the frame's phases are in place after stages 0 and 1. It appends its tables and
 * scratch space, sets plan.operation, and may add stages and say how many items stage 1 can use. */
int erg__draft_groups(struct erg_draft *draft);
int erg__draft_chain(struct erg_draft *draft);
int erg__draft_minimizer(struct erg_draft *draft);
/* In place of a frame's phases. */
void erg__draft_contacts(struct erg_draft *draft);
int erg__draft_poses(struct erg_draft *draft);

/* A plan for poses keeps apart the units of the receptor, of the ligand and of what lies between them. So whatever
 * drafts rows does it again until this is false, and takes only those of draft->piece. Other plans have one turn. */
bool erg__draft_next_piece(struct erg_draft *draft);
/* For a row with so many atoms, of which `of_ligand` are the ligand's. */
bool erg__draft_has_turn(const struct erg_draft *draft, size_t of_ligand, size_t atoms);
bool erg__draft_takes(const struct erg_draft *draft, const int32_t *atoms, size_t count);
/* The first comes before scratch space is sized, the second after the phases of an energy, and the third after all. */
int erg__draft_guests(struct erg_draft *draft);
void erg__draft_between(struct erg_draft *draft);
void erg__draft_unit_pieces(struct erg_draft *draft);
/* Appends a phase that has no units. */
void erg__draft_phase(struct erg_draft *draft, enum erg_phase_kind kind, uint32_t max_items, double work);

/* For a plan whose atoms can be absent. */
void erg__draft_copied_atoms(struct erg_draft *draft);
/* Appends a stage. `work` is as in erg_planned.work. */
void erg__draft_stage(struct erg_draft *draft, uint32_t stage, uint32_t max_items, double work);
/* Appends a copy to the sites, aligned for any type, and returns where it starts. */
uint32_t erg__draft_words(struct erg_draft *draft, const void *words, size_t bytes);

#endif
