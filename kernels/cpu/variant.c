/* The CPU's physics, compiled once for each instruction set and precision under the name ERG_VARIANT. */
#include "kernels/cpu/variant.h"

#include "kernels/cpu/gang.h"
#include "kernels/cpu/real.h"

#include "kernels/ops/physics.h"

#include "kernels/cpu/tiles.h"

#include "kernels/ops/evaluate.h"

#include "kernels/cpu/answer.h"
#include "kernels/cpu/list.h"
#include "kernels/cpu/search.h"
#include "kernels/cpu/sort.h"
#include "kernels/cpu/spread.h"

#include "kernels/ops/operate.h"

#include "kernels/cpu/held.h"

enum erg_outcome ERG_VARIANT(struct erg_job *job)
{
    return job->order.operation ? operate(job) : serve(job);
}
