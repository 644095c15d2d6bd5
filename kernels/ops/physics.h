/* All that an engine's tiles.h builds on, in order. */

#undef ERG_LOOP
#if ERG_PLAIN
#define ERG_LOOP ERG_FN
#else
#define ERG_LOOP ERG_APART
#endif

#include "kernels/terms/vector.h"

#include "kernels/terms/bonded.h"
#include "kernels/terms/born.h"
#include "kernels/terms/nonbonded.h"
#include "kernels/terms/restraint.h"

#include "kernels/terms/ewald.h"

#include "kernels/ops/geometry.h"
#include "kernels/ops/sums.h"

#include "kernels/ops/variables.h"

#include "kernels/ops/pairs.h"
#include "kernels/ops/rows.h"
