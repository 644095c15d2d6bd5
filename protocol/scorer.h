/* The driver of pose scores and binding energies, on a lane for poses (driver.h, pose_record.h). It keeps the
 * receptor, so an area that has lost it is loaded again. erg.h describes the calls. */
#ifndef ERG_SCORER_H
#define ERG_SCORER_H

#include "protocol/driver.h"

struct erg_scorer;

/* The model must be for poses, have passed validation and have its ligand marked. It is not kept. */
int erg__scorer_create(struct erg_scorer **scorer, const struct erg_model *model, enum erg_precision precision);
void erg__scorer_free(struct erg_scorer *scorer);
struct erg_driver *erg__scorer_driver(struct erg_scorer *scorer);
size_t erg__scorer_ligand_atoms(const struct erg_scorer *scorer);
const int32_t *erg__scorer_ligand(const struct erg_scorer *scorer);

/* Each checks a call's arguments, and borrows its arrays until the driver has ended. */
int erg__scorer_begin_receptor(struct erg_scorer *scorer, const double *positions, const double *box);
int erg__scorer_begin_poses(struct erg_scorer *scorer, const struct erg_poses *call);
int erg__scorer_begin_binding(struct erg_scorer *scorer, const struct erg_complexes *call);

/* Once the driver has ended well after erg__scorer_begin_receptor(). Returns its enum erg_status. */
int erg__scorer_receptor(const struct erg_scorer *scorer, double *energy);
/* Takes the receptor, if there is one, from a scorer of the same atoms. */
int erg__scorer_inherit(struct erg_scorer *scorer, const struct erg_scorer *from);

/* The terms of a binding energy: the built-in ones, and all custom forces as one. Returns how many. */
size_t erg__binding_terms(const struct erg_model *model, enum erg_term terms[ERG_TERM_COUNT]);

#endif
