/* A list of contacts, in one round of stages (operate.h).
 *
 * The frame is sorted into cells, each atom counts its partners of higher index, and prefix sums turn the counts into
 * places in the list. The atoms of the stretch that is wanted then find their partners again, sort them and put them in
 * scratch space, from where they go to the lane in whole lines. So the list depends on the frame alone. A later stretch
 * needs only those last steps. */

#include "kernels/ops/contact_energy.h"

#include "kernels/ops/contact_search.h"

#include "kernels/ops/contact_worst.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name to declare. */
#define EACH_UNIT_OF_ITEM(index, count, step)                                                                          \
    NOT_UNROLLED for (uint32_t index = unit_rank() * (step).items + (step).item; (index) < (count);                    \
                      (index) += UNITS_AT_ONCE * (step).items)
/* NOLINTEND(bugprone-macro-parentheses) */

ERG_FN void answer_contacts(const struct erg_job *job, enum erg_record_state how, uint64_t total, uint32_t sent)
{
    double *answer = answer_of(job, 0);
    EACH_OF_WORKER (once, 1) {
        put_answer(answer + ERG_CONTACTS_STAMP_AT / sizeof(double), 1.0);
        fence_for_caller();
        put_answer(answer + ERG_CONTACTS_TOTAL, (double)total);
        put_answer(answer + ERG_CONTACTS_SENT, (double)sent);
        put_answer(answer + ERG_CONTACTS_STATE, (double)how);
    }
}

/* A later record keeps the rules and the kind of box that the pairs were counted by, or its lists would not fit. */
ERG_FN bool take_contact_record(const struct erg_job *job)
{
    struct erg_contact_record *record = (struct erg_contact_record *)worker_memory(job);
    struct erg_contact_state *state = contact_area_of(job).state;
    copy_from_lane(record, record_of(job, 0), sizeof *record);
    worker_sync();
    const bool loads = !record->head.expects;
    if (!loads && (!area_is_at(job, record->head.expects) || state->sheared != is_sheared(job))) {
        answer_contacts(job, ERG_STALE, 0, 0);
        return true;
    }
    if (loads)
        set_area_at(job, 0);
    worker_sync();
    EACH_OF_WORKER (once, 1) {
        struct erg_contact_record taken = *record;
        taken.rules = loads ? taken.rules : state->record.rules;
        state->record = taken;
        state->sheared = is_sheared(job);
    }
    return false;
}

ERG_FN void read_contact_frame(const struct erg_job *job, struct erg_step step)
{
    const struct erg_plan *plan = &job->binding.plan;
    const struct contact_area area = contact_area_of(job);
    const char *frame = record_of(job, 0) + ERG_CONTACT_FRAME_AT;
    const char *sides = record_of(job, 0) + ERG_CONTACT_SIDES_AT(plan->sites, ERG_DOUBLES);
    const uint32_t bytes = (ERG_CELL_WORDS + 3 * plan->atoms) * (uint32_t)sizeof(word);
    const uint32_t side_bytes = area.state->record.rules.flags & ERG_BY_SIDES ? plan->atoms : 0;
    EACH_WORD (k, ERG_CEIL_DIV(bytes, PIECE_BYTES), step, unit_rank())
        copy_piece(job->scratch + plan->frame_at + (size_t)k * PIECE_BYTES, frame + (size_t)k * PIECE_BYTES);
    EACH_WORD (k, ERG_CEIL_DIV(side_bytes, PIECE_BYTES), step, LAST_UNIT_RANK - unit_rank())
        copy_piece((char *)area.sides + (size_t)k * PIECE_BYTES, sides + (size_t)k * PIECE_BYTES);
    EACH_WORD (k, (plan->cells.starts_at - plan->cells.counts_at) / PIECE_BYTES, step, LAST_UNIT_RANK - unit_rank())
        clear_piece(job->scratch + plan->cells.counts_at + (size_t)k * PIECE_BYTES);
}

