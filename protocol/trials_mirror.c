/* The caller's copy of the chain in slot 0. An engine's answers depend on the chain as it was last made ready and on
 * the commits since, so loading the first and replaying the rest gives the same bits after any loss. The chain is made
 * ready again straight after a commit that leaves no room, which no loss can move. */
#include "protocol/trials_state.h"

#include <string.h>

int erg__mirror_restart(struct erg_trials *trials)
{
    struct mirror *mirror = &trials->mirror;
    int status = erg__chain_load(&trials->loader, &trials->state, trials->wide, mirror->base, &mirror->mapping);
    mirror->current = status == ERG_OK;
    mirror->commits = 0;
    erg__mirror_lost(mirror);
    return status;
}

void erg__mirror_lost(struct mirror *mirror)
{
    mirror->stamp = 0;
    mirror->applied = 0;
    mirror->ready = false;
}

bool erg__mirror_entries(const struct mirror *mirror, const struct candidates *list, size_t index, void *entries)
{
    const struct candidate *candidate = &list->items[index];
    const uint32_t flag = candidate->kind == ERG_MOVE_DELETE ? ERG_ABSENT_AFTER : 0;
    for (size_t k = 0; k < candidate->count; k++) {
        const struct placed *placed = &list->placed[candidate->first + k];
        void *entry = (char *)entries + k * entry_bytes(mirror);
        if (!erg__mapping_words(&mirror->mapping, placed->position, entry))
            return false;
        if (mirror->mapping.wide)
            ((uint64_t *)entry)[3] = (uint32_t)placed->atom | flag;
        else
            ((uint32_t *)entry)[3] = (uint32_t)placed->atom | flag;
    }
    return true;
}

/* The candidate's own trial left the journal with room, and found that the words hold it. */
void erg__mirror_commit(struct mirror *mirror, const struct candidates *list, size_t index)
{
    uint32_t start = mirror->starts[mirror->commits], count = (uint32_t)list->items[index].count;
    if (!count)
        return;
    (void)erg__mirror_entries(mirror, list, index, mirror->entries + start * entry_bytes(mirror));
    mirror->starts[++mirror->commits] = start + count;
}

uint32_t erg__mirror_unsent(const struct mirror *mirror, void *entries)
{
    if (mirror->applied == mirror->commits)
        return 0;
    uint32_t start = mirror->starts[mirror->applied], count = mirror->starts[mirror->applied + 1] - start;
    memcpy(entries, mirror->entries + start * entry_bytes(mirror), count * entry_bytes(mirror));
    return count;
}

void erg__mirror_applied(struct erg_trials *trials, bool has_room)
{
    struct mirror *mirror = &trials->mirror;
    const uint32_t entries = mirror->starts[++mirror->applied];
    if (has_room && mirror->applied < JOURNAL_COMMITS && entries + ERG_MAX_MOVED <= JOURNAL_ENTRIES)
        return;
    erg__chain_amend(&trials->loader, mirror->base, mirror->mapping.wide, mirror->entries,
                     mirror->starts[mirror->commits]);
    if (mirror->applied < mirror->commits) /* Another kind of engine has less room than the one that was lost. */
        mirror->stamp = 0;
    mirror->commits = mirror->applied = 0;
    mirror->ready = false;
}
