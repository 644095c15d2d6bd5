#include "daemon/store.h"

#include "daemon/random_id.h"

#include <stdlib.h>
#include <string.h>

#define MODEL_ID_DIGITS 32

struct erg_kept {
    LIST_ENTRY(erg_kept) link;
    struct erg_stored *stored;
    uid_t user;
    char id[MODEL_ID_DIGITS + 1];
};

/* Holds the entry that equals `model`. If there is none, `fresh` becomes it, unless that is NULL. */
static struct erg_stored *hold_equal(struct erg_store *store, const struct erg_model *model, struct erg_stored *fresh)
{
    pthread_mutex_lock(&store->mutex);
    struct erg_stored *stored = LIST_FIRST(&store->entries);
    while (stored && !erg__model_equal(stored->model, model))
        stored = LIST_NEXT(stored, link);
    if (!stored && fresh) {
        LIST_INSERT_HEAD(&store->entries, fresh, link);
        stored = fresh;
    }
    if (stored)
        stored->holds++;
    pthread_mutex_unlock(&store->mutex);
    return stored;
}

static void free_entry(struct erg_stored *stored)
{
    if (stored->program)
        erg__program_free(stored->program);
    erg__model_free(stored->model);
    free(stored);
}

int erg__store_add(struct erg_store *store, struct erg_model *model, struct erg_stored **stored)
{
    struct erg_stored *fresh = calloc(1, sizeof *fresh);
    if (!fresh) {
        erg__model_free(model);
        return ERG_NO_MEMORY();
    }
    fresh->model = model;
    int error = 0;
    /* The store is not locked during a load, so an equal model may get in first. */
    struct erg_stored *held = hold_equal(store, model, NULL);
    if (!held && !(error = erg__program_load(&fresh->program, store->engine, model)))
        held = hold_equal(store, model, fresh);
    if (held != fresh)
        free_entry(fresh);
    *stored = held;
    return error;
}

struct erg_stored *erg__store_hold(struct erg_store *store, struct erg_stored *stored)
{
    pthread_mutex_lock(&store->mutex);
    stored->holds++;
    pthread_mutex_unlock(&store->mutex);
    return stored;
}

void erg__store_drop(struct erg_store *store, struct erg_stored *stored)
{
    pthread_mutex_lock(&store->mutex);
    bool last = --stored->holds == 0;
    if (last)
        LIST_REMOVE(stored, link);
    pthread_mutex_unlock(&store->mutex);
    if (last)
        free_entry(stored);
}

size_t erg__store_count(struct erg_store *store)
{
    size_t count = 0;
    pthread_mutex_lock(&store->mutex);
    for (struct erg_stored *stored = LIST_FIRST(&store->entries); stored; stored = LIST_NEXT(stored, link))
        count++;
    pthread_mutex_unlock(&store->mutex);
    return count;
}

int erg__store_keep(struct erg_store *store, struct erg_stored *stored, uid_t user, const char **id)
{
    struct erg_kept *kept = LIST_FIRST(&store->kept);
    while (kept && (kept->stored != stored || kept->user != user))
        kept = LIST_NEXT(kept, link);
    if (!kept) {
        if (!(kept = malloc(sizeof *kept)))
            return ERG_NO_MEMORY();
        int error = erg__random_id(kept->id, sizeof kept->id);
        if (error) {
            free(kept);
            return error;
        }
        kept->stored = erg__store_hold(store, stored);
        kept->user = user;
        LIST_INSERT_HEAD(&store->kept, kept, link);
    }
    *id = kept->id;
    return 0;
}

static int find_kept(struct erg_store *store, const char *id, uid_t user, struct erg_kept **kept)
{
    for (*kept = LIST_FIRST(&store->kept); *kept; *kept = LIST_NEXT(*kept, link))
        if ((*kept)->user == user && strcmp((*kept)->id, id) == 0)
            return 0;
    return ERG_FAIL(ERG_E_UNKNOWN, "unknown model \"%.64s\": you have not loaded it into this daemon", id);
}

int erg__store_find_kept(struct erg_store *store, const char *id, uid_t user, struct erg_stored **stored)
{
    struct erg_kept *kept;
    int error = find_kept(store, id, user, &kept);
    if (!error)
        *stored = erg__store_hold(store, kept->stored);
    return error;
}

static void unkeep(struct erg_store *store, struct erg_kept *kept)
{
    LIST_REMOVE(kept, link);
    erg__store_drop(store, kept->stored);
    free(kept);
}

int erg__store_unkeep(struct erg_store *store, const char *id, uid_t user)
{
    struct erg_kept *kept;
    int error = find_kept(store, id, user, &kept);
    if (!error)
        unkeep(store, kept);
    return error;
}

void erg__store_unkeep_all(struct erg_store *store)
{
    for (struct erg_kept *kept = LIST_FIRST(&store->kept), *next; kept; kept = next) {
        next = LIST_NEXT(kept, link);
        unkeep(store, kept);
    }
}
