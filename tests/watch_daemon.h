/* For tests of the daemon's life: its status, and a known answer to tell that it serves. */
#ifndef ERG_TESTS_WATCH_DAEMON_H
#define ERG_TESTS_WATCH_DAEMON_H

#include "tests/support/support.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

/* True and false are 1 and 0. */
static inline double status_of(erg_client *client, const char *key)
{
    char *text;
    assert_ok(erg_daemon_status(client, &text));
    cJSON *status = parse_json(text);
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(status, key);
    double value = cJSON_IsBool(item) ? cJSON_IsTrue(item) : json_number(status, key);
    cJSON_Delete(status);
    free(text);
    return value;
}

/* The watchdog ends a wait that is in vain. */
static inline void await_status(erg_client *client, const char *key, double value)
{
    while (status_of(client, key) != value)
        sleep_ms(2);
}

/* Two atoms on a spring of rest length 1, whose energy at SPRING_STRETCHED is `energy`. */
#define SPRING_STRETCHED ((const double[]){ 0, 0, 0, 2, 0, 0 })

static inline erg_model *spring_model(double energy)
{
    erg_model *model;
    assert_ok(erg_model_create(&model, 2));
    assert_ok(erg_model_add(model, ERG_BONDS, 1, (const int32_t[]){ 0, 1 }, (const double[]){ 1, 2 * energy }, 0));
    return model;
}

static inline erg_handle *open_spring(erg_client *client, double energy)
{
    erg_model *model = spring_model(energy);
    erg_handle *handle;
    assert_ok(erg_open(&handle, client, model, ERG_DOUBLE));
    erg_model_free(model);
    return handle;
}

static inline void assert_spring(erg_handle *handle, double want)
{
    double energy = 0;
    assert_ok(erg_energy(handle, SPRING_STRETCHED, NULL, &energy, NULL));
    assert_near(energy, want, energy_tolerance(ERG_DOUBLE, want, 2));
}

static inline void assert_serves(erg_client *client)
{
    erg_handle *handle = open_spring(client, 3);
    assert_spring(handle, 3);
    erg_close(handle);
}

static inline void kill_child(pid_t child)
{
    require(kill(child, SIGKILL) == 0);
    assert_int_equal(wait_child(child), 128 + SIGKILL);
}

#endif
