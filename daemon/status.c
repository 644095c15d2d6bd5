#include "daemon/status.h"

#include "daemon/meter.h"
#include "daemon/quota.h"
#include "daemon/served_handle.h"

#include <math.h>
#include <unistd.h>

/* With every number at its longest, these rows and one for each worker fit in a head. */
#define MAX_USER_ROWS 256
#define MAX_HANDLE_ROWS 2000
#define MAX_MODEL_ROWS 512

struct report {
    struct erg_draft draft;
    struct erg_server *server;
    const struct erg_user *reader;
    bool sees_all;
    size_t omitted;
};

struct rows {
    cJSON *list;
    size_t room;
};

static void add_count(struct report *report, cJSON *object, const char *key, uint64_t count)
{
    erg__draft_number(&report->draft, object, key, (double)count);
}

static struct rows add_rows(struct report *report, const char *key, size_t room)
{
    return (struct rows){ erg__draft_list(&report->draft, report->draft.head, key), room };
}

/* NULL if it is left out. */
static cJSON *add_row(struct report *report, struct rows *rows)
{
    if (!rows->room) {
        report->omitted++;
        return NULL;
    }
    rows->room--;
    return erg__draft_object(&report->draft, rows->list, NULL);
}

static bool may_see(const struct report *report, uid_t owner)
{
    return report->sees_all || owner == report->reader->uid;
}

/* The end of the bin that holds it. The bins are added up afresh, as the tally was copied while it changed. */
static double percentile_us(const struct erg_tally *tally, double share)
{
    uint64_t all = 0, below = 0;
    for (size_t bin = 0; bin < ERG_LATENCY_BINS; bin++)
        all += tally->latencies[bin];
    for (size_t bin = 0; all && bin < ERG_LATENCY_BINS; bin++)
        if ((double)(below += tally->latencies[bin]) >= share * (double)all)
            return (double)erg__latency_bin_end(bin) / 1e3;
    return NAN;
}

static void add_work(struct report *report, cJSON *object, const struct erg_tally *tally)
{
    add_count(report, object, "requests", tally->requests);
    add_count(report, object, "frames", tally->frames);
}

static void add_times(struct report *report, cJSON *object, const struct erg_tally *tally)
{
    struct erg_draft *draft = &report->draft;
    erg__draft_number(draft, object, "busy_s", (double)tally->busy_ns / 1e9 / report->server->engine->workers);
    cJSON *latency = erg__draft_object(draft, object, "latency_us");
    erg__draft_number(draft, latency, "p50", percentile_us(tally, 0.5));
    erg__draft_number(draft, latency, "p99", percentile_us(tally, 0.99));
    erg__draft_number(draft, latency, "p999", percentile_us(tally, 0.999));
}

static void add_summary(struct report *report, const struct erg_tally *tally)
{
    const struct erg_server *server = report->server;
    struct erg_dispatcher_state state = erg__dispatcher_state(server->dispatcher);
    struct erg_draft *draft = &report->draft;
    cJSON *head = draft->head;
    erg__draft_text(draft, head, "version", ERG_VERSION);
    add_count(report, head, "pid", getpid());
    erg__draft_text(draft, head, "engine", server->engine->name);
    erg__draft_text(draft, head, "device", server->engine->device);
    add_count(report, head, "workers", server->engine->workers);
    erg__draft_bool(draft, head, "parked", state.parked);
    erg__draft_bool(draft, head, "draining", server->draining);
    add_count(report, head, "clients", server->users.clients);
    add_count(report, head, "handles", server->users.handles);
    add_count(report, head, "models", server->store.claimed);
    add_work(report, head, tally);
    add_count(report, head, "launches", state.launches);
    erg__draft_number(draft, head, "uptime_s", (double)(erg__now_ns() - server->users.started_ns) / 1e9);
    erg__draft_number(draft, head, "load", erg__meter_load(server, tally->busy_ns));
    cJSON *limits = erg__draft_object(draft, head, "limits");
    for (int limit = 0; limit < ERG_LIMITS; limit++)
        add_count(report, limits, erg__limit_rules[limit].name, erg__limit(server, limit));
}

