/* The socket to an i-PI server. */
#ifndef ERG_CLI_IPI_LINK_H
#define ERG_CLI_IPI_LINK_H

#include "client/cli/cli.h"

#include <netdb.h>
#include <sys/un.h>

/* Besides an exit status, a call may return this: the server has left, as it may at any time between messages. */
#define IPI_ENDED (-1)
#define IPI_PEEK_BYTES 16

struct ipi_link {
    int socket;
    struct sockaddr_un local; /* its path is empty for TCP */
    char host[NI_MAXHOST], port[NI_MAXSERV];
    char peeked[IPI_PEEK_BYTES];
    size_t peeked_bytes; /* the last so many of them are still to be taken */
};

/* `address` is NAME, a path or HOST:PORT. ipi_link_close() follows, whatever the result. */
int ipi_link_init(struct ipi_link *link, const char *address);
/* Tries again for as long as nothing listens there, up to `seconds`. */
int ipi_link_connect(struct ipi_link *link, double seconds);
void ipi_link_close(struct ipi_link *link);

/* For the first bytes of a message, and for the rest, where an end is a failure. */
int ipi_link_await(struct ipi_link *link, void *bytes, size_t size);
int ipi_link_take(struct ipi_link *link, void *bytes, size_t size);
/* Fills `peeked` from within a message, and leaves those bytes to be taken. */
int ipi_link_peek(struct ipi_link *link);
int ipi_link_send(struct ipi_link *link, const void *bytes, size_t size);

#endif
