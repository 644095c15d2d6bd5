/* Numbers in binary files. XDR, which XTC, TRR and NetCDF build on, is big-endian. */
#ifndef ERG_BINARY_H
#define ERG_BINARY_H

#include "client/formats/reader.h"

#include <endian.h>
#include <string.h>

/* A loop of such a length, over memory that cannot overlap, is vectorised even at -O2. */
#define ERG_WHOLE_VECTORS(count) ((count) & ~(size_t)31)

static inline uint32_t erg__load32(const void *bytes, bool big_endian)
{
    uint32_t word = 0;
    memcpy(&word, bytes, sizeof word);
    return big_endian ? be32toh(word) : le32toh(word);
}

static inline uint64_t erg__load64(const void *bytes, bool big_endian)
{
    uint64_t word = 0;
    memcpy(&word, bytes, sizeof word);
    return big_endian ? be64toh(word) : le64toh(word);
}

static inline float erg__load_float(const void *bytes, bool big_endian)
{
    return (union {
               uint32_t word;
               float value;
           }){ .word = erg__load32(bytes, big_endian) }
        .value;
}

static inline double erg__load_double(const void *bytes, bool big_endian)
{
    return (union {
               uint64_t word;
               double value;
           }){ .word = erg__load64(bytes, big_endian) }
        .value;
}

/* The integer that is word `index` of XDR data. */
static inline int32_t erg__xdr_int(const void *words, size_t index)
{
    return (int32_t)erg__load32((const char *)words + 4 * index, true);
}

/* Reads XDR floats or doubles, as `real_bytes` says, and scales them; with no `values`, passes over them.
 * They must fit the reader's scratch space. */
int erg__take_xdr_reals(struct erg_reader *reader, double *values, size_t count, size_t real_bytes, double scale);

#endif
