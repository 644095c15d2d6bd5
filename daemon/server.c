#include "daemon/server.h"

#include "daemon/control.h"
#include "daemon/handover.h"
#include "daemon/log.h"
#include "daemon/peer.h"
#include "daemon/random_id.h"
#include "daemon/served_lane.h"

#include <stdlib.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

/* The lock goes with the sockets, so that a successor need not wait for the engine to be torn down. */
static void stop_serving(struct erg_server *server)
{
    server->stopping = true;
    erg__handover_stop(server);
    erg__control_stop(server);
    erg__lockfile_release(&server->lock);
    erg__peers_drop_all(server);
}

static void stop_because(struct erg_server *server, const char *cause)
{
    if (server->stopping)
        return;
    erg__log(LOG_INFO, "stopping: %s", cause);
    sd_notify(0, "STOPPING=1");
    stop_serving(server);
}

static void on_signal(uv_signal_t *watcher, int number)
{
    stop_because(watcher->data, number == SIGTERM ? "SIGTERM" : "SIGINT");
}

static void on_idle(uv_timer_t *timer)
{
    stop_because(timer->data, "idle");
}

void erg__server_review_idleness(struct erg_server *server)
{
    if (server->config.exit_after_idle_s && LIST_EMPTY(&server->peers) && LIST_EMPTY(&server->store.kept))
        uv_timer_start(&server->idle_timer, on_idle, (uint64_t)server->config.exit_after_idle_s * 1000, 0);
    else
        uv_timer_stop(&server->idle_timer);
}

/* Nothing made here keeps the loop running, so it ends once the sockets are closed and the last load is over. */
static int start_loop(struct erg_server *server)
{
    uv_loop_t *loop = uv_default_loop();
    if (!loop)
        return ERG_FAIL(ERG_E_SYSTEM, "cannot start the event loop");
    uv_timer_init(loop, &server->idle_timer);
    server->idle_timer.data = server;
    uv_unref((uv_handle_t *)&server->idle_timer);
    int error = erg__inbox_init(&server->inbox);
    static const int signals[] = { SIGTERM, SIGINT };
    for (size_t i = 0; i < ERG_COUNT(signals) && !error; i++) {
        uv_signal_t *watcher = &server->stop_signals[i];
        watcher->data = server;
        if (!(error = erg__uv_check(uv_signal_init(loop, watcher), "watch signals")))
            error = erg__uv_check(uv_signal_start(watcher, on_signal, signals[i]), "watch signals");
        uv_unref((uv_handle_t *)watcher);
    }
    return error;
}

static int create_engine(struct erg_server *server)
{
    if (server->config.engine != ERG_ENGINE_CPU) {
        int error = erg__gpu_engine_create(&server->engine);
        if (!error)
            return 0;
        if (server->config.engine == ERG_ENGINE_GPU)
            return ERG_FAIL(error, "cannot start the gpu engine: %s", erg__message());
        erg__log(LOG_WARNING, "choosing the cpu engine, as the gpu engine cannot start: %s", erg__message());
    }
    return erg__cpu_engine_create(&server->engine, server->config.threads);
}

/* The flight recorder has been logged. Exit handlers could wait for ever on a broken device. */
static void on_fault(const char *cause)
{
    erg__log(LOG_ERR, "the engine failed: %s", cause);
    _exit(EXIT_FAILURE);
}

static int start_engine(struct erg_server *server)
{
    int error = create_engine(server);
    if (error)
        return error;
    server->store.engine = server->engine;
    erg__users_init(server);
    struct erg_dispatcher_options options = {
        .park_after_ms = server->config.park_after_ms,
        .hang_after_ms = server->config.hang_after_ms,
        .suspects_file = server->lock.descriptor,
        .port_gone = erg__served_lane_port_gone,
        .fault = on_fault,
    };
    return erg__dispatcher_start(&server->dispatcher, server->engine, &options);
}

int erg__server_start(struct erg_server *server, const struct erg_config *config, int lock_patience_ms)
{
    *server = (struct erg_server){ .config = *config, .store.mutex = PTHREAD_MUTEX_INITIALIZER };
    int error;
    /* nng's threads start before the engine pins any. The control socket listens last: who finds it finds the rest. */
    if ((error = erg__lockfile_take(&server->lock, config->socket, lock_patience_ms)) ||
        (error = erg__random_id(server->epoch, sizeof server->epoch)) || (error = start_loop(server)) ||
        (error = erg__control_init(server)) || (error = start_engine(server)) ||
        (error = erg__handover_listen(server)) || (error = erg__control_listen(server)))
        return error;
    erg__log(LOG_INFO, "version " ERG_VERSION " serves %s with the %s engine: %s, %d workers", config->socket,
             server->engine->name, server->engine->device, server->engine->workers);
    sd_notify(0, "READY=1");
    return 0;
}

void erg__server_run(struct erg_server *server)
{
    uv_update_time(uv_default_loop()); /* Starting the engine was not idleness. */
    erg__server_review_idleness(server);
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

void erg__server_destroy(struct erg_server *server)
{
    if (!server->stopping)
        stop_serving(server);
    if (server->dispatcher) {
        erg__dispatcher_stop(server->dispatcher);
        erg__inbox_drain(&server->inbox); /* frees the last lanes */
    }
    erg__store_unkeep_all(&server->store);
    if (server->engine)
        server->engine->destroy(server->engine);
}
