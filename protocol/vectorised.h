/* For the caller's loops over a lane, which are compiled once more for AVX2. */
#ifndef ERG_VECTORISED_H
#define ERG_VECTORISED_H

/* On x86 every load is an acquire. ThreadSanitizer knows neither that nor clones, which are picked before it runs.
 * Clang 14 gives a cloned function a name that no other file can call. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__) && !defined(__clang__)
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#define VECTOR_LOADS_ACQUIRE true
#else
#define VECTORISED
#define VECTOR_LOADS_ACQUIRE false
#endif

#endif
