/* The frames that --out gets: extended XYZ or PDB, plain or gzipped, by the ending of its name. */
#ifndef ERG_CLI_WRITER_H
#define ERG_CLI_WRITER_H

#include "client/cli/source.h"
#include "client/cli/whole_file.h"
#include "client/formats/atom_name.h"

#include <stdio.h>

struct frame {
    const double *positions;
    const double *box; /* NULL for the model's */
    double energy;     /* left out unless it is finite */
};

/* It starts as zeros. */
struct writer {
    const struct source *source;
    struct whole_file file;
    bool as_pdb;
    bool has_one_frame;          /* The owner may promise that, and PDB then has no MODEL. */
    size_t frames;               /* written so far */
    struct erg_atom_name *names; /* the model's, unless a cursor fills them */
    int32_t *molecule_of;
    size_t molecules;
    bool *ends_chain; /* by atom, for PDB */
};

/* writer_close() follows, whatever the result. The file is untouched until writer_finish(). */
int writer_open(struct writer *writer, const struct source *source);
/* Once the first frame has been read: settles the names, and fails if such a frame could not be written. */
int writer_begin(struct writer *writer, struct frame first);
int writer_add(struct writer *writer, struct frame frame);
int writer_finish(struct writer *writer);
void writer_close(struct writer *writer);

/* The rest is for the writer's own files. In these a frame's box is NULL only if the system has none. */

/* pdb_names.c. Fills in the names that no file gave, and `ends_chain`. */
int name_atoms(struct writer *writer);
/* pdb_writer.c. The second needs a frame that has passed the first. */
int check_pdb_frame(const struct writer *writer, const struct frame *frame);
void write_pdb_frame(const struct writer *writer, const struct frame *frame);

#endif
