/* What the readers of systems share. system.c tells a file's format and calls one of them. */
#ifndef ERG_SYSTEM_H
#define ERG_SYSTEM_H

#include "client/formats/input.h"
#include "protocol/model.h"

#include "erg.h"

#define ERG_HEAVIEST_HYDROGEN 6.5 /* after repartitioning */

/* The caller frees *model even after a failure, validates it, and puts the file's name before any message. */
int erg__openmm_read(struct erg_model **model, struct erg_input *input);
int erg__prmtop_read(struct erg_model **model, struct erg_input *input, const struct erg_read_options *options);

/* As struct erg_read_options spells them. */
extern const char *const erg__method_names[ERG_LJPME + 1];

/* Leaves a note for erg_model_note(). */
int erg__model_note(struct erg_model *model, const char *format, ...) __attribute__((format(printf, 2, 3)));
double erg__model_net_charge(const struct erg_model *model);
/* For a valid model: takes the elements from the masses unless the reader has stated them, and gives sites none. */
int erg__model_find_elements(struct erg_model *model);
void erg__model_mark_sites(const struct erg_model *model, uint8_t *by_atom, uint8_t mark);

#endif
