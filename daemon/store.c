#include "daemon/store.h"

#include "daemon/heap.h"
#include "protocol/long_range.h"

#include "protocol/compiled.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

/* Unused programs count against no user, so they are few, and together take at most this part of the memory. */
#define MAX_UNUSED 64
#define UNUSED_PART 16

struct digest {
    unsigned long crc, adler;
    size_t bytes;
};

static void digest_add(struct digest *digest, const void *data, size_t bytes)
{
    if (!bytes)
        return;
    digest->crc = crc32_z(digest->crc, data, bytes);
    digest->adler = adler32_z(digest->adler, data, bytes);
    digest->bytes += bytes;
}

/* What a custom force takes besides its image. */
static size_t derived_bytes(const struct erg_custom_force *force)
{
    const struct erg_compiled *compiled = force->compiled;
    return sizeof *force + force->given.set_count * sizeof *force->given.sets +
           compiled->instruction_count * sizeof *compiled->instructions + compiled->constant_count * sizeof(double);
}

/* It covers what erg__model_equal() compares, but for the use. */
static void take_fingerprint(struct erg_stored *stored)
{
    const struct erg_model *model = stored->model;
    struct digest digest = { .adler = 1 };
    digest_add(&digest, &model->atoms, sizeof model->atoms);
    digest_add(&digest, model->settings, sizeof model->settings);
    digest_add(&digest, model->box, sizeof model->box);
    for (int table = 0; table < ERG_TABLE_COUNT; table++) {
        const struct erg_rows *rows = &model->tables[table];
        const struct erg_table_shape *shape = &erg__tables[table];
        digest_add(&digest, &rows->count, sizeof rows->count);
        digest_add(&digest, rows->atoms, rows->count * shape->atoms * sizeof *rows->atoms);
        digest_add(&digest, rows->values, rows->count * shape->values * sizeof *rows->values);
        digest_add(&digest, rows->periodic, shape->bonded ? rows->count : 0);
    }
    digest_add(&digest, &model->editable, model->editable);
    size_t derived = 0;
    for (size_t i = 0; i < model->parameter_count; i++) {
        digest_add(&digest, model->parameters[i].name, strlen(model->parameters[i].name) + 1);
        digest_add(&digest, &model->parameters[i].value, sizeof model->parameters[i].value);
    }
    for (const struct erg_custom_force *force = model->customs; force < model->customs + model->custom_count; force++) {
        digest_add(&digest, force->image, force->image_bytes);
        derived += derived_bytes(force);
    }
    stored->model_bytes = digest.bytes + derived;
    snprintf(stored->name, sizeof stored->name, "%08x%08x", (unsigned)digest.crc, (unsigned)digest.adler);
}

/* Holds the next entry that has the name of `fresh`, past `after` or from the start. If there is none, `fresh` becomes
 * it, at the end, where every search that is under way will find it. */
static struct erg_stored *hold_namesake(struct erg_store *store, struct erg_stored *after, struct erg_stored *fresh)
{
    pthread_mutex_lock(&store->mutex);
    struct erg_stored *found = after ? LIST_NEXT(after, link) : LIST_FIRST(&store->entries);
    for (; found && strcmp(found->name, fresh->name) != 0; found = LIST_NEXT(found, link))
        after = found;
    if (!found && after)
        LIST_INSERT_AFTER(after, fresh, link);
    else if (!found)
        LIST_INSERT_HEAD(&store->entries, fresh, link);
    found = found ? found : fresh;
    found->holds++;
    pthread_mutex_unlock(&store->mutex);
    return found;
}

static void free_entry(struct erg_stored *stored)
{
    erg__model_free(stored->model);
    free(stored);
}

int erg__store_add(struct erg_store *store, struct erg_model *model, struct erg_stored **stored)
{
    struct erg_stored *fresh = malloc(sizeof *fresh);
    if (!fresh) {
        erg__model_free(model);
        return ERG_NO_MEMORY();
    }
    *fresh = (struct erg_stored){ .store = store, .model = model };
    const bool keeps_none = model->use == ERG_FOR_MINIMA || model->use == ERG_FOR_CONTACTS;
    int error = keeps_none ? 0 : erg__long_range_bytes(model, &fresh->correction_bytes);
    if (error) {
        free_entry(fresh);
        return error;
    }
    take_fingerprint(fresh);
    struct erg_stored *held = hold_namesake(store, NULL, fresh);
    while (held != fresh && !erg__model_equal(held->model, model)) {
        struct erg_stored *unequal = held;
        held = hold_namesake(store, unequal, fresh);
        erg__stored_drop(unequal);
    }
    if (held != fresh)
        free_entry(fresh);
    *stored = held;
    return 0;
}

struct erg_stored *erg__stored_hold(struct erg_stored *stored)
{
    pthread_mutex_lock(&stored->store->mutex);
    stored->holds++;
    pthread_mutex_unlock(&stored->store->mutex);
    return stored;
}

void erg__stored_drop(struct erg_stored *stored)
{
    struct erg_store *store = stored->store;
    pthread_mutex_lock(&store->mutex);
    bool last = --stored->holds == 0;
    if (last)
        LIST_REMOVE(stored, link);
    pthread_mutex_unlock(&store->mutex);
    if (last)
        free_entry(stored);
}

void erg__stored_adopt(struct erg_stored *stored, struct erg_program *program)
{
    if (stored->program) { /* Another load planned it at the same time. */
        erg__program_free(program);
        return;
    }
    stored->program = program;
    erg__stored_hold(stored);
    LIST_INSERT_HEAD(&stored->store->resident, stored, resident_link);
}

static void stop_lingering(struct erg_stored *stored)
{
    LIST_REMOVE(stored, unused_link);
    erg__alarm_stop(&stored->eviction);
}

static void evict(void *unused)
{
    struct erg_stored *stored = unused;
    stop_lingering(stored);
    LIST_REMOVE(stored, resident_link);
    erg__program_free(stored->program);
    stored->program = NULL;
    stored->store->evictions++;
    erg__stored_drop(stored);
    erg__heap_trim_when_quiet();
}

/* Keeps the newest unused programs that fit in both bounds. */
static void trim_unused(struct erg_store *store, size_t count, size_t bytes)
{
    for (struct erg_stored *stored = LIST_FIRST(&store->unused), *next; stored; stored = next) {
        next = LIST_NEXT(stored, unused_link);
        size_t size = stored->model_bytes + stored->program->tables_bytes;
        if (count && size <= bytes) {
            count--;
            bytes -= size;
        } else {
            evict(stored);
        }
    }
}

void erg__stored_use(struct erg_stored *stored)
{
    if (stored->uses++ == 0 && stored->program)
        stop_lingering(stored);
}

void erg__stored_end_use(struct erg_stored *stored, int linger_s)
{
    if (--stored->uses || !stored->program)
        return;
    struct erg_store *store = stored->store;
    LIST_INSERT_HEAD(&store->unused, stored, unused_link);
    if (linger_s && erg__alarm_set(&stored->eviction, linger_s * INT64_C(1000), evict, stored) == 0)
        trim_unused(store, MAX_UNUSED, store->engine->memory_bytes / UNUSED_PART);
    else
        evict(stored);
}

void erg__store_evict_unused(struct erg_store *store)
{
    trim_unused(store, 0, 0);
}
