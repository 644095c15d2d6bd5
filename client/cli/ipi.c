/* erg ipi: turns each request of an i-PI server into one batch, and the answers back. */
#include "client/cli/batch.h"
#include "client/cli/ipi_wire.h"
#include "client/cli/selection.h"
#include "protocol/model.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* i-PI's own rounded factors, so that the angstroms and joules of its files are exactly ours. */
#define BOHRS_PER_NM 18.897261
#define HARTREES_PER_KJ_MOL 3.8087989e-4

struct driver {
    struct source source;
    struct ipi_wire wire;
    size_t *atom_of; /* [wire.atoms]: the model's, among which are virtual sites that i-PI does not have */
    erg_handle *handle;
    struct batch batch;
    size_t requests, structures;
    int64_t began_ns, ended_ns, evaluating_ns;
};

static int check_constraints(const struct source *source)
{
    const size_t count = source->model->tables[ERG_CONSTRAINTS].count;
    if (!count || source->options->ignore_constraints)
        return 0;
    return fail("%s: the system has %zu constraints, which no force holds, so its molecules would fall apart; make it "
                "with constraints=None and rigidWater=False, or give --ignore-constraints if i-PI holds them itself",
                source->options->operands[0], count);
}

static int list_real_atoms(struct driver *driver)
{
    const erg_model *model = driver->source.model;
    size_t *atom_of = driver->atom_of = calloc(model->atoms, sizeof *atom_of);
    if (!atom_of)
        return fail("out of memory");
    for (enum erg_table table = ERG_PAIR_SITES; table <= ERG_LOCAL_SITES; table++)
        for (size_t row = 0; row < model->tables[table].count; row++)
            atom_of[model->tables[table].atoms[row * erg__tables[table].atoms]] = SIZE_MAX;
    for (size_t atom = 0; atom < model->atoms; atom++)
        if (atom_of[atom] != SIZE_MAX)
            atom_of[driver->wire.atoms++] = atom;
    driver->wire.atoms_advice = driver->wire.atoms < model->atoms
                                    ? "that is without its virtual sites, which i-PI's files must leave out"
                                    : "check that the files belong together";
    return 0;
}

/* i-PI fills a batch up with copies of its last structure. */
static size_t count_distinct(const struct ipi_wire *wire)
{
    const double *positions = wire->arrays[IPI_POSITIONS], *cells = wire->arrays[IPI_CELLS];
    const size_t width = 3 * wire->atoms;
    size_t last = wire->structures - 1;
    while (last && memcmp(positions + last * width, positions + (last - 1) * width, width * sizeof(double)) == 0 &&
           memcmp(cells + last * 9, cells + (last - 1) * 9, sizeof(double[9])) == 0)
        last--;
    return last + 1;
}

/* The columns of i-PI's cell are the vectors. */
static void take_structure(struct driver *driver, size_t index)
{
    const struct ipi_wire *wire = &driver->wire;
    const double *cell = wire->arrays[IPI_CELLS] + 9 * index;
    const double *from = wire->arrays[IPI_POSITIONS] + 3 * wire->atoms * index;
    double *to = driver->batch.positions + 3 * driver->source.atoms * index;
    for (size_t k = 0; k < 9; k++)
        driver->batch.boxes[9 * index + k] = cell[k % 3 * 3 + k / 3] / BOHRS_PER_NM;
    for (size_t atom = 0; atom < wire->atoms; atom++)
        for (size_t axis = 0; axis < 3; axis++)
            to[3 * driver->atom_of[atom] + axis] = from[3 * atom + axis] / BOHRS_PER_NM;
}

/* i-PI's virial is ours: minus the derivative of the energy by strain. */
static void give_answer(struct driver *driver, size_t index, size_t frame)
{
    const struct ipi_wire *wire = &driver->wire;
    const struct erg_request *request = &driver->batch.request;
    const double *from = request->forces + 3 * driver->source.atoms * frame;
    double *to = wire->arrays[IPI_FORCES] + 3 * wire->atoms * index;
    wire->arrays[IPI_ENERGIES][index] = request->energies[frame] * HARTREES_PER_KJ_MOL;
    for (size_t k = 0; k < 9; k++)
        wire->arrays[IPI_VIRIALS][9 * index + k] = request->virials[9 * frame + k] * HARTREES_PER_KJ_MOL;
    for (size_t atom = 0; atom < wire->atoms; atom++)
        for (size_t axis = 0; axis < 3; axis++)
            to[3 * atom + axis] = from[3 * driver->atom_of[atom] + axis] * (HARTREES_PER_KJ_MOL / BOHRS_PER_NM);
}

