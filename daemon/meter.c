#include "daemon/meter.h"

#define SAMPLE_MS 500

static void take_sample(void *owner)
{
    struct erg_server *server = owner;
    struct erg_users *users = &server->users;
    struct erg_tally tally;
    erg__dispatcher_tally(server->dispatcher, ERG_EVERY_USER, &tally);
    users->samples[0] = users->samples[1];
    users->samples[1] = (struct erg_busy_sample){ erg__now_ns(), tally.busy_ns };
    if (users->handles || users->samples[0].busy_ns != tally.busy_ns)
        (void)erg__alarm_set(&users->sampler, SAMPLE_MS, take_sample, server); /* The next handle tries again. */
}

void erg__meter_start(struct erg_server *server)
{
    if (server->users.sampler)
        return;
    server->users.samples[1].at_ns = erg__now_ns() - SAMPLE_MS * ERG_NS_PER_MS; /* It was idle until now. */
    take_sample(server);
}

double erg__meter_load(const struct erg_server *server, uint64_t busy_ns)
{
    struct erg_busy_sample since = server->users.samples[0];
    double available_ns = (double)(erg__now_ns() - since.at_ns) * server->engine->workers;
    return ERG_MIN((double)(busy_ns - since.busy_ns) / available_ns, 1);
}
