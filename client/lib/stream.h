/* A blocking Unix socket to a daemon, whose calls fail rather than hang or raise SIGPIPE. */
#ifndef ERG_STREAM_H
#define ERG_STREAM_H

#include "protocol/sockets.h"

struct erg_stream {
    int socket;
    ino_t inode; /* A forked child may have closed the descriptor and reused its number. */
};

#define ERG_NO_STREAM ((struct erg_stream){ .socket = -1 })

/* The path must fit a socket's address. Any call gives up after `seconds` with no progress. */
int erg__stream_connect(struct erg_stream *stream, const char *path, int seconds);
int erg__stream_set_patience(const struct erg_stream *stream, int seconds);
/* The process that connected ends the connection, though its children hold copies. A child only drops its copy. */
void erg__stream_close(struct erg_stream *stream, bool connected_here);

int erg__stream_send(const struct erg_stream *stream, const void *bytes, size_t size);
int erg__stream_receive(const struct erg_stream *stream, void *bytes, size_t size);
/* Returns the verdict's error. Unless `descriptor` is NULL, one must come with it, and the caller closes it. */
int erg__stream_receive_verdict(const struct erg_stream *stream, int *descriptor);

#endif
