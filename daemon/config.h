/* The daemon's settings. config/ergd.json lists the defaults, and docs/daemon.md explains them. */
#ifndef ERG_CONFIG_H
#define ERG_CONFIG_H

#include "protocol/sockets.h"

enum erg_engine_choice { ERG_ENGINE_AUTO, ERG_ENGINE_GPU, ERG_ENGINE_CPU, ERG_ENGINE_CHOICES };

extern const char *const erg__engine_choices[ERG_ENGINE_CHOICES];

/* The config sets the first ERG_CONFIG_LIMITS. Those from ERG_LIMIT_USER_CLIENTS to there hold for each user. */
enum erg_limit {
    ERG_LIMIT_ATOMS,
    ERG_LIMIT_MESSAGE_BYTES,
    ERG_LIMIT_BATCH_FRAMES,
    ERG_LIMIT_USER_CLIENTS,
    ERG_LIMIT_USER_MESSAGE_BYTES,
    ERG_LIMIT_USER_HANDLES,
    ERG_LIMIT_USER_MODELS,
    ERG_LIMIT_USER_MODEL_BYTES,
    ERG_LIMIT_USER_PINNED_BYTES,
    ERG_LIMIT_USER_DEVICE_BYTES,
    ERG_CONFIG_LIMITS,
    ERG_LIMIT_HEAD_BYTES = ERG_CONFIG_LIMITS,
    ERG_LIMIT_ANSWER_NUMBERS,
    ERG_LIMIT_INLINE_NUMBERS,
    ERG_LIMIT_OPEN_REQUESTS,
    ERG_LIMIT_HANDLES,
    ERG_LIMIT_WAITING_CONNECTIONS,
    ERG_LIMIT_LANES,
    ERG_LIMITS
};

struct erg_limit_rule {
    const char *name;
    size_t usual; /* 0: a share of what the machine has */
    size_t least, most;
};

extern const struct erg_limit_rule erg__limit_rules[ERG_LIMITS];

#define ERG_SMALL_MESSAGE_BYTES 4096 /* No limit keeps out a message of this size, so a user can always release. */

struct erg_config {
    int engine;                 /* enum erg_engine_choice */
    char socket[ERG_PATH_SIZE]; /* empty: where this user's clients look */
    int socket_mode;
    int threads; /* 0: one a core */
    int park_after_ms;
    int exit_after_idle_s; /* 0: never */
    int hang_after_ms;
    int drain_s;
    gid_t socket_group; /* -1: as the file is made */
    int handshake_ms;
    int evict_unused_after_s, evict_loaded_after_s;
    size_t limits[ERG_CONFIG_LIMITS];
};

struct erg_config erg__config_defaults(void);
/* Changes what the file names, and leaves the rest. A failure may leave some settings changed. */
int erg__config_read(struct erg_config *config, const char *path);

#endif
