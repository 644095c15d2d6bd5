/* A frame of a minimisation on its way into a record, and its minimum on the way out (minimum_record.h). */
#ifndef ERG_MINIMUM_FRAME_H
#define ERG_MINIMUM_FRAME_H

#include "protocol/frame.h"
#include "protocol/minimum_record.h"

struct erg_minimum_codec {
    struct erg_codec frames;
    bool wide;
    uint8_t *movable, *moves; /* by atom: in the model, and in this call */
    size_t movers;
    void *words; /* room for one frame */
};

int erg__minimum_codec_init(struct erg_minimum_codec *codec, const struct erg_model *model,
                            enum erg_precision precision);
void erg__minimum_codec_fini(struct erg_minimum_codec *codec);
/* `frozen` may be NULL. */
void erg__minimum_freeze(struct erg_minimum_codec *codec, const uint8_t *frozen);

/* For both, the call's boxes must have been checked, and its tolerance may not be 0. */

/* Writes all of a record but its head, and gives the flags that its bell needs. For a frame that is invalid it writes
 * the minimum instead, and returns false. */
bool erg__minimum_write(struct erg_minimum_codec *codec, const struct erg_minimization *call, size_t frame,
                        struct erg_minimum_record *record, uint8_t *flags);
/* Writes the frame's minimum and, if that is ERG_OK, moves its atoms as far as they went from the record's places. */
void erg__minimum_read(struct erg_minimum_codec *codec, const struct erg_minimization *call, size_t frame,
                       const struct erg_minimum_record *record, const double *answer);

#endif