static void add_histogram(struct report *report, const struct erg_tally *tally)
{
    struct erg_draft *draft = &report->draft;
    erg__draft_number(draft, draft->head, "latency_sum_s", (double)tally->latency_ns / 1e9);
    cJSON *bins = erg__draft_list(draft, draft->head, "latency_bins");
    for (size_t bin = 0; bin < ERG_LATENCY_BINS; bin++) {
        if (!tally->latencies[bin])
            continue;
        cJSON *pair = erg__draft_list(draft, bins, NULL);
        add_count(report, pair, NULL, erg__latency_bin_end(bin));
        add_count(report, pair, NULL, tally->latencies[bin]);
    }
}

/* Here a model's tables count once, however many users share it. */
static void add_memory(struct report *report)
{
    const struct erg_server *server = report->server;
    size_t resident = 0, pinned = 0, device = 0;
    (void)uv_resident_set_memory(&resident); /* It needs a descriptor, and there may be none. */
    for (const struct erg_stored *model = LIST_FIRST(&server->store.resident); model;
         model = LIST_NEXT(model, resident_link))
        device += model->program->tables_bytes;
    for (const struct erg_user *user = server->users.first; user; user = user->next)
        for (const struct erg_claim *claim = LIST_FIRST(&user->claims); claim; claim = LIST_NEXT(claim, link)) {
            size_t lanes = claim->stake.open + claim->stake.closing;
            pinned += lanes ? lanes * erg__program_lane_bytes(claim->stored->program) : 0;
            device += lanes ? lanes * claim->stored->program->scratch_bytes : 0;
        }
    cJSON *memory = erg__draft_object(&report->draft, report->draft.head, "memory");
    add_count(report, memory, "resident_bytes", resident);
    add_count(report, memory, "pinned_bytes", pinned);
    add_count(report, memory, "device_bytes", device);
    add_count(report, memory, "device_total_bytes", server->engine->memory_bytes);
}

static void add_refusals(struct report *report)
{
    cJSON *refusals = erg__draft_object(&report->draft, report->draft.head, "refusals");
    for (int limit = 0; limit < ERG_LIMITS; limit++)
        add_count(report, refusals, erg__limit_rules[limit].name, report->server->users.refusals[limit]);
    add_count(report, report->draft.head, "evictions", report->server->store.evictions);
}

static void add_user(struct report *report, struct rows *rows, const struct erg_user *user)
{
    cJSON *row = add_row(report, rows);
    if (!row)
        return;
    struct erg_holding held = erg__quota_held(user);
    struct erg_tally tally;
    erg__dispatcher_tally(report->server->dispatcher, user->uid, &tally);
    add_count(report, row, "uid", user->uid);
    add_count(report, row, "clients", user->clients);
    add_count(report, row, "handles", user->handles);
    add_count(report, row, "pinned_bytes", held.amounts[ERG_LIMIT_USER_PINNED_BYTES]);
    add_count(report, row, "device_bytes", held.amounts[ERG_LIMIT_USER_DEVICE_BYTES]);
    add_work(report, row, &tally);
    add_times(report, row, &tally);
}

/* Those who are connected come first, so that others are the ones left out. */
static void add_users(struct report *report)
{
    struct rows rows = add_rows(report, "users", MAX_USER_ROWS);
    for (int absent = 0; absent <= 1; absent++)
        for (const struct erg_user *user = report->server->users.first; user; user = user->next)
            if ((user->clients == 0) == absent && may_see(report, user->uid))
                add_user(report, &rows, user);
}

static void add_label(struct report *report, cJSON *row, const struct erg_label *label, size_t atoms)
{
    erg__draft_text(&report->draft, row, "handle", label->handle);
    add_count(report, row, "uid", label->user);
    add_count(report, row, "pid", label->process);
    erg__draft_text(&report->draft, row, "model", label->model);
    add_count(report, row, "atoms", atoms);
}

