/* All the device code of the precision that ERG_DOUBLES names. */

#include "kernels/gpu/real.cuh"

#include "kernels/ops/physics.h"

#include "kernels/gpu/tiles.cuh"

#include "kernels/ops/evaluate.h"
