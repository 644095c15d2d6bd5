/* Moving words into and out of a lane, as fast as a core can. */
#ifndef ERG_LANE_COPY_H
#define ERG_LANE_COPY_H

#include "protocol/base.h"

/* Copies past the cache. `to` starts a cache line, and `bytes` is a multiple of 16. No release orders such copies
 * until erg__end_streaming(). */
void erg__copy_streamed(void *to, const void *from, size_t bytes);
void erg__end_streaming(void);
/* The same with one byte. It ends the streaming itself. */
void erg__fill_streamed(void *to, uint8_t byte, size_t bytes);

/* Takes an answer's reals from `*taken` on, as far as they have arrived (lane.h). True once it has all `count`. */
bool erg__take_reals(double *to, void *from, bool wide, size_t count, size_t *taken);

#endif
