/* ergd's command line. */
#ifndef ERG_OPTIONS_H
#define ERG_OPTIONS_H

#include "daemon/config.h"

#define ERG_KEEP_GOING (-1)

struct erg_options {
    const char *config, *socket; /* or NULL */
    int engine;                  /* -1 if not given */
    bool private;
};

/* Returns an exit status, or ERG_KEEP_GOING. */
int erg__options_read(struct erg_options *options, int argc, char **argv);
/* The defaults, then the config file as it is now, then the options. */
int erg__options_configure(const struct erg_options *options, struct erg_config *config);

#endif
