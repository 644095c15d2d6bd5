/* Which callers in Slurm jobs share a private daemon, and where its socket is. tests/slurm does more, under Slurm. */
#include "protocol/job.h"
#include "protocol/sockets.h"
#include "tests/watch_daemon.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#define NOBODY 65534

static struct erg_cores given;

static int enter_job(void **state)
{
    (void)state;
    return setenv("XDG_RUNTIME_DIR", temp_folder(), 1) | setenv("TMPDIR", temp_folder(), 1) |
           setenv("SLURM_JOB_ID", "41", 1) | unsetenv("SLURM_CPU_BIND_LIST") | unsetenv("SLURM_GPUS_ON_NODE") |
           unsetenv("CUDA_VISIBLE_DEVICES") | unsetenv("CUDA_DEVICE_ORDER") | unsetenv("ERG_SOCKET") |
           sched_setaffinity(0, sizeof given.sets, given.sets);
}

static const char *socket_for(const char *engine)
{
    char path[ERG_PATH_SIZE];
    assert_ok(erg__private_socket_path(path, engine));
    return text_of("%s", path);
}

static const char *socket_with(const char *name, const char *value)
{
    setenv(name, value, 1);
    return socket_for("auto");
}

static void each_job_and_each_device_has_its_own(void **state)
{
    (void)state;
    const char *first = socket_with("CUDA_VISIBLE_DEVICES", "0");
    assert_contains(first, "/auto-job41-");
    assert_string_equal(socket_with("SLURM_PROCID", "3"), first);
    assert_string_equal(socket_with("SLURM_STEP_ID", "2"), first);
    assert_contains(socket_with("SLURM_JOB_ID", "42"), "/auto-job42-");
    setenv("SLURM_JOB_ID", "41", 1);
    const char *second = socket_with("CUDA_VISIBLE_DEVICES", "1");
    assert_string_not_equal(second, first);
    assert_string_not_equal(socket_with("CUDA_DEVICE_ORDER", "PCI_BUS_ID"), second);
}

static void a_job_that_was_given_no_gpu_takes_none_unasked(void **state)
{
    (void)state;
    assert_string_equal(socket_for("auto"), socket_for("cpu"));
    assert_contains(socket_for("gpu"), "/gpu-");
    erg_client *client;
    assert_ok(erg_connect(&client, NULL, NULL));
    assert_string_equal(erg_engine(client), "cpu");
    require(kill((pid_t)status_of(client, "pid"), SIGTERM) == 0);
    erg_disconnect(client);
    assert_contains(socket_with("SLURM_GPUS_ON_NODE", "1"), "/auto-");
    unsetenv("SLURM_GPUS_ON_NODE");
    assert_contains(socket_with("SLURM_JOB_ID", ""), "/auto-");
}

static int nth_core(int wanted)
{
    for (int core = 0; core < 8 * (int)sizeof given; core++)
        if (CPU_ISSET_S(core, sizeof given.sets, given.sets) && !wanted--)
            return core;
    skip();
    return 0;
}

static const char *mask_of(int core)
{
    return text_of("0x%X%.*d", 1 << core % 4, core / 4, 0);
}

static const char *socket_on(int core, const char *engine)
{
    struct erg_cores one = { 0 };
    CPU_SET_S(core, sizeof one.sets, one.sets);
    require(sched_setaffinity(0, sizeof one.sets, one.sets) == 0);
    return socket_for(engine);
}

static void the_cpu_engine_has_the_cores_of_the_step(void **state)
{
    (void)state;
    const int one = nth_core(0), other = nth_core(1);
    const char *alone = socket_on(one, "cpu");
    assert_string_not_equal(socket_on(other, "cpu"), alone);
    assert_string_equal(socket_on(one, "gpu"), socket_on(other, "gpu"));
    setenv("SLURM_CPU_BIND_LIST", text_of("%s,0x3000000000000000000000000000F", mask_of(other)), 1);
    assert_string_equal(socket_on(one, "cpu"), alone);
    setenv("SLURM_CPU_BIND_LIST", text_of("%s,%s,junk", mask_of(one), mask_of(other)), 1);
    assert_string_equal(socket_on(one, "cpu"), alone);

    setenv("SLURM_CPU_BIND_LIST", text_of("%s,%s", mask_of(one), mask_of(other)), 1);
    assert_string_equal(socket_on(one, "cpu"), socket_on(other, "cpu"));
    erg_client *client;
    assert_ok(erg_connect(&client, NULL, "cpu"));
    assert_near(status_of(client, "workers"), 2, 0);
    struct erg_cores after;
    require(sched_getaffinity(0, sizeof after.sets, after.sets) == 0);
    assert_int_equal(CPU_COUNT_S(sizeof after.sets, after.sets), 1);
    require(kill((pid_t)status_of(client, "pid"), SIGTERM) == 0);
    erg_disconnect(client);
}

