/* What the coordinate formats share. reader.c owns the object; each format reads one frame at a time into it.
 * Memory is sized once, by the caller's number of atoms, so no count in a file sizes an allocation. */
#ifndef ERG_READER_H
#define ERG_READER_H

#include "client/formats/atom_name.h"
#include "client/formats/element_check.h"
#include "client/formats/lines.h"

#define ERG_SCRATCH_AN_ATOM 24 /* bytes */
#define ERG_SCRATCH_SPARE 256

/* The start of a file. */
struct erg_head {
    const char *text; /* a NUL follows its bytes */
    size_t bytes;
    const char *lines[3]; /* the first three, each a string; empty where the head has fewer */
};

struct erg_reader {
    const struct erg_format *format; /* NULL until the first frame is asked for */
    void *state;                     /* the format's own; starts as zeros */
    size_t atoms, frame;
    int err; /* once lost, a reader stays lost */
    bool ended, ignores_boxes;
    bool periodic;       /* known to be */
    double model_box[9]; /* all zeros where there is none */
    struct erg_element_check elements;
    struct erg_atom_name *names; /* [atoms], borrowed, for whatever a frame says of them; or NULL */
    unsigned char *scratch;      /* ERG_SCRATCH_AN_ATOM bytes an atom, and ERG_SCRATCH_SPARE */
    struct erg_lines lines;      /* a binary format uses only its input */
};

struct erg_format {
    bool (*recognises)(const struct erg_head *head);
    int (*read_header)(struct erg_reader *reader); /* may be NULL */
    /* Returns 1, 0 at the end, or an error. `positions` is NULL to skip the frame. `box` starts as zeros, and is NULL
     * where it is not wanted. */
    int (*read_frame)(struct erg_reader *reader, double *positions, double box[9]);
    size_t state_bytes;
};

extern const struct erg_format erg__dcd_format, erg__gro_format, erg__mdcrd_format, erg__netcdf_format, erg__pdb_format,
    erg__rst7_format, erg__trr_format, erg__xtc_format, erg__xyz_format;

/* Tells the format from the file's first bytes, or says what the file is instead (recognise.c). */
int erg__recognise(const struct erg_format **format, struct erg_input *input);

/* Sets the format, and reads its header. The first frame does so by itself. */
int erg__reader_begin(struct erg_reader *reader);
/* Fail unless the file's number of atoms is the reader's. The text starts with its digits. */
int erg__reader_check_count(const struct erg_reader *reader, int64_t atoms);
int erg__reader_check_count_text(const struct erg_reader *reader, const char *text);
int erg__reader_truncated(const struct erg_reader *reader, size_t atoms_read);
/* The next line that is not blank, where the file may not end. */
int erg__reader_atom_line(struct erg_reader *reader, size_t atoms_read, char **line);

#endif