ERG_APART void sort_for_contacts(const struct erg_job *job, struct erg_step step, uint32_t stage)
{
    const uint32_t atoms = job->binding.plan.atoms, *size = job->binding.plan.cells.size;
    if (stage == ERG_CONTACTS_SCAN) {
        EACH_UNIT_OF_ITEM(column, size[0] * size[1], step)
        scan_column(job, column);
        return;
    }
    prepare_probe(job);
    EACH_UNIT_OF_ITEM(index, ERG_CEIL_DIV(atoms, ERG_BLOCK), step)
    {
        const uint32_t first = index * ERG_BLOCK;
        const struct erg_span_unit span = { 0, (uint16_t)ERG_MIN(atoms - first, ERG_BLOCK), first, 0, 0 };
        if (stage == ERG_CONTACTS_BIN)
            bin_folded_atoms(job, span, probe_of(job)->folds);
        else if (gives_up(job, 0))
            return;
        else
            place_folded_atoms(job, span, probe_of(job)->folds);
    }
}

ERG_FN uint64_t pairs_before(const struct contact_area *area, uint32_t atom)
{
    return area->block_starts[atom / ERG_CONTACT_BLOCK] + area->own_starts[atom];
}

ERG_FN void count_partners(const struct erg_job *job, uint32_t atom)
{
    const uint32_t count =
        probe_of(job)->flags & ERG_ONLY_WORST ? find_worst_partner(job, atom).size > 0 : find_partners(job, atom, NULL);
    if (thread_rank() == 0)
        contact_area_of(job).own_starts[atom] = count;
}

ERG_FN void list_energies(const struct erg_job *job, uint32_t atom, const int32_t *partners, uint32_t count, double *to)
{
    for (uint32_t done = 0; done < count; done += LANES_A_UNIT) {
        const uint32_t row = done + thread_rank();
        word_lanes others = splat_word(0);
        for (uint32_t lane = 0; lane < LANES; lane++)
            LANE(others, lane) = (word)partners[ERG_MIN(row + lane, count - 1)];
        const real energies =
            bounded_energies(energies_with(job, atom, others, below(lane_numbers() + done, splat_word(count))));
        for (uint32_t lane = 0; lane < LANES && row + lane < count; lane++)
            to[row + lane] = LANE(energies, lane);
    }
}

ERG_FN void list_partners(const struct erg_job *job, uint32_t atom)
{
    const struct contact_area area = contact_area_of(job);
    const uint64_t before = pairs_before(&area, atom);
    const uint32_t count = (uint32_t)(pairs_before(&area, atom + 1) - before);
    const uint32_t place = (uint32_t)(before - area.state->listed_from);
    if (!count)
        return;
    if (probe_of(job)->flags & ERG_ONLY_WORST) {
        const struct worst_partner worst = find_worst_partner(job, atom);
        area.firsts[place] = (int32_t)atom;
        area.seconds[place] = (int32_t)worst.atom;
        area.energies[place] = worst.size;
        return;
    }
    int32_t *list = count <= SHORT_PARTNERS ? (int32_t *)(probe_of(job) + 1) : area.seconds + place;
    find_partners(job, atom, list);
    sort_partners(job, list, count);
    EACH_THREAD (k, count) {
        area.firsts[place + k] = (int32_t)atom;
        area.seconds[place + k] = list[k];
    }
    unit_sync();
    if (area.state->record.with_energies)
        list_energies(job, atom, list, count, area.energies + place);
    unit_sync();
}

