/* A Unix socket to a daemon, whose calls neither sleep nor raise SIGPIPE. */
#ifndef ERG_STREAM_H
#define ERG_STREAM_H

#include "protocol/deadline.h"
#include "protocol/sockets.h"

/* Whatever talks to a daemon may return one of these, besides 0 and the errors of erg.h. After a positive one, repeat
 * the call once that wait is over: it goes on from where it was. */
enum {
    ERG_WAIT_TO_READ = POLLIN,
    ERG_WAIT_TO_WRITE = POLLOUT,
    ERG_WAIT_A_MOMENT = POLLPRI, /* for something that no descriptor announces */
    ERG_E_GONE = -100,           /* The daemon is absent or leaving, and may come back. Never shown to the user. */
};

struct erg_stream {
    int socket;
    ino_t inode; /* A forked child may have closed the descriptor and reused its number. */
    uid_t owner; /* of the process that listens */
};

#define ERG_NO_STREAM ((struct erg_stream){ .socket = -1 })

/* The path must fit a socket's address. */
int erg__stream_connect(struct erg_stream *stream, const char *path);
/* Ends the connection, though forked children hold copies. */
void erg__stream_close(struct erg_stream *stream);
/* Drops only this process's copy, as a forked child must. */
void erg__stream_drop(struct erg_stream *stream);

/* `*done` counts the bytes moved so far. */
int erg__stream_send(const struct erg_stream *stream, const void *bytes, size_t size, size_t *done);
int erg__stream_receive(const struct erg_stream *stream, void *bytes, size_t size, size_t *done);
/* Returns the verdict's error. Unless `descriptor` is NULL, one must come with it, and the caller closes it. */
int erg__stream_receive_verdict(const struct erg_stream *stream, int *descriptor);

#endif
