/* A chain on its way into a lane: the frame and the bits of an ERG_LOADS record, and what its words mean. */
#ifndef ERG_CHAIN_LOAD_H
#define ERG_CHAIN_LOAD_H

#include "protocol/chain_record.h"
#include "protocol/frame.h"
#include "protocol/molecules.h"

struct erg_state {
    double *positions; /* [atoms][3]. Those of virtual sites and absent molecules are ignored. */
    double box[9];     /* ignored unless the model is periodic */
    uint8_t *present;  /* [molecules], 0 for those that are absent; or NULL for all */
};

/* How one loaded chain's words stand for positions. */
struct erg_mapping {
    bool wide, periodic;
    struct erg_cell cell;
    double origin[3], span; /* of the words that never wrap: the middle of their range, and its length in nm */
};

struct erg_chain_loader {
    struct erg_codec codec;
    struct erg_molecules molecules;
    bool *moves_whole; /* by molecule: it has a whole copy or is in a centroid, so its moves need whole frames */
    double *positions; /* room for one frame */
};

/* It keeps no pointer to the model. */
int erg__chain_loader_init(struct erg_chain_loader *loader, const struct erg_model *model);
void erg__chain_loader_fini(struct erg_chain_loader *loader);
/* The bytes of a record up to its movers. */
size_t erg__chain_bytes(const struct erg_chain_loader *loader);

/* Writes all of those bytes: a record whose only wish is ERG_LOADS, with its head and rules all zeros, then the frame
 * and the bits. The words are wide if that is asked for, or if narrow ones would be too coarse. Returns ERG_OK,
 * ERG_INVALID or ERG_E_BOX. */
int erg__chain_load(struct erg_chain_loader *loader, const struct erg_state *state, bool wide, void *record,
                    struct erg_mapping *mapping);
/* Does to a loaded record what a commit of these entries does to its chain. */
void erg__chain_amend(const struct erg_chain_loader *loader, void *record, bool wide, const void *entries,
                      size_t count);

/* ERG_WIDE and ERG_SHEARED, for the chain's bells. */
uint8_t erg__mapping_flags(const struct erg_mapping *mapping);
/* 1 / volume, or 0 without a box. */
double erg__mapping_inverse_volume(const struct erg_mapping *mapping);
/* nm: the most that a word's range covers along any axis. */
double erg__mapping_longest_side(const struct erg_mapping *mapping);
/* Writes the three words of a valid position. False if they cannot hold it. */
bool erg__mapping_words(const struct erg_mapping *mapping, const double position[3], void *words);
/* The way back, from fractions of a word's range, into the caller's axes. In a box it gives the image that the
 * fractions name, with the box's lengths as they were loaded. */
void erg__mapping_position(const struct erg_mapping *mapping, const double fractions[3], double position[3]);
/* The same for a whole copy. */
void erg__mapping_copy(const struct erg_mapping *mapping, const double fractions[3], double position[3]);

#endif
