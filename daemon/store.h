/* The model store. Equal models share one entry, and so one program, for as long as anything holds it. */
#ifndef ERG_STORE_H
#define ERG_STORE_H

#include "kernels/program.h"

#include <pthread.h>
#include <sys/queue.h>
#include <sys/types.h>

struct erg_stored {
    struct erg_model *model;
    struct erg_program *program;
    LIST_ENTRY(erg_stored) link;
    size_t holds;
};

struct erg_store {
    struct erg_engine *engine;
    pthread_mutex_t mutex; /* guards the entries and their holds */
    LIST_HEAD(, erg_stored) entries;
    LIST_HEAD(, erg_kept) kept; /* the control thread's */
};

/* These four are for any thread. */

/* Takes the validated model, whatever happens, and gives a hold on its entry. It can take long. */
int erg__store_add(struct erg_store *store, struct erg_model *model, struct erg_stored **stored);
struct erg_stored *erg__store_hold(struct erg_store *store, struct erg_stored *stored);
void erg__store_drop(struct erg_store *store, struct erg_stored *stored);
size_t erg__store_count(struct erg_store *store);

/* A kept model has an id, good only for the user who loaded it. Keeping it again gives that user the same id. */
int erg__store_keep(struct erg_store *store, struct erg_stored *stored, uid_t user, const char **id);
/* Gives a hold. */
int erg__store_find_kept(struct erg_store *store, const char *id, uid_t user, struct erg_stored **stored);
int erg__store_unkeep(struct erg_store *store, const char *id, uid_t user);
void erg__store_unkeep_all(struct erg_store *store);

#endif
