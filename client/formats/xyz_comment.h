/* The second line of an XYZ frame: free text, or the key=value pairs of extended XYZ. */
#ifndef ERG_XYZ_COMMENT_H
#define ERG_XYZ_COMMENT_H

#include "protocol/base.h"

struct erg_xyz_comment {
    double lattice[9];      /* in nm; all zeros unless the frame is periodic in all three directions */
    size_t position_column; /* of x, from 0 */
    size_t species_column;
    bool has_species;
    size_t columns; /* on each atom's line, or 0 where the frame does not say */
};

/* Overwrites parts of `line`. */
int erg__xyz_parse_comment(struct erg_xyz_comment *comment, char *line);

#endif
