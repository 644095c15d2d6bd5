/* The model store. Equal models share one entry, and so one program.
 *
 * A hold keeps an entry's model, and a use keeps its program too. A program that nothing uses stays for a while, so
 * that clients that come and go do not plan it again. */
#ifndef ERG_STORE_H
#define ERG_STORE_H

#include "daemon/flight.h"
#include "daemon/loop.h"
#include "kernels/program.h"

struct erg_stored {
    struct erg_store *store;
    struct erg_model *model;
    size_t model_bytes, correction_bytes; /* the second, for each handle on the socket */
    char name[ERG_MODEL_NAME_SIZE];       /* a fingerprint of the content, which unequal models can share */
    LIST_ENTRY(erg_stored) link;
    size_t holds;

    /* The control thread's. */
    struct erg_program *program; /* NULL until it is planned, and once it is evicted; it has a hold */
    size_t uses, claims, handles;
    LIST_ENTRY(erg_stored) resident_link, unused_link;
    struct erg_alarm *eviction; /* set exactly while it is in the list of the unused */
};

struct erg_store {
    struct erg_engine *engine;
    pthread_mutex_t mutex; /* guards the entries and their holds */
    LIST_HEAD(, erg_stored) entries;

    /* The control thread's. */
    LIST_HEAD(, erg_stored) resident, unused; /* the newest first */
    LIST_HEAD(, erg_claim) kept;
    size_t claimed; /* entries that have a claim */
    uint64_t evictions;
};

/* These three are for any thread. */

/* Takes the validated model, whatever happens, and gives a hold on its entry. It can take long. */
int erg__store_add(struct erg_store *store, struct erg_model *model, struct erg_stored **stored);
struct erg_stored *erg__stored_hold(struct erg_stored *stored);
void erg__stored_drop(struct erg_stored *stored);

/* A use needs a hold. If the last one ends, the program stays for `linger_s` more. */
void erg__stored_use(struct erg_stored *stored);
void erg__stored_end_use(struct erg_stored *stored, int linger_s);
/* Takes a program of the model, for an entry that is in use. */
void erg__stored_adopt(struct erg_stored *stored, struct erg_program *program);
void erg__store_evict_unused(struct erg_store *store);

#endif