static void a_folder_that_cannot_hold_the_socket_is_passed_by(void **state)
{
    (void)state;
    const char *wanted = text_of("%s/ergd-%u/", getenv("TMPDIR"), geteuid());
    const char *deep = text_of("%s/%090d", temp_folder(), 0), *file = temp_file("file", "");
    require(mkdir(deep, 0700) == 0 && chmod(file, 0700) == 0);
    const char *const useless[] = { "", "relative", text_of("%s/gone", temp_folder()), file, deep };
    for (size_t i = 0; i < ERG_COUNT(useless); i++)
        assert_contains(socket_with("XDG_RUNTIME_DIR", useless[i]), wanted);
    unsetenv("XDG_RUNTIME_DIR");
    assert_contains(socket_for("auto"), wanted);
}

static void make_file(const char *path, uid_t owner)
{
    const int file = open(path, O_CREAT | O_WRONLY | O_CLOEXEC, 0600);
    require(file >= 0 && fchown(file, owner, 0) == 0);
    close(file);
}

static void note_socket_of_nobody(void *path)
{
    become_user(NOBODY, NOBODY);
    assert_ok(erg__private_socket_path(path, "gpu"));
}

/* Files that it may not open stand in for the devices that a cgroup denies it. */
static const char *socket_of_task_with_gpu(int gpu)
{
    char *path = shared_memory(ERG_PATH_SIZE);
    make_file("/dev/nvidia0", gpu == 0 ? NOBODY : 0);
    make_file("/dev/nvidia1", gpu == 1 ? NOBODY : 0);
    assert_int_equal(wait_child(fork_child(note_socket_of_nobody, path)), 0);
    return path;
}

/* It has mounts and a host name of its own. */
static void pose_as_a_node(void *is_allowed)
{
    if (unshare(CLONE_NEWNS | CLONE_NEWUTS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
        return;
    *(bool *)is_allowed = true;
    require(mount("none", "/dev", "tmpfs", 0, NULL) == 0 && mount("none", "/run", "tmpfs", 0, NULL) == 0);
    require(mkdir("/run/user", 0755) == 0 && mkdir("/run/user/0", 0700) == 0);
    assert_contains(socket_with("XDG_RUNTIME_DIR", "/run/user/0"), getenv("TMPDIR"));
    assert_contains(socket_with("SLURM_JOB_ID", ""), "/run/user/0/");
    setenv("SLURM_JOB_ID", "41", 1);

    const char *here = socket_with("XDG_RUNTIME_DIR", "/run");
    require(sethostname("other-node", strlen("other-node")) == 0);
    assert_string_not_equal(socket_for("auto"), here);

    setenv("CUDA_VISIBLE_DEVICES", "0", 1);
    assert_string_equal(socket_of_task_with_gpu(0), socket_of_task_with_gpu(0));
    assert_string_not_equal(socket_of_task_with_gpu(0), socket_of_task_with_gpu(1));
}

static void logins_hosts_and_hidden_gpus_are_told_apart(void **state)
{
    (void)state;
    need_root();
    bool *is_allowed = shared_memory(sizeof *is_allowed);
    assert_int_equal(wait_child(fork_child(pose_as_a_node, is_allowed)), 0);
    if (!*is_allowed)
        skip();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(each_job_and_each_device_has_its_own, enter_job),
        cmocka_unit_test_setup(a_job_that_was_given_no_gpu_takes_none_unasked, enter_job),
        cmocka_unit_test_setup(the_cpu_engine_has_the_cores_of_the_step, enter_job),
        cmocka_unit_test_setup(a_folder_that_cannot_hold_the_socket_is_passed_by, enter_job),
        cmocka_unit_test_setup(logins_hosts_and_hidden_gpus_are_told_apart, enter_job),
    };
    sched_getaffinity(0, sizeof given.sets, given.sets);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
