#include "daemon/server.h"

#include "daemon/access.h"
#include "daemon/control.h"
#include "daemon/handover.h"
#include "daemon/log.h"
#include "daemon/peer.h"
#include "daemon/random_id.h"
#include "daemon/self_test.h"
#include "daemon/served_lane.h"

#include <stdlib.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

/* The lock goes with the sockets, so that a successor need not wait for the engine to be torn down. */
void erg__server_stop(struct erg_server *server)
{
    if (server->stopping)
        return;
    server->stopping = true;
    erg__handover_stop(server);
    erg__control_stop(server);
    erg__lockfile_release(&server->lock);
    erg__peers_drop_all(server);
}

void erg__server_announce_stop(const char *cause)
{
    erg__log(LOG_INFO, "stopping: %s", cause);
    sd_notify(0, "STOPPING=1\nSTATUS=Finishing the requests in flight");
}

static void on_idle(uv_timer_t *timer)
{
    struct erg_server *server = timer->data;
    if (!server->draining)
        erg__server_announce_stop("idle");
    server->draining = true;
    erg__server_stop(server);
}

void erg__server_timer_init(uv_timer_t *timer, void *owner)
{
    uv_timer_init(uv_default_loop(), timer);
    uv_unref((uv_handle_t *)timer);
    timer->data = owner;
}

void erg__server_review_idleness(struct erg_server *server)
{
    if (server->config.exit_after_idle_s && LIST_EMPTY(&server->peers) && LIST_EMPTY(&server->store.kept))
        uv_timer_start(&server->idle_timer, on_idle, (uint64_t)server->config.exit_after_idle_s * 1000, 0);
    else
        uv_timer_stop(&server->idle_timer);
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

/* Stopping the dispatcher, or an exit handler, could wait for ever on a broken device. */
static void on_fault(const char *cause)
{
    erg__log(LOG_ERR, "the engine failed: %s", cause);
    _exit(EXIT_FAILURE);
}

static void on_port_gone(void *owner)
{
    if (!erg__self_test_port_gone(owner))
        erg__served_lane_port_gone(owner);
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
        .port_gone = on_port_gone,
        .fault = on_fault,
    };
    if ((error = erg__dispatcher_start(&server->dispatcher, server->engine, &options)))
        return error;
    if (erg__self_test(server) < 0)
        on_fault(erg__message());
    return 0;
}

int erg__server_start(struct erg_server *server, const struct erg_config *config, int lock_patience_ms)
{
    *server = (struct erg_server){ .config = *config, .store.mutex = PTHREAD_MUTEX_INITIALIZER };
    erg__server_timer_init(&server->idle_timer, server);
    int error;
    /* nng's threads start before the engine pins any. The control socket listens last: who finds it finds the rest. */
    if ((error = erg__lockfile_take(&server->lock, config->socket, lock_patience_ms)) ||
        (error = erg__random_id(server->epoch, sizeof server->epoch)) || (error = erg__inbox_init(&server->inbox)) ||
        (error = erg__control_init(server)) || (error = start_engine(server)) ||
        (error = erg__handover_listen(server)) || (error = erg__control_listen(server)))
        return error;
    erg__log(LOG_INFO, "version " ERG_VERSION " serves %s with the %s engine: %s, %d workers", config->socket,
             server->engine->name, server->engine->device, server->engine->workers);
    return 0;
}

/* A group that the config no longer names must lose its access too. */
static int change_access(struct erg_config wanted, const struct erg_config *before)
{
    if (wanted.socket_group == (gid_t)-1 && before->socket_group != (gid_t)-1)
        wanted.socket_group = getegid();
    int error = erg__access_apply(&wanted, "");
    return error ? error : erg__access_apply(&wanted, ERG_LANE_SUFFIX);
}

int erg__server_reconfigure(struct erg_server *server, const struct erg_config *config)
{
    int error = change_access(*config, &server->config);
    if (error)
        return error;
    server->config = *config;
    erg__dispatcher_set_delays(server->dispatcher, config->park_after_ms, config->hang_after_ms);
    erg__server_review_idleness(server);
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
    erg__server_stop(server);
    if (server->dispatcher) {
        erg__dispatcher_stop(server->dispatcher);
        erg__inbox_drain(&server->inbox); /* frees the last lanes */
    }
    erg__store_unkeep_all(&server->store);
    if (server->engine)
        server->engine->destroy(server->engine);
}
