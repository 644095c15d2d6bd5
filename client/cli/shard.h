/* --shard: which of several tasks this is, and what that gives it. Each task takes one run of the chosen frames, so
 * outputs that are put end to end in the order of the shards are the output of a single task. */
#ifndef ERG_CLI_SHARD_H
#define ERG_CLI_SHARD_H

#include "client/cli/cli.h"

#define MAX_SHARDS 1000000

/* "I/N" or "slurm". Returns false for text that will not do. */
bool parse_shard(struct shard *shard, const char *text);
/* Once the options are whole: asks Slurm if need be, and gives --out a name that no other shard has. */
int shard_settle(struct options *options);
/* How many of `total` things come before shard `index`, which may be the count. Earlier shards take the odd ones. */
size_t shard_start(const struct shard *shard, size_t index, size_t total);

#endif