/* The whole worker sends what is wanted of these atoms' pairs. A unit's stores start on a line of the bus. */
ERG_FN void send_contacts(const struct erg_job *job, uint32_t first_atom, uint32_t end_atom)
{
    const struct contact_area area = contact_area_of(job);
    const struct cell cell = cell_of(job, false);
    const uint64_t skipped = area.state->record.skipped;
    const uint32_t from = (uint32_t)(skipped - area.state->listed_from);
    const uint32_t first = (uint32_t)(ERG_MAX(pairs_before(&area, first_atom), skipped) - skipped);
    const uint32_t end = (uint32_t)ERG_MIN(pairs_before(&area, end_atom) - skipped, area.state->sent);
    const bool with_energies = area.state->record.with_energies;
    char *answer = (char *)answer_of(job, 0);
    struct erg_contact *pairs = (struct erg_contact *)(answer + ERG_CONTACTS_PAIRS_AT);
    double *energies = (double *)(answer + ERG_CONTACTS_ENERGIES_AT(contact_plan(job)->room));
    const uint32_t end_line = first < end ? ERG_CEIL_DIV(end, LANES_A_UNIT) : 0;
    NOT_UNROLLED
    for (uint32_t line = first / LANES_A_UNIT + unit_rank(); line < end_line; line += UNITS_AT_ONCE) {
        const uint32_t row = line * LANES_A_UNIT + thread_rank();
        word_lanes firsts = splat_word(0), seconds = firsts;
        for (uint32_t lane = 0; lane < LANES; lane++) {
            const uint32_t place = from + ERG_MAX(first, ERG_MIN(row + lane, end - 1));
            LANE(firsts, lane) = (word)area.firsts[place];
            LANE(seconds, lane) = (word)area.seconds[place];
        }
        const real r2 =
            square(separation(&cell, is_sheared(job), positions_named(job, firsts), positions_named(job, seconds)));
        const real r = kept_if(are_apart(r2), square_root(r2));
        for (uint32_t lane = 0; lane < LANES; lane++) {
            if (row + lane < first || row + lane >= end)
                continue;
            put_contact(pairs + row + lane, (int32_t)LANE(firsts, lane), (int32_t)LANE(seconds, lane), LANE(r, lane));
            if (with_energies)
                energies[row + lane] = area.energies[from + row + lane];
        }
    }
}

/* Each turn's pairs leave as soon as they are listed, so the bus carries them while the next are found. */
ERG_FN void visit_atoms(const struct erg_job *job, struct erg_step step, bool lists)
{
    const struct erg_contact_state *state = contact_area_of(job).state;
    const uint32_t end = lists ? state->end_atom : job->binding.plan.atoms;
    const uint32_t start = (lists ? state->first_atom : 0) + step.item * ERG_CONTACT_TURN;
    if (start >= end)
        return;
    prepare_probe(job);
    for (uint32_t first = start; first < end; first += step.items * ERG_CONTACT_TURN) {
        const uint32_t turn_end = ERG_MIN(first + ERG_CONTACT_TURN, end);
        bool stops = false;
        for (uint32_t atom = first + unit_rank(); atom < turn_end; atom += UNITS_AT_ONCE) {
            if ((stops = atom >= start + UNITS_AT_ONCE && gives_up(job, atom)))
                break;
            if (lists)
                list_partners(job, atom);
            else
                count_partners(job, atom);
        }
        if (lists)
            stops = any_of_worker(stops);
        if (stops)
            break;
        if (lists)
            send_contacts(job, first, turn_end);
    }
    worker_sync();
    EACH_OF_WORKER (once, lists ? 1 : 0)
        fence_for_caller();
}

/* Turns the counts into places within the block, and leaves their sum as the block's start. */
ERG_FN void add_up_block(const struct erg_job *job, uint32_t block)
{
    const struct contact_area area = contact_area_of(job);
    uint32_t before = 0;
    EACH_THREAD (k, ERG_CONTACT_BLOCK) {
        const uint32_t atom = block * ERG_CONTACT_BLOCK + k;
        const uint32_t count = atom < job->binding.plan.atoms ? area.own_starts[atom] : 0;
        const uint32_t start = area.own_starts[atom] = before + total_before_thread(count);
        before = from_thread(start + count, UNIT_THREADS - 1);
    }
    if (thread_rank() == 0)
        area.block_starts[block] = before;
}

