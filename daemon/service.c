#include "daemon/service.h"

#include "daemon/log.h"

#include <inttypes.h>
#include <string.h>
#include <systemd/sd-daemon.h>

#define PINGS_A_PERIOD 4 /* of the watchdog's, so that one late or missed ping is not fatal */

static void notify_with_status(const struct erg_service *service, const char *news)
{
    const struct erg_engine *engine = service->server->engine;
    sd_notifyf(0, "%sSTATUS=%s the %s engine: %s, %d workers%s", news, service->stalled ? "Stalled on" : "Serving",
               engine->name, engine->device, engine->workers, service->reload_failed ? "; the last reload failed" : "");
}

/* That this runs at all shows that the control loop does. */
static void on_watchdog(uv_timer_t *timer)
{
    struct erg_service *service = timer->data;
    struct erg_dispatcher_state state = erg__dispatcher_state(service->server->dispatcher);
    bool stalled = !state.parked && state.pulse == service->pulse;
    service->pulse = state.pulse;
    if (stalled != service->stalled) {
        service->stalled = stalled;
        erg__log(stalled ? LOG_WARNING : LOG_INFO,
                 stalled ? "the dispatcher has stalled, so the watchdog is not fed" : "the dispatcher runs again");
        notify_with_status(service, "");
    }
    if (!stalled)
        sd_notify(0, "WATCHDOG=1");
}

static void warn_if_changed(const char *key, bool changed)
{
    if (changed)
        erg__log(LOG_WARNING, "\"%s\" keeps its value until the daemon is restarted", key);
}

static void keep_what_is_fixed(struct erg_config *fresh, const struct erg_config *old)
{
    warn_if_changed("engine", fresh->engine != old->engine);
    warn_if_changed("socket", strcmp(fresh->socket, old->socket) != 0);
    warn_if_changed("threads", fresh->threads != old->threads);
    fresh->engine = old->engine;
    memcpy(fresh->socket, old->socket, sizeof fresh->socket);
    fresh->threads = old->threads;
}

static int reconfigure(struct erg_server *server, const struct erg_options *options)
{
    struct erg_config fresh;
    int error = erg__options_configure(options, &fresh);
    if (error)
        return error;
    keep_what_is_fixed(&fresh, &server->config);
    return erg__server_reconfigure(server, &fresh);
}

static void reload(struct erg_service *service)
{
    const struct erg_options *options = service->options;
    sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%" PRId64, erg__now_ns() / 1000);
    service->reload_failed = reconfigure(service->server, options) < 0;
    if (service->reload_failed)
        erg__log(LOG_ERR, "the reload changed nothing: %s", erg__message());
    else
        erg__log(LOG_INFO, "reloaded %s", options->config ? options->config : "nothing, as there is no --config");
    notify_with_status(service, "READY=1\n");
}

static void stop(struct erg_service *service, const char *cause)
{
    if (service->server->draining) {
        erg__log(LOG_WARNING, "stopping at once: %s during the drain", cause);
        erg__server_stop(service->server);
        return;
    }
    erg__server_announce_stop(cause);
    erg__drain_begin(&service->drain, service->server);
}

static void on_signal(uv_signal_t *watcher, int number)
{
    struct erg_service *service = watcher->data;
    if (number != SIGHUP)
        stop(service, number == SIGTERM ? "SIGTERM" : "SIGINT");
    else if (!service->server->draining)
        reload(service);
}

int erg__service_init(struct erg_service *service, struct erg_server *server, const struct erg_options *options)
{
    static const int numbers[ERG_COUNT(service->signals)] = { SIGTERM, SIGINT, SIGHUP };
    *service = (struct erg_service){ .server = server, .options = options };
    uv_loop_t *loop = uv_default_loop();
    int error = loop ? 0 : ERG_FAIL(ERG_E_SYSTEM, "cannot start the event loop");
    for (size_t i = 0; i < ERG_COUNT(numbers) && !error; i++) {
        uv_signal_t *watcher = &service->signals[i];
        watcher->data = service;
        if (!(error = erg__uv_check(uv_signal_init(loop, watcher), "watch signals")))
            error = erg__uv_check(uv_signal_start(watcher, on_signal, numbers[i]), "watch signals");
        uv_unref((uv_handle_t *)watcher);
    }
    return error;
}

void erg__service_ready(struct erg_service *service)
{
    notify_with_status(service, "READY=1\n");
    uint64_t period_us;
    if (sd_watchdog_enabled(0, &period_us) <= 0)
        return;
    uint64_t interval_ms = ERG_CEIL_DIV(period_us / PINGS_A_PERIOD, 1000);
    erg__server_timer_init(&service->watchdog, service);
    uv_timer_start(&service->watchdog, on_watchdog, interval_ms, interval_ms);
}
