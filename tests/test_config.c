/* The daemon's config file and command line. */
#include "daemon/config.h"
#include "tests/watch_daemon.h"

#include <string.h>
#include <sys/stat.h>

#define run_ergd(...) run_program((const char *const[]){ built_path("bin/ergd"), __VA_ARGS__, NULL })

static void the_shipped_file_lists_every_default(void **state)
{
    (void)state;
    /* A key that the file lacked would keep the value that it has here. */
    struct erg_config config, defaults = erg__config_defaults();
    memset(&config, 0x55, sizeof config);
    memset(config.socket, 0, sizeof config.socket);
    assert_ok(erg__config_read(&config, built_path("config/ergd.json")));
    assert_memory_equal(&config, &defaults, sizeof config);
    assert_contains(read_text(built_path("config/ergd.json")), "\"socket\": \"\"");
}

static void each_key_sets_its_setting(void **state)
{
    (void)state;
    struct erg_config config = erg__config_defaults();
    struct erg_config want = {
        ERG_ENGINE_CPU, "/a/b", 0604, 3, 4, 5, 600, 7, 0, 800, 9, 10, { 11, 12000, 13, 14, 15, 16, 17, 18, 19, 20e9 },
    };
    const char *text = "{\"engine\": \"cpu\", \"socket\": \"/a/b\", \"socket_mode\": \"0604\", \"threads\": 3, "
                       "\"park_after_ms\": 4, \"exit_after_idle_s\": 5, \"hang_after_ms\": 600, \"drain_s\": 7, "
                       "\"socket_group\": \"root\", \"handshake_ms\": 800, \"evict_unused_after_s\": 9, "
                       "\"evict_loaded_after_s\": 10, \"limits\": {\"atoms\": 11, \"message_bytes\": 12000, "
                       "\"batch_frames\": 13, \"user_clients\": 14, \"user_message_bytes\": 15, \"user_handles\": 16, "
                       "\"user_models\": 17, \"user_model_bytes\": 18, \"user_pinned_bytes\": 19, "
                       "\"user_device_bytes\": 20e9}}\n";
    assert_ok(erg__config_read(&config, temp_file("c.json", text)));
    assert_memory_equal(&config, &want, sizeof config);
}

static void a_bad_config_stops_the_daemon_and_names_the_cause(void **state)
{
    (void)state;
    const char *cases[][2] = {
        { "{\"thread\": 2}", "unknown key \"thread\"" },
        { "{\"a\\nb\": 2}", "unknown key \"a?b\"" },
        { "{\"threads\": 1, \"threads\": 2}", "repeated key" },
        { "{\"threads\": -1}", "\"threads\" must be a whole number" },
        { "{\"engine\": \"tpu\"}", "auto, gpu, cpu" },
        { "{\"socket_mode\": 660}", "octal" },
        { "{\"socket_mode\": \"0680\"}", "octal" },
        { "{\"socket_group\": \"no such group\"}", "there is no group \"no such group\"" },
        { "{\"limits\": {\"lanes\": 5}}", "unknown key \"lanes\" in \"limits\"" },
        { "{\"limits\": {\"user_handles\": 4097}}", "\"user_handles\" must be a whole number from 0 to 4096" },
        { "{\"limits\": {\"user_device_bytes\": \"8G\"}}", "\"user_device_bytes\" must be a whole number" },
        { "{\n\"threads\": 1,,\n}", "line 2" },
        { text_of("{\"socket\": \"/%0110d\"}", 0), "too long" },
        { text_of("{}%70000s", ""), "limit" },
    };
    for (size_t i = 0; i < ERG_COUNT(cases); i++) {
        struct output output = run_ergd("--config", temp_file("bad.json", cases[i][0]));
        assert_int_equal(output.status, 1);
        assert_contains(output.err, "bad.json");
        assert_contains(output.err, cases[i][1]);
    }
    assert_contains(run_ergd("--config", text_of("%s/none.json", temp_folder())).err, "no such file");
}

static void usage_is_explained(void **state)
{
    (void)state;
    assert_string_equal(run_ergd("--version").out, "ergd " ERG_VERSION "\n");
    assert_contains(run_ergd("--help").out, "--config FILE");
    assert_int_equal(run_ergd("--engine", "tpu").status, 2);
    assert_int_equal(run_ergd("--frobnicate").status, 2);
    assert_int_equal(run_ergd("stray").status, 2);
}

static void options_override_the_file_and_the_rest_of_it_applies(void **state)
{
    (void)state;
    const char *config = text_of("{\"engine\": \"gpu\", \"socket\": \"%s/other\", \"socket_mode\": \"0640\", "
                                 "\"threads\": 3}",
                                 temp_folder());
    struct daemon daemon = daemon_start_with(config, "cpu", NULL);
    erg_client *client = daemon_connect(&daemon);
    assert_string_equal(erg_engine(client), "cpu");
    assert_near(status_of(client, "workers"), 3, 0);
    for (int lane = 0; lane < 2; lane++) {
        struct stat socket;
        require(stat(text_of("%s%s", daemon.socket, lane ? ".lane" : ""), &socket) == 0);
        assert_int_equal(socket.st_mode & 0777, 0640);
    }
    erg_disconnect(client);
    daemon_stop(&daemon);
}

static void with_no_device_auto_says_why_and_gpu_fails(void **state)
{
    (void)state;
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    struct daemon daemon = daemon_start_with(NULL, "auto", NULL);
    assert_contains(read_text(daemon.log), "choosing the cpu engine, as the gpu engine cannot start: ");
    daemon_stop(&daemon);
    struct output output = run_ergd("--engine", "gpu", "--socket", daemon.socket);
    assert_int_equal(output.status, 1);
    assert_contains(output.err, "cannot start the gpu engine: ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_shipped_file_lists_every_default),
        cmocka_unit_test(each_key_sets_its_setting),
        cmocka_unit_test(a_bad_config_stops_the_daemon_and_names_the_cause),
        cmocka_unit_test(usage_is_explained),
        cmocka_unit_test(options_override_the_file_and_the_rest_of_it_applies),
        cmocka_unit_test(with_no_device_auto_says_why_and_gpu_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
