/* The vectors in which the caller's loops read and write a lane. */
#ifndef ERG_LANE_VECTORS_H
#define ERG_LANE_VECTORS_H

#include "protocol/base.h"
#include "protocol/vectorised.h"

#ifdef __x86_64__
#include <emmintrin.h>
#endif

typedef double doubles __attribute__((vector_size(32), aligned(8), may_alias));
typedef uint64_t longs __attribute__((vector_size(32)));
typedef uint64_t loose_longs __attribute__((vector_size(32), aligned(8), may_alias));
typedef uint32_t ints __attribute__((vector_size(16), aligned(4), may_alias));
typedef float floats __attribute__((vector_size(16)));
typedef int32_t eight_ints __attribute__((vector_size(32), aligned(4), may_alias));

/* Frames go by faster than the hardware fetches ahead, and it stops at each page. */
#define AHEAD_BYTES 4096
#define FETCH(address, ahead) __builtin_prefetch((const char *)(address) + (ahead), 0, 2)
#define FETCH_NEAR(address, ahead) __builtin_prefetch((const char *)(address) + (ahead), 0, 3)

/* A fetch that takes the line from other caches, and stores that go past the cache. */
#ifdef __x86_64__
#define FETCH_TO_WRITE(address, ahead) __asm__ volatile("prefetchw %c1(%0)" : : "r"(address), "i"(ahead))
#define STREAM(to, value) _mm_stream_si128((__m128i *)(to), (__m128i)(value))
#define END_STREAM() _mm_sfence()
#else
#define FETCH_TO_WRITE(address, ahead) __builtin_prefetch((const char *)(address) + (ahead), 1)
#define STREAM(to, value) (*(to) = (value))
#define END_STREAM() ((void)0)
#endif

#endif
