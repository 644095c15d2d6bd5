/* Stands in for the GPU engine in a build without CUDA. */
#include "kernels/engine.h"

int erg__gpu_engine_create(struct erg_engine **engine)
{
    (void)engine;
    return ERG_FAIL(ERG_E_UNSUPPORTED, "this ergd was built without CUDA: build it where nvcc is on the PATH");
}
