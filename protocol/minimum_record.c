#include "protocol/minimum_record.h"

#include <assert.h>

/* An area's history of steps takes several times the room of its frame. */
#define AREA_IN_FRAMES 4

static_assert(sizeof(struct erg_minimum_record) <= ERG_MINIMUM_POSITIONS_AT, "the rules fit");

struct erg_record_shape erg__minimum_shape(size_t atoms, size_t sites)
{
    return erg__shape_with_areas(AREA_IN_FRAMES * sites, ERG_MINIMUM_BYTES(atoms), ERG_MINIMUM_WORDS + 3 * atoms);
}
