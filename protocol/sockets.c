#include "protocol/sockets.h"

#include "protocol/job.h"

#include <errno.h>
#include <glob.h>
#include <linux/limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <zlib.h>

#define LOGIN_FOLDERS "/run/user/"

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

/* A job often inherits folders that its node does not have. And a login's goes away when the user logs out of the node,
 * which a job outlasts. */
static bool may_hold_sockets(const char *folder)
{
    struct stat found;
    return folder && folder[0] == '/' && stat(folder, &found) == 0 && S_ISDIR(found.st_mode) &&
           access(folder, W_OK | X_OK) == 0 &&
           !(erg__job_id() && strncmp(folder, LOGIN_FOLDERS, strlen(LOGIN_FOLDERS)) == 0);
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

static unsigned long add_text(unsigned long key, const char *text)
{
    text = text ? text : "unset";
    return crc32_z(key, (const unsigned char *)text, strlen(text) + 1);
}

/* Where cgroups give each task a GPU of its own, all call theirs 0, and differ only in those that they are denied. */
static unsigned long add_denied_gpus(unsigned long key)
{
    glob_t devices = { 0 };
    glob("/dev/nvidia[0-9]*", 0, NULL, &devices);
    for (size_t i = 0; i < devices.gl_pathc; i++)
        if (access(devices.gl_pathv[i], R_OK | W_OK) < 0)
            key = add_text(key, devices.gl_pathv[i]);
    globfree(&devices);
    return key;
}

/* Callers share a private daemon only if they have the same version, devices and host, since nodes may share a folder.
 * In a job, the CPU engine's device is the step's cores. */
static unsigned long sharing_key(const char *engine)
{
    struct utsname host = { 0 };
    uname(&host);
    unsigned long key = add_text(add_text(0, ERG_VERSION), host.nodename);
    key = add_text(add_text(key, secure_getenv("CUDA_VISIBLE_DEVICES")), secure_getenv("CUDA_DEVICE_ORDER"));
    if (strcmp(engine, "cpu") != 0)
        return add_denied_gpus(key);
    const struct erg_cores cores = erg__job_id() ? erg__job_cores() : (struct erg_cores){ 0 };
    return crc32_z(key, (const unsigned char *)&cores, sizeof cores);
}

static int private_path(char path[ERG_PATH_SIZE], const char *name)
{
    const char *const places[] = { secure_getenv("XDG_RUNTIME_DIR"), secure_getenv("TMPDIR"), "/tmp" };
    for (size_t i = 0; i < ERG_COUNT(places); i++) {
        if (!may_hold_sockets(places[i]))
            continue;
        char folder[PATH_MAX / 2], socket[PATH_MAX];
        (void)snprintf(folder, sizeof folder, "%s/ergd-%u", places[i], geteuid());
        (void)snprintf(socket, sizeof socket, "%s/%s", folder, name);
        if (erg__socket_path(path, socket) == 0)
            return erg__make_private_folder(folder);
    }
    return ERG_FAIL(ERG_E_SYSTEM, "no folder can hold a daemon's socket; set TMPDIR to one with a short path");
}

int erg__private_socket_path(char path[ERG_PATH_SIZE], const char *engine)
{
    char job[32] = "", name[ERG_PATH_SIZE];
    if (erg__job_id())
        (void)snprintf(job, sizeof job, "-job%llu", strtoull(erg__job_id(), NULL, 10));
    engine = erg__job_engine(engine);
    (void)snprintf(name, sizeof name, "%s%s-%08lx.sock", engine, job, sharing_key(engine));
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
