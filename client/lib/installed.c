/* `make install` compiles this file again, since only then is the place known. */
#include "client/lib/installed.h"

#ifndef ERG_INSTALLED_DAEMON
#define ERG_INSTALLED_DAEMON ""
#endif

const char erg__installed_daemon[] = ERG_INSTALLED_DAEMON;