/* A unit's sums can pass 32 bits, so they are added in halves. Returns their total. */
ERG_FN uint64_t add_up_blocks(uint64_t *starts, uint32_t blocks)
{
    uint64_t before = 0;
    for (uint32_t first = 0; first < blocks; first += UNIT_THREADS) {
        const uint32_t block = first + thread_rank(), count = block < blocks ? (uint32_t)starts[block] : 0;
        const uint64_t start =
            before + ((uint64_t)total_before_thread(count >> 16) << 16) + total_before_thread(count & UINT16_MAX);
        if (block < blocks)
            starts[block] = start;
        before = from_thread(start + count, UNIT_THREADS - 1);
    }
    unit_sync();
    return before;
}

/* The pair must exist. */
ERG_FN uint32_t atom_of_pair(const struct contact_area *area, uint32_t atoms, uint64_t pair)
{
    uint32_t low = 0, high = atoms;
    while (high - low > 1) {
        const uint32_t middle = (low + high) / 2;
        const bool reached = pairs_before(area, middle) <= pair;
        low = reached ? middle : low;
        high = reached ? high : middle;
    }
    return low;
}

/* For one unit. */
ERG_FN void choose_stretch(const struct erg_job *job)
{
    const struct contact_area area = contact_area_of(job);
    struct erg_contact_state *state = area.state;
    const uint32_t atoms = job->binding.plan.atoms;
    const uint64_t total =
        state->record.head.expects ? state->total : add_up_blocks(area.block_starts, atoms / ERG_CONTACT_BLOCK + 1);
    unit_sync();
    if (thread_rank() != 0)
        return;
    const uint64_t skipped = ERG_MIN(state->record.skipped, total);
    const uint32_t most = ERG_MIN(state->record.wanted, contact_plan(job)->room);
    const uint32_t sent = (uint32_t)ERG_MIN(total - skipped, most);
    const uint32_t first = sent && skipped ? atom_of_pair(&area, atoms, skipped) : 0;
    state->total = total;
    state->sent = sent;
    state->first_atom = first;
    state->end_atom = !sent ? 0 : skipped + sent == total ? atoms : atom_of_pair(&area, atoms, skipped + sent - 1) + 1;
    state->listed_from = pairs_before(&area, first);
}

/* The stages that are brief. */
ERG_APART bool steer_contacts(const struct erg_job *job, struct erg_step step, uint32_t stage)
{
    const struct erg_contact_state *state = contact_area_of(job).state;
    if (stage == ERG_CONTACTS_TAKE)
        return take_contact_record(job);
    if (stage == ERG_CONTACTS_READ)
        read_contact_frame(job, step);
    if (stage == ERG_CONTACTS_ADD_UP)
        EACH_UNIT_OF_ITEM(block, job->binding.plan.atoms / ERG_CONTACT_BLOCK + 1, step)
    add_up_block(job, block);
    if (stage == ERG_CONTACTS_CHOOSE && unit_rank() == 0)
        choose_stretch(job);
    if (stage != LAST_STAGE)
        return false;
    set_area_at(job, state->record.head.becomes);
    answer_contacts(job, ERG_ENDED, state->total, state->sent);
    return true;
}

ERG_FN bool contact_stage(const struct erg_job *job, struct erg_step step, uint32_t stage)
{
    if (stage >= ERG_CONTACTS_READ && stage <= ERG_CONTACTS_ADD_UP && contact_area_of(job).state->record.head.expects)
        return false;
    if (stage >= ERG_CONTACTS_BIN && stage <= ERG_CONTACTS_PLACE)
        sort_for_contacts(job, step, stage);
    else if (stage == ERG_CONTACTS_COUNT || stage == ERG_CONTACTS_LIST)
        visit_atoms(job, step, stage == ERG_CONTACTS_LIST);
    else
        return steer_contacts(job, step, stage);
    return false;
}
