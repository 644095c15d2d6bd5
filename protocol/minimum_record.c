#include "protocol/operation.h"

struct erg_record_shape erg__minimum_shape(size_t atoms, size_t sites)
{
    return erg__shape_with_areas(sites, 256 + 24 * atoms, 8 + 3 * atoms);
}