/* The protocol has no way to say that a structure has no energy, and any number in its place would be a wrong one. */
static int fail_for_frame(const struct driver *driver, size_t frame)
{
    const struct source *source = &driver->source;
    const struct erg_request *request = &driver->batch.request;
    char place[64];
    snprintf(place, sizeof place, "structure %zu of i-PI's request %zu", frame, driver->requests);
    if (request->statuses[frame] == ERG_INVALID)
        return fail("%s has a coordinate that is not finite, or is past %g nm; try a shorter time step", place,
                    ERG_MAX_COORDINATE);
    struct erg_contact pair;
    if (erg_worst_pair(driver->handle, request->positions + 3 * source->atoms * frame,
                       request->boxes ? request->boxes + 9 * frame : NULL, &pair) <= 0)
        return fail("%s is a clash; check the units of its positions, and the time step", place);
    return fail("%s is a clash: atoms %d (%s) and %d (%s) are %.3g nm apart; check the units of its positions, and the "
                "time step",
                place, pair.i, spell_atom(source, (size_t)pair.i).text, pair.j, spell_atom(source, (size_t)pair.j).text,
                pair.distance);
}

static int answer(struct driver *driver)
{
    const size_t structures = driver->wire.structures, frames = count_distinct(&driver->wire);
    struct erg_request *request = &driver->batch.request;
    if (!driver->requests) {
        driver->began_ns = now_ns();
        const int status = batch_create(&driver->batch, &driver->source, structures, structures, false);
        if (status)
            return status;
    }
    for (size_t frame = 0; frame < frames; frame++)
        take_structure(driver, frame);
    request->frames = frames;
    const int64_t asked_ns = now_ns();
    if (erg_evaluate(driver->handle, request) < 0)
        return fail("i-PI's request %zu: %s", driver->requests, erg_message());
    driver->ended_ns = now_ns();
    driver->evaluating_ns += driver->ended_ns - asked_ns;
    for (size_t frame = 0; frame < frames; frame++)
        if (request->statuses[frame] != ERG_OK)
            return fail_for_frame(driver, frame);
    for (size_t index = 0; index < structures; index++)
        give_answer(driver, index, ERG_MIN(index, frames - 1));
    driver->requests++;
    driver->structures += frames;
    return 0;
}

static void sum_up(const struct driver *driver)
{
    printf(driver->source.options->format == AS_JSON
               ? "{\"requests\":%zu,\"structures\":%zu,\"seconds\":%.6f,\"evaluating_seconds\":%.6f}\n"
               : "i-PI has ended: %zu requests with %zu structures in %.3f s, of which evaluating took %.3f s\n",
           driver->requests, driver->structures, (double)(driver->ended_ns - driver->began_ns) / 1e9,
           (double)driver->evaluating_ns / 1e9);
}

/* The handle comes first, since i-PI gives a driver that has connected only a moment to take each request. */
static int drive(struct driver *driver, const struct options *options)
{
    int status = 0;
    if ((status = source_open(&driver->source, options)) || (status = check_constraints(&driver->source)) ||
        (status = list_real_atoms(driver)) || (status = source_open_handle(&driver->source, &driver->handle)) ||
        (status = ipi_link_connect(&driver->wire.link, options->wait)))
        return status;
    while (!status && !(status = ipi_wire_next(&driver->wire)))
        status = answer(driver);
    if (status != IPI_ENDED)
        return status;
    sum_up(driver);
    return 0;
}

int run_ipi(const struct options *options)
{
    struct options asked = *options;
    asked.operands[1] = NULL; /* It is no file of frames. */
    asked.forces = asked.virial = true;
    struct driver driver = { 0 };
    int status = ipi_link_init(&driver.wire.link, options->operands[1]);
    if (!status)
        status = drive(&driver, &asked);
    ipi_wire_close(&driver.wire);
    erg_close(driver.handle);
    batch_free(&driver.batch);
    free(driver.atom_of);
    source_close(&driver.source);
    return status;
}
