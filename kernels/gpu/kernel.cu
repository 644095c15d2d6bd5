/* The resident kernel, as the host knows it. Its work is in worker.cu, which is compiled by way of PTX. */
#include "kernels/gpu/kernel.h"
#include "kernels/sabotage.h"

extern "C" __device__ void erg__gpu_work(struct erg_gpu_arguments arguments);

#ifdef ERG_SABOTAGE
__constant__ struct sabotage_plan erg__sabotage_on_device;
#endif

static __global__ void __launch_bounds__(ERG_GPU_THREADS, 1) resident(const struct erg_gpu_arguments arguments)
{
    erg__gpu_work(arguments);
}

const void *erg__gpu_kernel(void)
{
#ifdef ERG_SABOTAGE
    static const struct sabotage_plan asked = sabotage_asked();
    static const cudaError_t copied = cudaMemcpyToSymbol(erg__sabotage_on_device, &asked, sizeof asked);
#endif
    return (const void *)resident;
}
