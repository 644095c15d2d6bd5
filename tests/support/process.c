/* Child processes that cannot outlive their test. */
#include "tests/support/support.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define CANNOT_RUN 127

static pid_t fork_tied(void)
{
    fflush(NULL);
    pid_t parent = getpid(), pid = fork();
    require(pid >= 0);
    if (pid == 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent))
        _exit(CANNOT_RUN);
    return pid;
}

static void redirect(int descriptor, const char *path, int flags)
{
    int opened = open(path, flags | O_CLOEXEC, 0600);
    if (opened < 0 || dup2(opened, descriptor) < 0)
        _exit(CANNOT_RUN);
}

pid_t spawn_program(const char *const argv[], const char *out_path, const char *err_path)
{
    pid_t pid = fork_tied();
    if (pid > 0)
        return pid;
    redirect(STDIN_FILENO, "/dev/null", O_RDONLY);
    redirect(STDOUT_FILENO, out_path, O_WRONLY | O_CREAT | O_APPEND);
    redirect(STDERR_FILENO, err_path, O_WRONLY | O_CREAT | O_APPEND);
    execvp(argv[0], (char *const *)argv);
    perror(argv[0]);
    _exit(CANNOT_RUN);
}

pid_t fork_child(void (*body)(void *argument), void *argument)
{
    static const int caught_by_cmocka[] = { SIGFPE, SIGILL, SIGSEGV, SIGBUS, SIGSYS };
    pid_t pid = fork_tied();
    if (pid > 0)
        return pid;
    /* Left to itself, cmocka would note a failure and run the remaining tests in the child too. */
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    for (size_t i = 0; i < ERG_COUNT(caught_by_cmocka); i++)
        signal(caught_by_cmocka[i], SIG_DFL);
    body(argument);
    _exit(EXIT_SUCCESS);
}

void need_root(void)
{
    if (geteuid() != 0)
        skip();
}

void become_user(uid_t user, gid_t group)
{
    require(setgroups(1, &group) == 0 && setresgid(user, user, user) == 0 && setresuid(user, user, user) == 0);
    require(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0); /* A change of user clears it. */
}

int wait_child(pid_t pid)
{
    int status;
    while (waitpid(pid, &status, 0) < 0)
        require(errno == EINTR);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

bool is_running(pid_t child)
{
    siginfo_t ended = { 0 };
    require(waitid(P_PID, (id_t)child, &ended, WEXITED | WNOHANG | WNOWAIT) == 0);
    return ended.si_pid == 0;
}

/* One that has ended counts too. */
static bool thread_has_stopped(const char *stat_path)
{
    char line[128] = "";
    FILE *file = fopen(stat_path, "re");
    if (!file)
        return true;
    const char *name_end = fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    fclose(file);
    return !name_end || strchr("TtZX", name_end[2]);
}

void freeze(pid_t pid)
{
    require(kill(pid, SIGSTOP) == 0);
    glob_t threads;
    require(glob(text_of("/proc/%d/task/*/stat", pid), GLOB_NOSORT, NULL, &threads) == 0);
    for (size_t i = 0; i < threads.gl_pathc; i++)
        while (!thread_has_stopped(threads.gl_pathv[i]))
            usleep(100);
    globfree(&threads);
}

void *shared_memory(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(memory != MAP_FAILED);
    return memory;
}

bool has_sanitizer_report(const char *text)
{
    static const char summary[] = "ERROR SUMMARY: "; /* compute-sanitizer's, before its count */
    for (const char *at = text; (at = strstr(at, summary)); at++)
        if (at[strlen(summary)] != '0')
            return true;
    return strstr(text, "Sanitizer") || strstr(text, "runtime error:");
}

struct output run_program(const char *const argv[])
{
    const char *out_path = temp_file("out", ""), *err_path = temp_file("err", "");
    struct output output = { .status = wait_child(spawn_program(argv, out_path, err_path)) };
    output.out = read_text(out_path);
    output.err = read_text(err_path);
    if (has_sanitizer_report(output.err))
        fail_test("%s wrote:\n%s", argv[0], output.err);
    return output;
}
