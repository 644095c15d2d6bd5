#include "client/formats/binary.h"

#include "protocol/vectorised.h"

static inline void widen(double *restrict values, const unsigned char *restrict bytes, size_t count, size_t real_bytes,
                         double scale)
{
    for (size_t i = 0; i < count; i++)
        values[i] = scale * (real_bytes == sizeof(float) ? erg__load_float(bytes + i * sizeof(float), true)
                                                         : erg__load_double(bytes + i * sizeof(double), true));
}

VECTORISED static void widen_all(double *restrict values, const unsigned char *restrict bytes, size_t count,
                                 size_t real_bytes, double scale)
{
    const size_t done = real_bytes == sizeof(float) ? ERG_WHOLE_VECTORS(count) : 0;
    widen(values, bytes, ERG_WHOLE_VECTORS(done), sizeof(float), scale);
    widen(values + done, bytes + done * real_bytes, count - done, real_bytes, scale);
}

int erg__take_xdr_reals(struct erg_reader *reader, double *values, size_t count, size_t real_bytes, double scale)
{
    int err = erg__input_take(&reader->lines.input, values ? reader->scratch : NULL, count * real_bytes);
    if (!err && values)
        widen_all(values, reader->scratch, count, real_bytes, scale);
    return err;
}
