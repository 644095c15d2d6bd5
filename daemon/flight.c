#include "daemon/flight.h"

#include "daemon/ports.h"

#include <stdio.h>
#include <string.h>

/* The words of an order that is being posted have different tags. */
static bool read_order(const struct erg_mailbox *mailbox, union erg_order *order)
{
    order->words[0] = __atomic_load_n(&mailbox->order.words[0], __ATOMIC_ACQUIRE);
    order->words[1] = __atomic_load_n(&mailbox->order.words[1], __ATOMIC_ACQUIRE);
    uint32_t report = __atomic_load_n(&mailbox->report, __ATOMIC_RELAXED);
    return order->tag == order->second_tag && order->tag != ERG_REPORT_TAG(report) && !(order->flags & ERG_EXIT);
}

bool erg__flight_is_busy(const struct erg_mailbox *mailbox, uint64_t *mark)
{
    union erg_order order;
    bool busy = read_order(mailbox, &order);
    uint64_t trace = __atomic_load_n(&mailbox->trace, __ATOMIC_RELAXED);
    *mark = (order.words[0] * 31 + trace) * 31 + __atomic_load_n(&mailbox->life, __ATOMIC_RELAXED);
    return busy;
}

static void describe_step(char *text, size_t size, const struct erg_plan *plan, union erg_order order,
                          union erg_trace trace)
{
    static const char *const kinds[] = {
        [ERG_PHASE_READ] = "reading",
        [ERG_PHASE_DEALT] = "terms",
        [ERG_PHASE_CLUSTERS] = "clusters",
        [ERG_PHASE_LINES] = "mesh lines",
        [ERG_PHASE_PLANES_BACK] = "mesh planes",
        [ERG_PHASE_BETWEEN] = "ligand with receptor",
        [ERG_PHASE_STAGE] = "between frames",
        [ERG_PHASE_ANSWER] = "answering",
    };
    uint32_t phases = plan->phase_count[!!(order.flags & ERG_WITH_FORCES)];
    if (!order.spread)
        snprintf(text, size, "by itself");
    else if (trace.tag != order.tag || trace.phase > phases)
        snprintf(text, size, "joining a gang");
    else
        snprintf(text, size, "%s item %u of phase %u of %u (%s) of frame %u", trace.waiting ? "waiting for" : "at",
                 trace.item, trace.phase + 1U, phases + 1,
                 kinds[trace.phase < phases ? plan->phases[trace.phase].kind : ERG_PHASE_ANSWER], trace.frame);
}

static void describe(struct erg_flight *flight, const struct erg_port *port, const struct erg_mailbox *mailbox)
{
    const struct erg_plan *plan = &port->source.program->plan;
    const union erg_order order = flight->order;
    flight->label = port->label;
    flight->atoms = plan->atoms;
    const char *plural = order.frames == 1 ? "" : "s", *precision = order.flags & ERG_WIDE ? "double" : "mixed";
    if (plan->use)
        snprintf(flight->doing, sizeof flight->doing, "%s in %s precision, ", erg__use_names[plan->use], precision);
    else
        snprintf(flight->doing, sizeof flight->doing, "%s of %u frame%s in %s precision, ",
                 order.flags & ERG_WITH_FORCES ? "forces" : "energy", order.frames, plural, precision);
    size_t length = strlen(flight->doing);
    union erg_trace trace = { .word = __atomic_load_n(&mailbox->trace, __ATOMIC_RELAXED) };
    describe_step(flight->doing + length, sizeof flight->doing - length, plan, order, trace);
}

size_t erg__flights_read(const struct erg_ports *ports, struct erg_flight flights[ERG_MAX_WORKERS])
{
    size_t count = 0;
    for (int worker = 0; worker < ports->engine->mailbox_count; worker++) {
        const struct erg_mailbox *mailbox = &ports->engine->mailboxes[worker];
        union erg_order order;
        if (!read_order(mailbox, &order) || !ports->by_binding[order.binding])
            continue;
        flights[count] = (struct erg_flight){ .worker = worker, .order = order };
        describe(&flights[count++], ports->by_binding[order.binding], mailbox);
    }
    return count;
}
