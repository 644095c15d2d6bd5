#include "client/cli/spell.h"

#include "client/cli/label.h"

#include <math.h>
#include <pwd.h>
#include <stdbool.h>
#include <stdio.h>

/* A list of these is in rising order, and ends with an empty one. */
struct unit {
    double size;
    const char *name;
};

struct spelt spell_text(const char *text)
{
    struct spelt spelt;
    snprintf(spelt.text, sizeof spelt.text, "%s", text);
    hide_controls(spelt.text);
    return spelt;
}

static struct spelt spell_fixed(double number, int decimals, const char *unit)
{
    struct spelt spelt = { "-" };
    if (!isnan(number))
        snprintf(spelt.text, sizeof spelt.text, "%.*f%s", decimals, number, unit);
    return spelt;
}

/* Three figures, in the largest unit that fits. */
static struct spelt spell_scaled(double number, const struct unit *unit)
{
    while (unit[1].name && number >= 0.9995 * unit[1].size)
        unit++;
    double scaled = number / unit->size;
    bool whole = number == 0 || (unit->size == 1 && number == floor(number));
    return spell_fixed(scaled, whole || scaled >= 99.95 ? 0 : scaled >= 9.995 ? 1 : 2, unit->name);
}

struct spelt spell_whole(double number)
{
    return spell_fixed(number, 0, "");
}

struct spelt spell_count(double count)
{
    static const struct unit units[] = {
        { 1, "" }, { 1e3, "k" }, { 1e6, "M" }, { 1e9, "G" }, { 1e12, "T" }, { 0, NULL }
    };
    return spell_scaled(count, units);
}

struct spelt spell_bytes(double bytes)
{
    static const struct unit units[] = {
        { 1, " B" }, { 0x1p10, " KiB" }, { 0x1p20, " MiB" }, { 0x1p30, " GiB" }, { 0x1p40, " TiB" }, { 0, NULL },
    };
    return spell_scaled(bytes, units);
}

struct spelt spell_seconds(double seconds)
{
    static const struct unit units[] = {
        { 1e-6, " us" }, { 1e-3, " ms" }, { 1, " s" }, { 60, " min" }, { 3600, " h" }, { 86400, " days" }, { 0, NULL },
    };
    return spell_scaled(seconds, units);
}

struct spelt spell_microseconds(double microseconds)
{
    return spell_seconds(microseconds / 1e6);
}

struct spelt spell_share(double share)
{
    return spell_fixed(100 * share, 1, "%");
}

struct spelt spell_user(double uid)
{
    const struct passwd *account = uid >= 0 && uid < (uid_t)-1 ? getpwuid((uid_t)uid) : NULL;
    return account ? spell_text(account->pw_name) : spell_whole(uid);
}
