#include "client/lib/connection.h"

#include "client/lib/patience.h"
#include "protocol/interrupt.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#define MOMENT_NS ERG_NS_PER_MS
#define FIRST_PAUSE_NS (2 * ERG_NS_PER_MS)
#define LONGEST_PAUSE_NS (100 * ERG_NS_PER_MS)

int erg__connection_init(struct erg_connection *connection, const struct erg_address *address)
{
    *connection = (struct erg_connection){ .address = *address, .link = ERG_NO_LINK };
    void *page = mmap(NULL, sizeof(bool), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return ERG_NO_MEMORY();
    connection->ours = page;
    *connection->ours = true;
    if (madvise(page, sizeof(bool), MADV_WIPEONFORK) < 0)
        return ERG_FAIL(ERG_E_SYSTEM, "cannot mark a page to be wiped on fork, which needs Linux 4.14: %m");
    return 0;
}

void erg__connection_destroy(struct erg_connection *connection)
{
    if (!connection->ours)
        return;
    erg__connection_claim(connection);
    erg__connection_close(connection);
    munmap(connection->ours, sizeof(bool));
    connection->ours = NULL;
}

bool erg__connection_claim(struct erg_connection *connection)
{
    if (!connection->ours || *connection->ours)
        return false;
    erg__stream_drop(&connection->link.stream);
    connection->launcher = (struct erg_launcher){ 0 };
    erg__connection_close(connection);
    erg__connection_forgive(connection);
    *connection->ours = true;
    return true;
}

void erg__connection_close(struct erg_connection *connection)
{
    erg__launcher_abandon(&connection->launcher);
    erg__link_close(&connection->link);
    connection->met = false;
}

void erg__connection_back_off(struct erg_connection *connection)
{
    (void)snprintf(connection->setback, sizeof connection->setback, "%s", erg__message());
    erg__connection_close(connection);
    connection->resume_ns = erg__now_ns() + (int64_t)((double)connection->pause_ns * (1 + erg__jitter()) / 2);
    connection->pause_ns = ERG_MIN(ERG_MAX(2 * connection->pause_ns, FIRST_PAUSE_NS), LONGEST_PAUSE_NS);
}

void erg__connection_forgive(struct erg_connection *connection)
{
    connection->pause_ns = connection->resume_ns = 0;
    connection->setback[0] = '\0';
}

static struct erg_draft compose_status(const void *unused)
{
    (void)unused;
    return erg__draft("status");
}

static int read_report(struct erg_connection *connection, const struct erg_reply *reply)
{
    const cJSON *head = reply->msg.head;
    struct erg_report *report = &connection->report;
    *report = (struct erg_report){ 0 };
    const char *device = "";
    int error;
    if ((error = erg__reply_text(reply, "version", report->version, sizeof report->version)) ||
        (error = erg__json_text(head, "device", &device)) || (error = erg__json_number(head, "load", &report->load)) ||
        (error = erg__json_integer(head, "clients", 0, INT_MAX, &report->clients)) ||
        (error = erg__json_bool(head, "draining", &report->draining)))
        return error;
    const char *comma = strstr(device, ", "); /* A CPU's begins with its threads, which change no bits. */
    (void)snprintf(report->kind, sizeof report->kind, "%s", comma ? comma + 2 : device);
    return 0;
}

static int check_engine(struct erg_address *address, const struct erg_reply *reply)
{
    char engine[ERG_ENGINE_SIZE] = "";
    int error = erg__reply_text(reply, "engine", engine, sizeof engine);
    if (error)
        return error;
    if (address->engine[0] && strcmp(engine, address->engine) != 0)
        return ERG_FAIL(ERG_E_DAEMON, "it runs the %s engine, not the %s engine", engine, address->engine);
    memcpy(address->engine, engine, sizeof engine);
    return 0;
}

/* A daemon that has answered counts us as a client, so from then on it does not leave for being idle. */
static int meet(struct erg_connection *connection)
{
    struct erg_address *address = &connection->address;
    struct erg_stream *stream = &connection->link.stream;
    struct erg_reply reply;
    int state;
    if ((stream->socket < 0 && ((state = erg__stream_connect(stream, address->socket)) ||
                                (state = erg__address_check_owner(address, stream->owner)))) ||
        (state = erg__link_call(&connection->link, compose_status, NULL, &reply)))
        return state;
    if (!(state = check_engine(address, &reply)) && !(state = read_report(connection, &reply))) {
        connection->met = address->known = true;
        address->owner = stream->owner;
        connection->launcher = (struct erg_launcher){ 0 };
    }
    erg__reply_free(&reply);
    return state;
}

static int reach(struct erg_connection *connection)
{
    if (connection->met && connection->link.stream.socket >= 0)
        return 0;
    connection->met = false;
    struct erg_address *address = &connection->address;
    int state = erg__launcher_await(&connection->launcher);
    if (!state)
        state = meet(connection);
    if (state == ERG_E_GONE && address->may_start) {
        erg__link_close(&connection->link);
        state = erg__launcher_start(&connection->launcher, address);
    } else if (state < 0 && (state != ERG_E_GONE || !address->known)) {
        erg__set_message("no suitable daemon at %s: %s", address->socket, erg__message());
    }
    if (state < 0)
        erg__connection_close(connection);
    return state;
}

static int await_time(struct erg_connection *connection, int64_t until_ns)
{
    connection->awaited = (struct erg_awaited){ .descriptor = -1, .until_ns = until_ns };
    return ERG_WAIT_A_MOMENT;
}

int erg__connection_advance(struct erg_connection *connection, erg_errand *errand, void *subject)
{
    if (erg__now_ns() < connection->resume_ns)
        return await_time(connection, connection->resume_ns);
    int state = reach(connection);
    connection->awaited = (struct erg_awaited){ .descriptor = connection->link.stream.socket, .until_ns = ERG_NEVER };
    if (!state && errand)
        state = errand(connection, subject);
    if (state == ERG_E_GONE && (connection->address.known || connection->address.may_start)) {
        erg__connection_back_off(connection);
        return await_time(connection, connection->resume_ns);
    }
    if (state == ERG_WAIT_A_MOMENT)
        return await_time(connection, erg__now_ns() + MOMENT_NS);
    connection->awaited.events = (short)state;
    return state;
}

int erg__connection_run(struct erg_connection *connection, erg_errand *errand, void *subject, int64_t deadline)
{
    erg__connection_forgive(connection);
    struct erg_vigil vigil = erg__vigil(deadline == ERG_NEVER ? erg__patience_ns : ERG_NEVER, erg__now_ns());
    int state;
    while ((state = erg__connection_advance(connection, errand, subject)) > 0) {
        if (erg__check_interrupt()) {
            erg__connection_close(connection);
            return ERG_E_CANCELLED;
        }
        int64_t now = erg__now_ns();
        if (now >= deadline || erg__vigil_is_over(&vigil, now)) {
            erg__connection_close(connection);
            return now >= deadline ? erg__connection_timed_out(connection)
                                   : erg__connection_gave_up(connection, vigil.limit_ns);
        }
        const struct erg_awaited *awaited = &connection->awaited;
        int64_t next_look = erg__until_check(erg__vigil_next_look(&vigil));
        erg__sleep_on(awaited->descriptor, awaited->events, ERG_MIN(ERG_MIN(deadline, next_look), awaited->until_ns));
    }
    return state;
}

static const char *before_setback(const struct erg_connection *connection)
{
    return connection->setback[0] ? ": " : "";
}

int erg__connection_timed_out(const struct erg_connection *connection)
{
    return ERG_FAIL(ERG_E_TIMEOUT, "no answer from the daemon at %s within the timeout%s%s", connection->address.socket,
                    before_setback(connection), connection->setback);
}

int erg__connection_gave_up(const struct erg_connection *connection, int64_t waited_ns)
{
    return ERG_FAIL(ERG_E_DAEMON, "no sign of life from the daemon at %s for %g s%s%s", connection->address.socket,
                    (double)waited_ns / ERG_NS_PER_SECOND, before_setback(connection), connection->setback);
}
