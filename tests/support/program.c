/* The life of a test program: its watchdog, its memory, its temporary folder and where its files lie. */
#include "tests/support/support.h"

#include <ftw.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <zlib.h>

#define DEFAULT_TIMEOUT_S 120

struct block {
    SLIST_ENTRY(block) link;
    max_align_t data[];
};

static SLIST_HEAD(, block) blocks;
/* Not under $TMPDIR, which may be too long a path for a socket. */
static char temp_root[] = "/tmp/erg-test-XXXXXX";
static pid_t first_process;

static void bark(int signal)
{
    static const char message[] = "the watchdog ended a test that hung\n";
    _exit(write(STDERR_FILENO, message, sizeof(message) - 1) < 0 ? EXIT_FAILURE : 128 + signal);
}

void watchdog(unsigned seconds)
{
    sigaction(SIGALRM, &(struct sigaction){ .sa_handler = bark }, NULL);
    alarm(seconds);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

__attribute__((constructor)) static void start_program(void)
{
    const char *timeout = getenv("ERG_TEST_TIMEOUT");
    watchdog(timeout ? (unsigned)strtoul(timeout, NULL, 10) : DEFAULT_TIMEOUT_S);
    cmocka_set_test_filter(getenv("ERG_TEST_FILTER"));
    setvbuf(stdout, NULL, _IOLBF, 0);
    first_process = getpid();
    if (!mkdtemp(temp_root)) {
        perror(temp_root);
        _exit(EXIT_FAILURE);
    }
    /* No test may reach the user's own daemons, or the system's. */
    unsetenv("ERG_SOCKET");
    setenv("XDG_RUNTIME_DIR", temp_root, 1);
    setenv("ERG_SERVICE_DIR", temp_folder(), 1);
}

__attribute__((destructor)) static void end_program(void)
{
    if (getpid() == first_process)
        nftw(temp_root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

void sleep_ms(int milliseconds)
{
    nanosleep(&(struct timespec){ milliseconds / 1000, milliseconds % 1000 * 1000000L }, NULL);
}

void *allocate(size_t count, size_t size)
{
    struct block *block = calloc(1, sizeof(*block) + count * size);
    require(block);
    SLIST_INSERT_HEAD(&blocks, block, link);
    return block->data;
}

void *copy_of(const void *from, size_t bytes)
{
    return memcpy(allocate(bytes, 1), from, bytes);
}

const char *text_of(const char *format, ...)
{
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    char *text = allocate(size, 1);
    vsnprintf(text, size, format, again);
    va_end(again);
    va_end(arguments);
    return text;
}

const char *temp_folder(void)
{
    const char *folder = mkdtemp((char *)text_of("%s/XXXXXX", temp_root));
    require(folder);
    return folder;
}

void open_folder(const char *folder)
{
    require(chmod(folder, 0755) == 0 && chmod(temp_root, 0711) == 0);
}

const char *temp_file(const char *name, const char *text)
{
    const char *path = text_of("%s/%s", temp_folder(), name);
    FILE *file = fopen(path, "we");
    require(file);
    fputs(text, file);
    require(fclose(file) == 0);
    return path;
}

const char *read_text(const char *path)
{
    gzFile file = path ? gzopen(path, "rbe") : NULL;
    if (!file)
        fail_test("cannot open %s", path ? path : "a file that is not in tests/data");
    char chunk[4096];
    size_t size = 0;
    for (int got; (got = gzread(file, chunk, sizeof(chunk))) > 0;)
        size += (size_t)got;
    char *text = allocate(size + 1, 1);
    require(gzrewind(file) == 0 && gzfread(text, 1, size, file) == size);
    gzclose(file);
    return text;
}

const char *built_path(const char *name)
{
    char *self = realpath("/proc/self/exe", NULL);
    require(self);
    const char *path = text_of("%s/%s", dirname(dirname(self)), name);
    free(self);
    return path;
}

const char *further_cases(void)
{
    const char *folder = getenv("ERG_REFERENCE");
    return folder && *folder ? folder : NULL;
}

const char *data_path(const char *name)
{
    const char *path = built_path(text_of("tests/data/%s", name));
    if (access(path, R_OK) != 0 && further_cases())
        path = text_of("%s/%s", further_cases(), name);
    return access(path, R_OK) == 0 ? path : NULL;
}
