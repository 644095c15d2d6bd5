#include "client/lib/patience.h"

#include <cjson/cJSON.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <sys/random.h>

#define LEAST_LOOKS 16

int64_t erg__patience_ns = 60 * ERG_NS_PER_SECOND;

int erg__default_timeout(int *timeout_ms)
{
    const char *text = secure_getenv("ERG_TIMEOUT");
    *timeout_ms = -1;
    if (!text || !text[0])
        return 0;
    cJSON *number = cJSON_ParseWithOpts(text, NULL, true); /* Unlike strtod(), it takes a point in any locale. */
    double seconds = cJSON_GetNumberValue(number);
    cJSON_Delete(number);
    if (!(seconds > 0))
        return ERG_FAIL(ERG_E_ARGUMENT, "ERG_TIMEOUT is \"%s\"; expected seconds above 0, such as 30 or 0.5", text);
    *timeout_ms = (int)fmin(ceil(seconds * 1000), INT_MAX);
    return 0;
}

static int64_t longest_gap(const struct erg_vigil *vigil)
{
    return ERG_MIN(vigil->limit_ns / LEAST_LOOKS, ERG_NS_PER_SECOND);
}

bool erg__vigil_is_over(struct erg_vigil *vigil, int64_t now)
{
    vigil->spent_ns += ERG_MIN(now - vigil->looked_ns, longest_gap(vigil));
    vigil->looked_ns = now;
    return vigil->spent_ns >= vigil->limit_ns;
}

int64_t erg__vigil_next_look(const struct erg_vigil *vigil)
{
    return vigil->looked_ns + ERG_MIN(longest_gap(vigil), vigil->limit_ns - vigil->spent_ns);
}

double erg__jitter(void)
{
    uint16_t bits = 0;
    (void)!getrandom(&bits, sizeof bits, GRND_NONBLOCK);
    return bits / 65536.0;
}
