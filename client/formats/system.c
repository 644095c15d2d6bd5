/* erg_model_read: tells the format of a system from its first bytes, and finishes what that format's reader gives. */
#include "client/formats/system.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NOTABLE_CHARGE 0.01

const char *const erg__method_names[ERG_LJPME + 1] = { "nocutoff", "cutoff", "cutoff", "ewald", "pme", "ljpme" };

int erg__model_note(struct erg_model *model, const char *format, ...)
{
    char **notes = reallocarray(model->notes, model->note_count + 1, sizeof *notes), *note = NULL;
    if (!notes)
        return ERG_NO_MEMORY();
    model->notes = notes;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&note, format, arguments);
    va_end(arguments);
    if (length < 0)
        return ERG_NO_MEMORY();
    for (char *c = note; *c; c++) /* A note may quote the file, and goes to terminals and into JSON. */
        if (*c < ' ' || *c > '~')
            *c = '?';
    notes[model->note_count++] = note;
    return 0;
}

double erg__model_net_charge(const struct erg_model *model)
{
    const struct erg_rows *rows = &model->tables[model->tables[ERG_NONBONDED].count ? ERG_NONBONDED : ERG_GB];
    double charge = 0;
    for (size_t atom = 0; atom < rows->count; atom++)
        charge += rows->values[3 * atom];
    const struct erg_rows *offsets = &model->tables[ERG_ATOM_OFFSETS];
    for (size_t row = 0; row < offsets->count; row++) {
        const double *offset = offsets->values + row * erg__tables[ERG_ATOM_OFFSETS].values;
        if ((size_t)offset[0] < model->parameter_count) /* The model need not be valid yet. */
            charge += model->parameters[(size_t)offset[0]].value * offset[1];
    }
    return charge;
}

static bool has_amber_options(const struct erg_read_options *options)
{
    return options->method || options->cutoff != 0 || options->switch_distance != 0 || options->pme_alpha != 0 ||
           options->pme_grid[0] || options->pme_grid[1] || options->pme_grid[2] || options->implicit ||
           options->salt != 0;
}

static int read_xml(struct erg_model **model, struct erg_input *input, const struct erg_read_options *options)
{
    if (has_amber_options(options))
        return ERG_FAIL(ERG_E_ARGUMENT, "an OpenMM System states its own method, cutoff, switch, mesh and solvent; "
                                        "those options are only for an Amber prmtop, so leave them out");
    int err = erg__openmm_read(model, input);
    return err || !options->box ? err : erg__model_set_box(*model, options->box);
}

static int read_by_content(struct erg_model **model, struct erg_input *input, const struct erg_read_options *options)
{
    const char *start = input->head + strspn(input->head, " \t\r\n\xEF\xBB\xBF\xFE\xFF"); /* and byte order marks */
    if (start == input->head + input->head_bytes)
        return ERG_FAIL(ERG_E_FILE, "the file is empty");
    if (*start == '<')
        return read_xml(model, input, options);
    if (*start == '%' || strcasestr(start, "%FLAG"))
        return erg__prmtop_read(model, input, options);
    return ERG_FAIL(ERG_E_FILE, "line 1: this is neither OpenMM System XML nor an Amber prmtop with %%FLAG lines; give "
                                "one of those. A structure such as a PDB file has no force field. ParmEd converts "
                                "other topologies, and those from before Amber 7");
}

static int note_settings(struct erg_model *model)
{
    double charge = erg__model_net_charge(model);
    int err = 0;
    if (model->settings[ERG_METHOD] >= ERG_EWALD && fabs(charge) >= NOTABLE_CHARGE)
        err = erg__model_note(
            model, "the net charge is %+.4g e; the energy includes a uniform background that neutralises it", charge);
    if (!err && model->settings[ERG_METHOD] == ERG_LJPME && model->settings[ERG_SWITCH] >= 0)
        err = erg__model_note(model, "warning: LJPME ignores the switch, as in OpenMM");
    return err;
}

static int read_system(struct erg_model **model, struct erg_input *input, const struct erg_read_options *options)
{
    int err = erg__input_peek(input);
    if (!err)
        err = read_by_content(model, input, options);
    if (!err)
        err = erg__model_validate(*model);
    if (!err)
        err = erg__model_find_elements(*model);
    return err ? err : note_settings(*model);
}

int erg_model_read_with(erg_model **model, const char *path, const struct erg_read_options *options)
{
    static const struct erg_read_options defaults = { 0 };
    if (!model || !path)
        return ERG_FAIL(ERG_E_ARGUMENT, "erg_model_read needs a model to fill and a path");
    struct erg_input input;
    int err = erg__input_open(&input, path);
    if (err)
        return err;
    struct erg_model *read = NULL;
    err = read_system(&read, &input, options ? options : &defaults);
    erg__input_close(&input);
    if (err) {
        erg__model_free(read);
        return ERG_FAIL(err, "%s: %s", path, erg__message());
    }
    *model = read;
    return 0;
}

int erg_model_read(erg_model **model, const char *path)
{
    return erg_model_read_with(model, path, NULL);
}
