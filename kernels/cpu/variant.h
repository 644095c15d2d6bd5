/* The compilations of variant.c: each instruction set, in each precision. */
#ifndef ERG_CPU_VARIANT_H
#define ERG_CPU_VARIANT_H

#include "kernels/ops/job.h"

typedef enum erg_outcome erg_variant(struct erg_job *job);

erg_variant erg__serve_baseline_0, erg__serve_baseline_1;
erg_variant erg__serve_avx2_0, erg__serve_avx2_1;
erg_variant erg__serve_avx512_0, erg__serve_avx512_1;

#endif
