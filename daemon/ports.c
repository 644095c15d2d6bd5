#include "daemon/ports.h"

#include "daemon/dispatcher.h"

#include <stdlib.h>

struct erg_user_account {
    SLIST_ENTRY(erg_user_account) link;
    uid_t user;
    struct erg_account account;
};

void erg__ports_init(struct erg_ports *ports, struct erg_engine *engine, int suspects_file)
{
    ports->engine = engine;
    pthread_mutex_init(&ports->lock, NULL);
    erg__suspects_open(&ports->suspects, suspects_file);
}

void erg__ports_fini(struct erg_ports *ports)
{
    for (struct erg_user_account *entry; (entry = SLIST_FIRST(&ports->accounts)); free(entry))
        SLIST_REMOVE_HEAD(&ports->accounts, link);
    erg__suspects_close(&ports->suspects);
}

static int find_account(struct erg_ports *ports, uid_t user, struct erg_account **account)
{
    struct erg_user_account *entry = SLIST_FIRST(&ports->accounts);
    while (entry && entry->user != user)
        entry = SLIST_NEXT(entry, link);
    if (!entry) {
        if (!(entry = calloc(1, sizeof *entry)))
            return ERG_NO_MEMORY();
        entry->user = user;
        entry->account.suspected = erg__suspects_include(&ports->suspects, user);
        SLIST_INSERT_HEAD(&ports->accounts, entry, link);
    }
    *account = &entry->account;
    return 0;
}

static int take_binding(struct erg_ports *ports, struct erg_port *port)
{
    pthread_mutex_lock(&ports->lock);
    uint16_t binding = 0;
    while (binding < ERG_MAX_BINDINGS && ports->by_binding[binding])
        binding++;
    if (binding < ERG_MAX_BINDINGS)
        ports->by_binding[binding] = port;
    pthread_mutex_unlock(&ports->lock);
    port->source.binding = binding;
    return binding < ERG_MAX_BINDINGS ? 0 : ERG_FAIL(ERG_E_LIMIT, "the daemon has its limit of %d lanes open", binding);
}

/* Only the dispatcher can undo pinning, so nothing may fail after it unless the engine itself has. */
static int equip(struct erg_engine *engine, struct erg_port *port)
{
    static const uint64_t zeros[ERG_SLOTS * ERG_MOST_RECORDS];
    const struct erg_program *program = port->source.program;
    int error = engine->allocate(engine, &port->scratch, program->scratch_bytes);
    char *scratch = port->scratch;
    if (!error && program->plan.use)
        error = engine->upload(engine, scratch + program->sequences_at, zeros,
                               program->privates_at - program->sequences_at);
    void *lane = port->source.head;
    if (!error && engine->pin)
        error = engine->pin(engine, &lane, port->source.head, program->layout.bytes);
    if (error)
        return error;
    struct erg_binding binding = { program->tables,
                                   lane,
                                   scratch,
                                   (uint64_t *)(scratch + program->sequences_at),
                                   scratch + program->privates_at,
                                   program->layout,
                                   program->plan };
    error = engine->upload(engine, &engine->bindings[port->source.binding], &binding, sizeof binding);
    port->pinned = engine->pin && !error;
    return error;
}

int erg__ports_bind(struct erg_ports *ports, struct erg_port *port)
{
    int error;
    if ((error = find_account(ports, port->label.user, &port->source.account)) || (error = take_binding(ports, port)))
        return error;
    if ((error = equip(ports->engine, port)))
        erg__ports_unbind(ports, port);
    return error;
}

void erg__ports_unbind(struct erg_ports *ports, struct erg_port *port)
{
    if (port->pinned)
        ports->engine->unpin(ports->engine, port->source.head);
    pthread_mutex_lock(&ports->lock);
    ports->by_binding[port->source.binding] = NULL;
    pthread_mutex_unlock(&ports->lock);
}

void erg__port_free(struct erg_port *port)
{
    const struct erg_program *program = port->source.program;
    if (port->scratch)
        program->engine->release(program->engine, port->scratch, program->scratch_bytes);
    free(port);
}

void erg__port_tally(const struct erg_port *port, struct erg_tally *tally)
{
    *tally = (struct erg_tally){ 0 };
    erg__tally_add(tally, &port->source.tally);
}

/* The daemon's own work goes under ERG_EVERY_USER, and is not counted. */
void erg__ports_tally(const struct erg_ports *ports, uid_t user, struct erg_tally *tally)
{
    *tally = (struct erg_tally){ 0 };
    for (const struct erg_user_account *entry = SLIST_FIRST(&ports->accounts); entry; entry = SLIST_NEXT(entry, link))
        if (entry->user != ERG_EVERY_USER && (user == ERG_EVERY_USER || user == entry->user))
            erg__tally_add(tally, &entry->account.tally);
}
