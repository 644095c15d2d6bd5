/* The caller's copy of a chain. An engine's answers depend on the chain as it was last made ready and on
 * the commits since, so loading the first and replaying the rest gives the same bits after any loss. The chain is made
 * ready again straight after a commit that leaves no room, which no loss can move. */
#include "protocol/trials_state.h"

#include <string.h>

#define MOST_IDLE_COMMITS 32 /* Past this, a fresh load is quicker than catching up. */

int erg__mirror_restart(struct mirror *mirror, struct erg_chain_loader *loader, const struct erg_state *state,
                        bool wide)
{
    int status = erg__chain_load(loader, state, wide, mirror->base, &mirror->mapping);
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

static bool has_space(const struct mirror *mirror)
{
    return mirror->commits < JOURNAL_COMMITS && mirror->starts[mirror->commits] + ERG_MAX_MOVED <= JOURNAL_ENTRIES;
}

void erg__mirror_commit(struct mirror *mirror, const struct candidates *list, size_t index)
{
    const uint32_t start = mirror->starts[mirror->commits], count = (uint32_t)list->items[index].count;
    mirror->current = mirror->current && list->items[index].small && has_space(mirror) &&
                      ++mirror->idle_commits <= MOST_IDLE_COMMITS &&
                      erg__mirror_entries(mirror, list, index, mirror->entries + start * entry_bytes(mirror));
    if (mirror->current && count)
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

void erg__mirror_applied(struct mirror *mirror, const struct erg_chain_loader *loader, bool has_room)
{
    bool behind = ++mirror->applied < mirror->commits;
    if (has_room && (behind || has_space(mirror)))
        return;
    erg__chain_amend(loader, mirror->base, mirror->mapping.wide, mirror->entries, mirror->starts[mirror->commits]);
    if (behind)
        mirror->stamp = 0;
    mirror->commits = mirror->applied = 0;
    mirror->ready = false;
}
