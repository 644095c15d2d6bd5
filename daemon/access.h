/* Who may connect: the mode and the group of the sockets' files. */
#ifndef ERG_ACCESS_H
#define ERG_ACCESS_H

#include "daemon/config.h"

/* The umask under which to bind a socket, so that it admits nobody whom the config does not. */
mode_t erg__access_umask(const struct erg_config *config);
/* Gives the socket with that suffix the config's group and mode. It is never more open than before or after. */
int erg__access_apply(const struct erg_config *config, const char *suffix);

#endif
