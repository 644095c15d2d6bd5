#include "client/cli/ipi_link.h"

#include "client/cli/values.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define PREFIX "/tmp/ipi_" /* i-PI's own, for the name of a Unix socket */
#define MAX_PORT 65535
#define RETRY_US 20000
#define PATIENT_NS INT64_C(5000000000) /* until it says what it waits for */
#define LEAST_TRY_S 2
#define LINGER_S 2

int ipi_link_init(struct ipi_link *link, const char *address)
{
    *link = (struct ipi_link){ .socket = -1, .local.sun_family = AF_UNIX };
    const bool is_path = strchr(address, '/');
    const char *colon = strrchr(address, ':');
    if (is_path || !colon) {
        char *path = link->local.sun_path;
        const int room = sizeof link->local.sun_path;
        if (!*address || snprintf(path, room, "%s%s", is_path ? "" : PREFIX, address) >= room)
            return USAGE_ERROR("the path of i-PI's socket must have from 1 to %d bytes", room - 1);
        return 0;
    }
    const bool bracketed = *address == '[' && colon[-1] == ']';
    const int length = (int)(colon - address) - 2 * bracketed;
    size_t port = 0;
    if (!length || length >= NI_MAXHOST || !parse_count(&port, colon + 1, MAX_PORT))
        return USAGE_ERROR("\"%s\" will not do for HOST:PORT, as in localhost:31415", address);
    snprintf(link->host, sizeof link->host, "%.*s", length, address + bracketed);
    snprintf(link->port, sizeof link->port, "%zu", port);
    return 0;
}

/* Returns 0 or an errno. Linux bounds connect() by the timeout for sending. */
static int try_address(struct ipi_link *link, const struct addrinfo *address, int64_t deadline)
{
    const struct timeval bounded = { .tv_sec = MAX((deadline - now_ns()) / 1000000000, LEAST_TRY_S) }, endless = { 0 };
    const int on = 1, made = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (made < 0)
        return errno;
    setsockopt(made, SOL_SOCKET, SO_SNDTIMEO, &bounded, sizeof bounded);
    if (connect(made, address->ai_addr, address->ai_addrlen) < 0) {
        const int cause = errno == EINPROGRESS || errno == EAGAIN ? ETIMEDOUT : errno;
        close(made);
        return cause;
    }
    setsockopt(made, SOL_SOCKET, SO_SNDTIMEO, &endless, sizeof endless);
    if (address->ai_family != AF_UNIX) {
        setsockopt(made, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
        setsockopt(made, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
    }
    link->socket = made;
    return 0;
}

static bool is_not_up_yet(int cause)
{
    return cause == ENOENT || cause == ECONNREFUSED || cause == ETIMEDOUT;
}

/* A host may have an IPv6 address that is of no use, so one that is only not up yet tells the outcome. */
static int try_addresses(struct ipi_link *link, const struct addrinfo *addresses, int64_t deadline)
{
    int outcome = 0;
    for (const struct addrinfo *each = addresses; each; each = each->ai_next) {
        const int cause = try_address(link, each, deadline);
        if (!cause)
            return 0;
        outcome = is_not_up_yet(outcome) ? outcome : cause;
    }
    return outcome;
}

static int keep_trying(struct ipi_link *link, const struct addrinfo *addresses, const char *place, double seconds)
{
    const int64_t began = now_ns(), deadline = began + (int64_t)(seconds * 1e9);
    bool has_told = false;
    int cause = 0;
    while (is_not_up_yet(cause = try_addresses(link, addresses, deadline))) {
        if (now_ns() >= deadline)
            return fail("no i-PI listens at %s after %g s: %s; check <address> and mode in its <ffsocket>, or raise "
                        "--wait",
                        place, seconds, strerror(cause));
        if (!has_told && (has_told = now_ns() - began > PATIENT_NS))
            fail("waiting up to %g s for i-PI at %s", seconds, place);
        usleep(RETRY_US);
    }
    return cause ? fail("cannot reach i-PI at %s: %s", place, strerror(cause)) : 0;
}

int ipi_link_connect(struct ipi_link *link, double seconds)
{
    const struct addrinfo local = { .ai_family = AF_UNIX,
                                    .ai_addr = (struct sockaddr *)&link->local,
                                    .ai_addrlen = sizeof link->local };
    if (*link->local.sun_path)
        return keep_trying(link, &local, link->local.sun_path, seconds);
    struct addrinfo *found = NULL;
    const int error = getaddrinfo(link->host, link->port, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &found);
    if (error)
        return fail("cannot find the host %s: %s", link->host, gai_strerror(error));
    char place[NI_MAXHOST + NI_MAXSERV];
    snprintf(place, sizeof place, "%s:%s", link->host, link->port);
    const int status = keep_trying(link, found, place, seconds);
    freeaddrinfo(found);
    return status;
}

/* Closing with bytes unread would reset the connection, which kills i-PI's polling thread and leaves it hanging. */
void ipi_link_close(struct ipi_link *link)
{
    if (link->socket < 0)
        return;
    char unwanted[BUFSIZ];
    const int64_t deadline = now_ns() + LINGER_S * INT64_C(1000000000);
    setsockopt(link->socket, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ .tv_sec = LINGER_S }, sizeof(struct timeval));
    shutdown(link->socket, SHUT_WR);
    while (recv(link->socket, unwanted, sizeof unwanted, 0) > 0 && now_ns() < deadline)
        continue;
    close(link->socket);
}

static int receive(struct ipi_link *link, char *bytes, size_t size, bool may_end)
{
    size_t done = MIN(size, link->peeked_bytes);
    memcpy(bytes, link->peeked + IPI_PEEK_BYTES - link->peeked_bytes, done);
    link->peeked_bytes -= done;
    while (done < size) {
        const ssize_t count = TEMP_FAILURE_RETRY(recv(link->socket, bytes + done, size - done, MSG_WAITALL));
        if (count < 0 && errno != ECONNRESET)
            return fail("cannot read from i-PI: %m");
        if (count <= 0)
            return may_end && !done ? IPI_ENDED : fail("i-PI went away in the middle of a message");
        done += (size_t)count;
    }
    return 0;
}

int ipi_link_await(struct ipi_link *link, void *bytes, size_t size)
{
    return receive(link, bytes, size, true);
}

int ipi_link_take(struct ipi_link *link, void *bytes, size_t size)
{
    return receive(link, bytes, size, false);
}

int ipi_link_peek(struct ipi_link *link)
{
    const int status = ipi_link_take(link, link->peeked, IPI_PEEK_BYTES);
    link->peeked_bytes = IPI_PEEK_BYTES;
    return status;
}

int ipi_link_send(struct ipi_link *link, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t count =
            TEMP_FAILURE_RETRY(send(link->socket, (const char *)bytes + done, size - done, MSG_NOSIGNAL));
        if (count < 0)
            return errno == EPIPE || errno == ECONNRESET ? IPI_ENDED : fail("cannot write to i-PI: %m");
        done += (size_t)count;
    }
    return 0;
}
