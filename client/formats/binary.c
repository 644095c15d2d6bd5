#include "client/formats/binary.h"

int erg__take_xdr_reals(struct erg_reader *reader, double *values, size_t count, size_t real_bytes, double scale)
{
    const unsigned char *bytes = reader->scratch;
    int err = erg__input_take(&reader->lines.input, values ? reader->scratch : NULL, count * real_bytes);
    if (err || !values)
        return err;
    if (real_bytes == sizeof(float))
        for (size_t i = 0; i < count; i++)
            values[i] = scale * erg__load_float(bytes + i * sizeof(float), true);
    else
        for (size_t i = 0; i < count; i++)
            values[i] = scale * erg__load_double(bytes + i * sizeof(double), true);
    return 0;
}
