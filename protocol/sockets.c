#include "protocol/sockets.h"

#include <errno.h>
#include <linux/limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

int erg__socket_path(char path[ERG_PATH_SIZE], const char *text)
{
    size_t length = strlen(text), limit = ERG_PATH_SIZE - sizeof ERG_LANE_SUFFIX;
    if (length == 0)
        return ERG_FAIL(ERG_E_ARGUMENT, "the path of the socket is empty");
    if (length > limit)
        return ERG_FAIL(ERG_E_LIMIT, "the path of a socket is too long, past the limit of %zu bytes: %s", limit, text);
    memcpy(path, text, length + 1);
    return 0;
}

const char *erg__socket_from_environment(void)
{
    const char *socket = secure_getenv("ERG_SOCKET");
    return socket && socket[0] ? socket : NULL;
}

/* Batch jobs often inherit an XDG_RUNTIME_DIR that their node does not have. */
static const char *runtime_folder(void)
{
    static const char *const variables[] = { "XDG_RUNTIME_DIR", "TMPDIR" };
    for (size_t i = 0; i < ERG_COUNT(variables); i++) {
        const char *folder = secure_getenv(variables[i]);
        if (folder && folder[0] == '/' && access(folder, W_OK | X_OK) == 0)
            return folder;
    }
    return "/tmp";
}

int erg__make_private_folder(const char *folder)
{
    struct stat found;
    if ((mkdir(folder, S_IRWXU) < 0 && errno != EEXIST) || lstat(folder, &found) < 0)
        return ERG_FAIL(ERG_E_SYSTEM, "cannot make %s: %m", folder);
    if (!S_ISDIR(found.st_mode) || found.st_uid != geteuid() || (found.st_mode & (S_IRWXG | S_IRWXO)))
        return ERG_FAIL(ERG_E_DAEMON, "%s must be your own folder with mode 0700; remove it, or set XDG_RUNTIME_DIR",
                        folder);
    return 0;
}

/* Callers share a private daemon only if they have the same version, job and devices. */
static unsigned long sharing_key(void)
{
    const char *parts[] = { ERG_VERSION, secure_getenv("SLURM_JOB_ID"), secure_getenv("CUDA_VISIBLE_DEVICES") };
    unsigned long key = 0;
    for (size_t i = 0; i < ERG_COUNT(parts); i++) {
        const char *part = parts[i] ? parts[i] : "unset";
        key = crc32_z(key, (const unsigned char *)part, strlen(part) + 1);
    }
    return key;
}

static int private_path(char path[ERG_PATH_SIZE], const char *name)
{
    char folder[PATH_MAX / 2], socket[PATH_MAX];
    (void)snprintf(folder, sizeof folder, "%s/ergd-%u", runtime_folder(), geteuid());
    (void)snprintf(socket, sizeof socket, "%s/%s", folder, name);
    int error = erg__socket_path(path, socket);
    if (error)
        return ERG_FAIL(error, "%s; set XDG_RUNTIME_DIR to a shorter folder", erg__message());
    return erg__make_private_folder(folder);
}

int erg__private_socket_path(char path[ERG_PATH_SIZE], const char *engine)
{
    char name[ERG_PATH_SIZE];
    (void)snprintf(name, sizeof name, "%s-%08lx.sock", engine, sharing_key());
    return private_path(path, name);
}

int erg__choosing_lock_path(char path[ERG_PATH_SIZE])
{
    return private_path(path, "choosing.lock");
}

void erg__verdict_packet_init(struct erg_verdict_packet *packet)
{
    memset(packet, 0, sizeof *packet);
    packet->part = (struct iovec){ .iov_base = &packet->verdict, .iov_len = sizeof packet->verdict };
    packet->header.msg_iov = &packet->part;
    packet->header.msg_iovlen = 1;
    packet->header.msg_control = packet->control;
    packet->header.msg_controllen = sizeof packet->control;
}
