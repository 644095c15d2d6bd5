#include "daemon/random_id.h"

#include "protocol/base.h"

#include <unistd.h>

int erg__random_id(char *id, size_t size)
{
    uint8_t bytes[ERG_ID_SIZE];
    if (getentropy(bytes, size) < 0)
        return ERG_FAIL(ERG_E_SYSTEM, "cannot get random bytes: %m");
    for (size_t i = 0; i < size - 1; i++)
        id[i] = "0123456789abcdef"[bytes[i] % 16];
    id[size - 1] = '\0';
    return 0;
}
