/* Ids and tokens that nobody can guess. */
#ifndef ERG_RANDOM_ID_H
#define ERG_RANDOM_ID_H

#include <stddef.h>

/* Fills `size` bytes with random hexadecimal digits and a NUL. `size` is at most ERG_ID_SIZE. */
int erg__random_id(char *id, size_t size);

#endif
