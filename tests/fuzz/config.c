/* The daemon's config file. */
#include "daemon/config.h"

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct erg_config config = erg__config_defaults();
    erg__config_read(&config, file_of(data, size));
    return 0;
}
