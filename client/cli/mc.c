/* erg mc. The run is one call of erg_sweep_chains(), or one for each frame of a trajectory. */
#include "client/cli/interrupt.h"
#include "client/cli/print.h"
#include "client/cli/run.h"
#include "protocol/chain_record.h"
#include "protocol/model.h"
#include "protocol/sweeper.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static int read_starts(struct run *run)
{
    size_t chains = run->options->chains, width = 3 * run->source.atoms;
    size_t frames = cursor_read(&run->cursor, 0, chains, run->positions, run->boxes);
    if (*run->cursor.failure)
        return fail("%s", run->cursor.failure);
    for (size_t chain = 0; chain < chains; chain++) {
        if (chain >= frames)
            memcpy(&run->positions[chain * width], &run->positions[(chain - frames) * width], width * sizeof(double));
        if (!run->source.frames_have_boxes)
            memcpy(&run->boxes[chain * 9], run->source.model->box, sizeof(double[9]));
        else if (chain >= frames)
            memcpy(&run->boxes[chain * 9], &run->boxes[(chain - frames) * 9], sizeof(double[9]));
    }
    return 0;
}

static int check_system(const struct run *run)
{
    const char *path = run->options->operands[0];
    int immobile = erg__sweeper_immobile(run->source.model);
    if (immobile < 0)
        return fail_with_library_message();
    if (immobile && (size_t)immobile < run->writer.molecules)
        fail("%s: warning: %d of its %zu molecules will not be moved: they have over %d atoms", path, immobile,
             run->writer.molecules, ERG_MAX_MOVED);
    return 0;
}

static void print_json(const struct run *run, size_t index, const struct erg_chain *chain)
{
    run_print_number(run, "{\"total\"", chain->energy / run->options->units->energy);
    fprintf(run->report, ",\"moves\":%" PRIu64 ",\"accepted\":%" PRIu64 ",\"chain\":%zu", chain->moves, chain->accepted,
            index);
    if (run->options->has_pressure) {
        run_print_number(run, ",\"volume\"", volume_of(&run->boxes[index * 9]));
        fprintf(run->report, ",\"volumes_accepted\":%" PRIu64, chain->volumes_accepted);
    }
    fputs("}\n", run->report);
}

static void print_heading(const struct run *run)
{
    bool volumes = run->options->has_pressure;
    fprintf(run->report, "Energies in %s%s\n%7s %*s %13s %13s %7s", run->options->units->energy_name,
            volumes ? ", volumes in nm^3" : "", "chain", CELL_WIDTH, "total", "moves", "accepted", "share");
    if (volumes)
        fprintf(run->report, " %*s %16s", CELL_WIDTH, "volume", "volumes_accepted");
    fputc('\n', run->report);
}

static void print_row(const struct run *run, size_t index, const struct erg_chain *chain)
{
    if (!run->writer.frames)
        print_heading(run);
    fprintf(run->report, "%7zu", index);
    run_print_cell(run, chain->energy / run->options->units->energy);
    fprintf(run->report, " %13" PRIu64 " %13" PRIu64 " %6.1f%%", chain->moves, chain->accepted,
            100 * (double)chain->accepted / fmax(1, (double)chain->moves));
    if (run->options->has_pressure) {
        run_print_cell(run, volume_of(&run->boxes[index * 9]));
        fprintf(run->report, " %16" PRIu64, chain->volumes_accepted);
    }
    fputc('\n', run->report);
}

static int record(struct run *run, const struct erg_chains *chains)
{
    int status = 0;
    progress_make_way(&run->progress);
    for (size_t index = 0; index < chains->count && !status; index++) {
        const struct erg_chain *chain = &chains->chains[index];
        (run->options->format == AS_JSON ? print_json : print_row)(run, index, chain);
        status = writer_add(&run->writer, run_frame(run, index, chain->energy));
    }
    return status ? status : run_flush(run);
}

static int sweep_in_legs(struct run *run, struct erg_sweep_request sweep, const struct erg_chains *chains)
{
    const uint64_t total = sweep.moves, every = run->options->every;
    uint64_t done = 0;
    int status = 0;
    do {
        sweep.moves = every && every < total - done ? every : total - done;
        run->leg.first = (double)done * (double)chains->count;
        run->leg.count = (double)sweep.moves * (double)chains->count;
        run->leg.from_share = (double)done / fmax(1, (double)total);
        done += sweep.moves;
        run->leg.to_share = (double)done / fmax(1, (double)total);
        int result = erg_sweep_chains(run->handle, &sweep, chains);
        if (result < 0 && result != ERG_E_CANCELLED) {
            progress_erase(&run->progress);
            return fail("%s: %s", run->source.path, erg_message());
        }
        status = record(run, chains);
    } while (!status && done < total && !is_interrupted());
    progress_erase(&run->progress);
    return status;
}

static void sum_up(const struct run *run, const struct erg_chains *chains)
{
    uint64_t fewest = UINT64_MAX;
    size_t clashing = 0;
    for (size_t index = 0; index < chains->count; index++) {
        fewest = ERG_MIN(fewest, chains->chains[index].moves);
        clashing += isinf(chains->chains[index].energy) != 0;
    }
    if (is_interrupted())
        fail("interrupted after %" PRIu64 " of %" PRIu64 " moves: %s holds the state reached", fewest,
             run->options->sweep.moves, run->options->out);
    if (clashing)
        fail("warning: %zu of %zu chains ended in a clash; 'erg minimize' makes a better start", clashing,
             chains->count);
}

/* `fixed` is all zeros. */
static struct erg_sweep_request choose_moves(struct run *run, uint8_t *fixed)
{
    const struct options *options = run->options;
    struct erg_sweep_request sweep = options->sweep;
    for (size_t atom = 0; run->frozen && atom < run->source.atoms; atom++)
        fixed[run->writer.molecule_of[atom]] |= run->frozen[atom];
    sweep.fixed = run->frozen ? fixed : NULL;
    if (options->has_pressure)
        sweep.volume_interval = (uint32_t)(options->volume_every ? options->volume_every : run->writer.molecules + 1);
    sweep.watcher = run_watcher(run);
    return sweep;
}

static int sample(struct run *run, struct erg_chains *chains, uint8_t *fixed)
{
    int status;
    if ((status = source_check_pressure(&run->source)) || (status = check_system(run)) ||
        (status = run_make_room(run, chains->count)) || (status = read_starts(run)) || (status = run_start(run)))
        return status;
    run->writer.has_one_frame = chains->count == 1 && !run->options->every;
    chains->positions = run->positions;
    chains->boxes = run_boxes(run);
    run->progress = progress_begin("moves");
    if ((status = sweep_in_legs(run, choose_moves(run, fixed), chains)) || (status = writer_finish(&run->writer)))
        return status;
    sum_up(run, chains);
    return 0;
}

static int monte_carlo(struct run *run)
{
    struct erg_chains chains = { .count = run->options->chains };
    chains.chains = calloc(chains.count, sizeof *chains.chains);
    uint8_t *fixed = calloc(run->writer.molecules, 1);
    int status = chains.chains && fixed ? sample(run, &chains, fixed) : fail("out of memory");
    free(chains.chains);
    free(fixed);
    return status;
}

int run_mc(const struct options *options)
{
    return with_run(options, monte_carlo);
}
