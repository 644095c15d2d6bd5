/* Where a daemon's sockets are, and what passes over the second one before it becomes a lane's. */
#ifndef ERG_SOCKETS_H
#define ERG_SOCKETS_H

#include "protocol/base.h"

#include <sys/socket.h>

#define ERG_PATH_SIZE 108 /* of a Unix socket's address */
#define ERG_LANE_SUFFIX ".lane"
#define ERG_SUFFIXED_SIZE (ERG_PATH_SIZE + 8) /* holds a socket's path with any of our suffixes */

/* Copies the path of a daemon's socket, if it leaves room for the suffix of the lane socket. */
int erg__socket_path(char path[ERG_PATH_SIZE], const char *text);
/* $ERG_SOCKET, or NULL if it is unset or empty. */
const char *erg__socket_from_environment(void);
/* The socket of this user's private daemon for an engine: "auto", "gpu" or "cpu". Makes and checks its folder. */
int erg__private_socket_path(char path[ERG_PATH_SIZE], const char *engine);
/* The file that this user's processes lock while they choose a service. Makes and checks the same folder. */
int erg__choosing_lock_path(char path[ERG_PATH_SIZE]);
/* Makes a folder with mode 0700, or checks that it is this user's own with that mode. */
int erg__make_private_folder(const char *folder);

/* The client sends its token, and gets a verdict with the lane's descriptor. It maps the lane, sends one byte, and
 * gets a second verdict once the lane is served. */
#define ERG_TOKEN_BYTES 32

struct erg_verdict {
    int32_t error;
    char message[252];
};

/* A verdict as sendmsg() and recvmsg() take it, with room for one descriptor. */
struct erg_verdict_packet {
    struct msghdr header;
    struct iovec part;
    struct erg_verdict verdict;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

void erg__verdict_packet_init(struct erg_verdict_packet *packet);

#endif
