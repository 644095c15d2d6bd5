/* What a frame brings besides positions, and its answer besides the usual details, if the model has custom forces or
 * offsets or is editable. The caller works out all that global parameters change, and the engines only apply it.
 *
 * Such a plan has no tail (tail.h): the caller adds it. Only a lane for energies has variables. For any other use the
 * model has no offsets, and its parameters keep their defaults. */
#ifndef ERG_VARIABLES_H
#define ERG_VARIABLES_H

#include "protocol/lane.h"

#define ERG_MOST_STATES 32 /* in one frame */

/* Parts of a frame, which add up to the whole. With any of them there are no forces or virial, and the terms are the
 * parts'. */
enum erg_part {
    ERG_FIXED_PART = 1,  /* what no parameter changes */
    ERG_OFFSET_PART = 2, /* all that varying atoms and exceptions can change, and more; the same for any values */
    ERG_STATES_PART = 4, /* the custom forces with uniforms. Each state's go to an extra, and not into the energy. */
};

/* Reals of the frame's width, from `head` on. */
enum erg_variable_word {
    ERG_VARIABLE_PARTS,  /* a sum of parts; 0 for the whole frame, with the first state's uniforms */
    ERG_VARIABLE_EXTRAS, /* how many to answer. With ERG_STATES_PART, one for each state. For a whole frame, up to one
                            for each custom force's energy and then one for each parameter, the derivative of those. */
    ERG_VARIABLE_MESH_STEP, /* for each mesh, if atoms vary: one that suits this frame's weights (mesh_step.h) */
    ERG_VARIABLE_HEAD_WORDS = ERG_VARIABLE_MESH_STEP + 2
};

/* A varying atom's words. The first and the last are also its weights on the meshes. With ERG_LJ_TYPES only the first
 * counts. An exception has three: its charge product times Coulomb's constant; sigma, or 0 with no epsilon; and four
 * times epsilon. */
enum erg_atom_word {
    ERG_WORD_CHARGE,     /* times the root of Coulomb's constant */
    ERG_WORD_HALF_SIGMA, /* or 0 with no epsilon */
    ERG_WORD_TWICE_ROOT_EPSILON,
    ERG_WORD_ROOT_C6,
    ERG_ATOM_WORDS
};
#define ERG_EXCEPTION_WORDS 3

/* Both sides work this out from the model. An extra is +infinity if it is a clash or is not finite. */
struct erg_variables {
    uint32_t head, atoms, exceptions, uniforms; /* where each starts among a frame's words; all 0 with no variables */
    uint32_t a_state, states;                   /* A state has each custom force's uniforms in turn. */
    uint32_t frame_words, extras;
};

bool erg__has_variables(const struct erg_model *model);
struct erg_variables erg__variables_of(const struct erg_model *model, size_t sites);
/* Each gives the place of every atom's or exception's words among those of its kind, or -1 if it does not vary. */
void erg__place_atoms(const struct erg_model *model, int32_t *places);
void erg__place_exceptions(const struct erg_model *model, int32_t *places);

/* These turn a row of ERG_NONBONDED or ERG_EXCEPTIONS into words. */
void erg__atom_words(const double row[3], double words[ERG_ATOM_WORDS]);
void erg__exception_words(const double row[3], double words[ERG_EXCEPTION_WORDS]);

#endif
