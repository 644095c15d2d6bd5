/* Amber's NetCDF trajectories and restarts. The file is only ever read forwards, so it may be gzipped or a pipe. */
#include "client/formats/binary.h"
#include "client/formats/netcdf_header.h"
#include "client/formats/unit_cell.h"

#include <math.h>

struct netcdf {
    struct erg_netcdf_header header;
    size_t count; /* of the variables that the file has */
    const struct erg_netcdf_variable *in_file_order[ERG_NETCDF_VARIABLES];
    double lengths[3], angles[3];
};

static bool recognises(const struct erg_head *head)
{
    return strncmp(head->text, "CDF", 3) == 0 && (head->text[3] == 1 || head->text[3] == 2 || head->text[3] == 5);
}

/* Makes the variable's scale give angstroms or degrees. */
static int apply_units(struct erg_netcdf_variable *variable, bool is_angle)
{
    const char *units = variable->units;
    if (!*units || erg__starts_with(units, is_angle ? "DEGREE" : "ANGSTROM"))
        return 0;
    if (!erg__starts_with(units, is_angle ? "RADIAN" : "NANOMET"))
        return ERG_FAIL(ERG_E_FILE, "the NetCDF variable %s is in \"%s\"; Amber's files have %s", variable->name, units,
                        is_angle ? "degree" : "angstrom");
    variable->scale *= is_angle ? 180 / M_PI : ERG_ANGSTROMS_PER_NM;
    return 0;
}

static int check_variable(const struct erg_reader *reader, struct erg_netcdf_variable *variable, size_t which)
{
    if (!variable->real_bytes || !variable->rows || (which != ERG_NETCDF_COORDINATES && variable->rows != 1))
        return ERG_FAIL(ERG_E_FILE, "the NetCDF variable %s does not hold rows of three reals, as in Amber's files",
                        variable->name);
    int err = which == ERG_NETCDF_COORDINATES ? erg__reader_check_count(reader, (int64_t)variable->rows) : 0;
    return err ? err : apply_units(variable, which == ERG_NETCDF_ANGLES);
}

static int read_header(struct erg_reader *reader)
{
    struct netcdf *file = reader->state;
    struct erg_netcdf_variable *variables = file->header.variables;
    int err = erg__netcdf_read_header(&file->header, &reader->lines.input);
    if (!err && !variables[ERG_NETCDF_COORDINATES].name)
        return ERG_FAIL(ERG_E_FILE, "the NetCDF file has no variable \"coordinates\"; give a trajectory or a restart "
                                    "with positions, not one of velocities or forces");
    for (size_t i = 0; i < ERG_NETCDF_VARIABLES && !err; i++) {
        if (!variables[i].name)
            continue;
        err = check_variable(reader, &variables[i], i);
        size_t place = file->count++;
        for (; place > 0 && file->in_file_order[place - 1]->offset > variables[i].offset; place--)
            file->in_file_order[place] = file->in_file_order[place - 1];
        file->in_file_order[place] = &variables[i];
    }
    return err;
}

static int advance_to(struct erg_input *input, uint64_t offset)
{
    if (offset < input->offset)
        return ERG_FAIL(ERG_E_FILE, "the NetCDF header is corrupt: its variables overlap");
    return erg__input_take(input, NULL, offset - input->offset);
}

static int read_variable(struct erg_reader *reader, const struct erg_netcdf_variable *variable, double *positions)
{
    struct netcdf *file = reader->state;
    if (!variable->per_record && reader->frame > 0)
        return 0;
    int err = advance_to(&reader->lines.input, variable->offset + reader->frame * file->header.record_bytes);
    if (err)
        return err;
    double *const targets[ERG_NETCDF_VARIABLES] = { positions, file->lengths, file->angles };
    ptrdiff_t which = variable - file->header.variables;
    double scale = variable->scale / (which == ERG_NETCDF_COORDINATES ? ERG_ANGSTROMS_PER_NM : 1);
    return erg__take_xdr_reals(reader, targets[which], 3 * variable->rows, variable->real_bytes, scale);
}

static int read_frame(struct erg_reader *reader, double *positions, double box[9])
{
    struct netcdf *file = reader->state;
    const struct erg_netcdf_header *header = &file->header;
    struct erg_input *input = &reader->lines.input;
    bool has_records = header->variables[ERG_NETCDF_COORDINATES].per_record;
    uint64_t start = header->first_record + reader->frame * header->record_bytes;
    if (reader->frame > 0 && (!has_records || reader->frame == header->records))
        return 0;
    if (has_records && !header->records && start == input->offset && erg__input_is_at_end(input))
        return 0;
    int err = 0;
    for (size_t i = 0; i < file->count && !err; i++)
        err = read_variable(reader, file->in_file_order[i], positions);
    if (!err && has_records)
        err = advance_to(input, start + header->record_bytes);
    if (!err && box)
        err = header->variables[ERG_NETCDF_ANGLES].name
                  ? erg__box_from_cell(box, file->lengths, ERG_ANGSTROMS_PER_NM, file->angles)
                  : erg__box_from_lengths(box, file->lengths, ERG_ANGSTROMS_PER_NM, reader->model_box);
    return err ? err : 1;
}

const struct erg_format erg__netcdf_format = {
    .recognises = recognises,
    .read_header = read_header,
    .read_frame = read_frame,
    .state_bytes = sizeof(struct netcdf),
};
