/* One model's frames on their way into a lane, and their forces on the way out. lane.h gives the format. */
#ifndef ERG_FRAME_H
#define ERG_FRAME_H

#include "protocol/balance.h"
#include "protocol/cell.h"
#include "protocol/topology.h"
#include "protocol/virtual.h"

struct erg_codec {
    struct erg_topology topology;
    struct erg_virtual *virtual_sites; /* or NULL */
    bool periodic;
    double cutoff; /* 0 where no pair is periodic */
    double model_box[9];
    struct erg_balance balance;

    int32_t *located; /* atoms whose coordinates a custom force reads, or NULL */
    size_t located_count;

    bool has_cell;
    double box[9]; /* what `cell` was made from */
    struct erg_cell cell;

    double (*walked)[3], (*whole)[3]; /* room for one frame */
    double *copy_forces;
};

int erg__codec_init(struct erg_codec *codec, const struct erg_model *model);
void erg__codec_fini(struct erg_codec *codec);

/* Makes `box`, or the model's if it is NULL, the box of the calls below. */
int erg__codec_use_box(struct erg_codec *codec, const double *box);
/* Of that box, or 0 for a model that has none. */
static inline double erg__codec_inverse_volume(const struct erg_codec *codec)
{
    return codec->periodic ? 1 / erg__cell_volume(&codec->cell) : 0;
}

/* Tries each frame's box in turn, and names the frame whose box will not do. */
int erg__codec_check_boxes(struct erg_codec *codec, size_t frames, const double *boxes);

enum erg_fit {
    ERG_FITS_NARROW,
    ERG_FITS_WIDE, /* too spread out or too far away for 32 bits: it goes in double precision, whatever was asked for */
    ERG_FITS_NOT,  /* invalid */
};

/* Whether a custom force reads a coordinate that is too large for a float. */
bool erg__frame_is_far(const struct erg_codec *codec, const double *positions);

/* Writes a frame, wide or not, if it fits. A frame that does not leaves rubbish. With `wide`, every valid frame fits
 * and gives ERG_FITS_WIDE. */
enum erg_fit erg__frame_write(struct erg_codec *codec, const double *positions, bool wide, void *to);
/* The same, but a valid frame that does not fit narrow is written wide. `to` has room for that. */
enum erg_fit erg__frame_write_fitting(struct erg_codec *codec, const double *positions, bool wide, void *to);

/* Writes as many narrow frames as need no more than their own positions, which may be none. It is quicker. */
size_t erg__frame_write_many(const struct erg_codec *codec, const double *positions, size_t frames, void *to,
                             size_t stride);

/* Writes a valid frame with no box, about an origin and with a span that the caller has chosen. */
void erg__frame_write_open(void *to, bool wide, const double *positions, size_t atoms, const double origin[3],
                           double span);
/* The same for the whole copies of the periodic frame that was last written. */
void erg__frame_write_copies(const struct erg_codec *codec, void *to, bool wide, const double origin[3], double span);
/* Where a site's words lie. */
void *erg__frame_site(void *frame, size_t site, bool wide);

/* How much of one frame's answer has been taken. It starts all zeros. */
struct erg_taken {
    size_t terms, virial, atoms, copies;
};

/* Takes the forces as far as they have arrived. True, once, when they are whole. One frame at a time. */
bool erg__frame_take_forces(struct erg_codec *codec, void *from, bool wide, double *forces, struct erg_taken *taken);
/* Finishes whole forces, and the virial unless it is NULL, for the caller's axes and virtual sites. */
void erg__frame_finish_forces(const struct erg_codec *codec, const double *positions, double *forces, double virial[9]);

#endif
