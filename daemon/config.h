/* The daemon's settings. config/ergd.json lists the defaults, and docs/daemon.md explains them. */
#ifndef ERG_CONFIG_H
#define ERG_CONFIG_H

#include "protocol/sockets.h"

enum erg_engine_choice { ERG_ENGINE_AUTO, ERG_ENGINE_GPU, ERG_ENGINE_CPU, ERG_ENGINE_CHOICES };

extern const char *const erg__engine_choices[ERG_ENGINE_CHOICES];

struct erg_config {
    int engine;                 /* enum erg_engine_choice */
    char socket[ERG_PATH_SIZE]; /* empty: where this user's clients look */
    int socket_mode;
    int threads; /* 0: one a core */
    int park_after_ms;
    int exit_after_idle_s; /* 0: never */
    int hang_after_ms;
    int drain_s;
};

struct erg_config erg__config_defaults(void);
/* Changes what the file names, and leaves the rest. A failure may leave some settings changed. */
int erg__config_read(struct erg_config *config, const char *path);

#endif
