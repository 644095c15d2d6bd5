/* SplitMix64. */
#include "tests/support/support.h"

uint64_t random_bits(uint64_t *seed)
{
    uint64_t bits = *seed += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

size_t random_below(uint64_t *seed, size_t count)
{
    return random_bits(seed) % count;
}

double random_between(uint64_t *seed, double low, double high)
{
    return low + (high - low) * (double)(random_bits(seed) >> 11) * 0x1p-53;
}

size_t *random_order(uint64_t *seed, size_t count)
{
    size_t *order = allocate(count, sizeof(size_t));
    for (size_t k = 0; k < count; k++) {
        size_t other = random_below(seed, k + 1);
        order[k] = order[other];
        order[other] = k;
    }
    return order;
}
