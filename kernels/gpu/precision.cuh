/* All the device code of the variant that ERG_DOUBLES and ERG_PLAIN name. */

#include "kernels/ops/steps.h"

#include "kernels/gpu/claims.cuh"
#include "kernels/gpu/place.cuh"
#include "kernels/gpu/real.cuh"

#include "kernels/ops/physics.h"

#include "kernels/gpu/tiles.cuh"

#include "kernels/ops/evaluate.h"

#include "kernels/gpu/answer.cuh"
#include "kernels/gpu/list.cuh"
#include "kernels/gpu/search.cuh"
#include "kernels/gpu/sort.cuh"
#include "kernels/gpu/spread.cuh"

#if !ERG_PLAIN
#include "kernels/ops/operate.h"

#include "kernels/gpu/held.cuh"
#endif
