/* The compressed positions of one XTC frame. */
#ifndef ERG_XTC_PACKING_H
#define ERG_XTC_PACKING_H

#include "protocol/base.h"

#define ERG_XTC_MAX_BYTES_AN_ATOM 13 /* three whole words, and a run's six bits */
#define ERG_XTC_OVERRUN 128          /* one group of atoms, and a word */

struct erg_xtc_packing {
    double precision;              /* grid points a nm */
    int32_t lowest[3], highest[3]; /* the corners of the grid */
    int32_t step_bits;             /* at the start */
    const unsigned char *bytes;    /* ERG_XTC_OVERRUN more than `size` must be readable */
    uint64_t size;
};

int erg__xtc_unpack(double *positions, size_t atoms, const struct erg_xtc_packing *packing);

#endif
