#include "client/cli/whole_file.h"

#include "client/cli/cli.h"
#include "client/cli/interrupt.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_LINKS 40
#define BUFFER_BYTES (1 << 17)

bool take_ending(const char *name, size_t *length, const char *ending)
{
    size_t size = strlen(ending);
    bool found = *length >= size && strncasecmp(name + *length - size, ending, size) == 0;
    *length -= found ? size : 0;
    return found;
}

static bool names_file(const char *path, const struct stat *file)
{
    struct stat about;
    return stat(path, &about) == 0 && about.st_dev == file->st_dev && about.st_ino == file->st_ino;
}

/* With both going to /dev/null, it makes no difference. */
bool is_standard_output(const char *path)
{
    struct stat output;
    return fstat(STDOUT_FILENO, &output) == 0 && names_file(path, &output) && !names_file("/dev/null", &output);
}

bool is_regular_file(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && S_ISREG(about.st_mode);
}

bool is_same_file(const char *path, const char *other)
{
    struct stat about;
    return stat(other, &about) == 0 && names_file(path, &about);
}

bool is_written_directly(const char *path)
{
    struct stat about;
    return is_standard_output(path) || (stat(path, &about) == 0 && !S_ISREG(about.st_mode));
}

static int fail_to_write(const struct whole_file *file)
{
    return fail("cannot write %s: %m", file->path);
}

/* The path of `name`, seen from the folder that holds `path`. Like the functions below, it sets errno if it fails. */
static bool find_beside(char found[PATH_MAX], const char *path, const char *name)
{
    const char *slash = *name == '/' ? NULL : strrchr(path, '/');
    char joined[PATH_MAX];
    errno = ENAMETOOLONG;
    if (snprintf(joined, PATH_MAX, "%.*s%s", slash ? (int)(slash + 1 - path) : 0, path, name) >= PATH_MAX)
        return false;
    memcpy(found, joined, strlen(joined) + 1);
    return true;
}

/* Unlike realpath(), it follows a link to a file that is not there yet. */
static bool follow_links(char target[PATH_MAX], const char *path)
{
    bool fits = find_beside(target, "", path);
    for (int links = 0; fits && links < MAX_LINKS; links++) {
        char next[PATH_MAX] = "";
        if (readlink(target, next, sizeof next - 1) < 0)
            return errno == EINVAL || errno == ENOENT;
        fits = find_beside(target, target, next);
    }
    errno = fits ? ELOOP : errno;
    return false;
}

static bool choose_temporary(struct whole_file *file)
{
    char name[64];
    snprintf(name, sizeof name, ".erg-%d-%" PRIx64, getpid(), (uint64_t)now_ns());
    if (!find_beside(file->temporary, file->target, name))
        return false;
    interrupt_removes(file->temporary);
    return true;
}

static int create_beside_target(struct whole_file *file)
{
    char folder[PATH_MAX];
    if (!follow_links(file->target, file->path) || !find_beside(folder, file->target, ".") ||
        (access(file->target, W_OK) < 0 && errno != ENOENT))
        return -1;
    int descriptor = access("/proc/self/fd", X_OK) == 0 ? open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666) : -1;
    if (descriptor < 0 && choose_temporary(file))
        descriptor = open(file->temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    struct stat old;
    if (descriptor >= 0 && stat(file->target, &old) == 0) {
        /* As much of the old file's ownership as this user may give. */
        if (fchown(descriptor, old.st_uid, old.st_gid) < 0 && fchown(descriptor, (uid_t)-1, old.st_gid) < 0)
            old.st_mode &= ~(mode_t)S_IRWXG;
        fchmod(descriptor, old.st_mode & ACCESSPERMS);
    }
    return descriptor;
}

int whole_file_open(struct whole_file *file, const char *path, bool compressed)
{
    file->path = path;
    file->descriptor = is_standard_output(path)    ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                       : is_written_directly(path) ? open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY)
                                                   : create_beside_target(file);
    if (file->descriptor < 0)
        return fail_to_write(file);
    file->stream = gzdopen(file->descriptor, compressed ? "w1" : "wT");
    if (!file->stream) {
        close(file->descriptor);
        return fail("out of memory");
    }
    gzbuffer(file->stream, BUFFER_BYTES);
    return 0;
}

int whole_file_check(const struct whole_file *file)
{
    int cause = Z_OK;
    const char *text = gzerror(file->stream, &cause), *after_name = strstr(text, ": ");
    return cause == Z_OK ? 0 : fail("cannot write %s: %s", file->path, after_name ? after_name + 2 : text);
}

int whole_file_restate(struct whole_file *file, const void *bytes, size_t size)
{
    gzflush(file->stream, Z_SYNC_FLUSH);
    int status = whole_file_check(file);
    return status || pwrite(file->descriptor, bytes, size, 0) == (ssize_t)size ? status : fail_to_write(file);
}

static bool give_name(struct whole_file *file)
{
    char unnamed[32];
    snprintf(unnamed, sizeof unnamed, "/proc/self/fd/%d", file->descriptor);
    return *file->temporary ||
           (choose_temporary(file) && linkat(AT_FDCWD, unnamed, AT_FDCWD, file->temporary, AT_SYMLINK_FOLLOW) == 0);
}

int whole_file_finish(struct whole_file *file)
{
    gzflush(file->stream, Z_FINISH);
    int status = whole_file_check(file);
    if (status || !*file->target)
        return status;
    if (fsync(file->descriptor) < 0 || !give_name(file) || rename(file->temporary, file->target) < 0)
        return fail_to_write(file);
    *file->temporary = *file->target = '\0';
    return 0;
}

void whole_file_close(struct whole_file *file)
{
    if (file->stream)
        gzclose(file->stream);
    if (*file->temporary)
        unlink(file->temporary);
    interrupt_removes(NULL);
}