static void add_handle(struct report *report, struct rows *rows, const struct erg_served_handle *handle)
{
    cJSON *row = add_row(report, rows);
    if (!row)
        return;
    const struct erg_served_lane *lane = handle->lane;
    struct erg_tally tally = { 0 };
    if (lane->port)
        erg__port_tally(lane->port, &tally);
    add_label(report, row, &lane->label, lane->claim->stored->model->atoms);
    erg__draft_text(&report->draft, row, "use", erg__use_names[lane->claim->stored->model->use]);
    erg__draft_text(&report->draft, row, "precision", erg__precision_names[handle->precision]);
    add_work(report, row, &tally);
    add_times(report, row, &tally);
}

static void add_handles(struct report *report)
{
    struct rows rows = add_rows(report, "open_handles", MAX_HANDLE_ROWS);
    for (const struct erg_peer *peer = LIST_FIRST(&report->server->peers); peer; peer = LIST_NEXT(peer, link)) {
        if (!may_see(report, peer->asker.user->uid))
            continue;
        for (const struct erg_served_handle *handle = LIST_FIRST(&peer->handles); handle;
             handle = LIST_NEXT(handle, link))
            add_handle(report, &rows, handle);
    }
}

static void add_model(struct report *report, struct rows *rows, const struct erg_stored *stored, size_t handles)
{
    cJSON *row = add_row(report, rows);
    if (!row)
        return;
    erg__draft_text(&report->draft, row, "model", stored->name);
    erg__draft_text(&report->draft, row, "use", erg__use_names[stored->model->use]);
    add_count(report, row, "atoms", stored->model->atoms);
    add_count(report, row, "device_bytes", stored->program->tables_bytes);
    add_count(report, row, "handles", handles);
}

/* A user's rows do not show whether another shares the model. */
static void add_models(struct report *report)
{
    struct rows rows = add_rows(report, "resident_models", MAX_MODEL_ROWS);
    if (report->sees_all) {
        for (const struct erg_stored *stored = LIST_FIRST(&report->server->store.resident); stored;
             stored = LIST_NEXT(stored, resident_link))
            add_model(report, &rows, stored, stored->handles);
        return;
    }
    for (const struct erg_claim *claim = LIST_FIRST(&report->reader->claims); claim; claim = LIST_NEXT(claim, link))
        if (claim->stake.open || claim->stake.resident)
            add_model(report, &rows, claim->stored, claim->stake.open);
}

static void add_workers(struct report *report)
{
    struct erg_flight flights[ERG_MAX_WORKERS];
    size_t count = erg__dispatcher_flights(report->server->dispatcher, flights);
    struct rows rows = add_rows(report, "busy_workers", count);
    for (const struct erg_flight *flight = flights; flight < flights + count; flight++) {
        cJSON *row = add_row(report, &rows);
        add_count(report, row, "worker", flight->worker);
        if (!may_see(report, flight->label.user))
            continue;
        add_label(report, row, &flight->label, flight->atoms);
        erg__draft_text(&report->draft, row, "doing", flight->doing);
    }
}

static void add_detail(struct report *report, const struct erg_tally *tally)
{
    add_times(report, report->draft.head, tally);
    add_histogram(report, tally);
    add_memory(report);
    add_refusals(report);
    add_users(report);
    add_handles(report);
    add_models(report);
    add_workers(report);
    add_count(report, report->draft.head, "omitted", report->omitted);
}

int erg__serve_status(struct erg_call *call)
{
    bool detail = false;
    int error = erg__json_bool(call->msg.head, "detail", &detail);
    if (error || (detail && (error = erg__call_charge(call, 0))))
        return error;
    const struct erg_user *reader = call->asker.user;
    struct report report = {
        .draft = erg__draft(NULL),
        .server = call->server,
        .reader = reader,
        .sees_all = reader->uid == 0 || reader->uid == geteuid(),
    };
    struct erg_tally tally;
    erg__dispatcher_tally(call->server->dispatcher, ERG_EVERY_USER, &tally);
    add_summary(&report, &tally);
    if (detail)
        add_detail(&report, &tally);
    erg__call_reply(call, &report.draft);
    return 0;
}
