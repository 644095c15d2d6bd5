/* Which coordinate format a file has. Names say nothing: .crd, .rst and .inpcrd each stand for several. */
#include "client/formats/fields.h"
#include "client/formats/reader.h"

#include <string.h>

#define UNPACK "compressed, but not with gzip; decompress it first"
#define FORMATS "PDB, GRO, XYZ, Amber rst7, mdcrd or NetCDF, DCD, XTC or TRR"

/* A title may say anything, so the formats that are known by their later lines come before XYZ and PDB. */
static const struct erg_format *const formats[] = {
    &erg__netcdf_format, &erg__dcd_format,   &erg__xtc_format, &erg__trr_format, &erg__gro_format,
    &erg__rst7_format,   &erg__mdcrd_format, &erg__xyz_format, &erg__pdb_format,
};

static const struct {
    const char *start, *what;
} strangers[] = {
    { "\x89HDF", "HDF5, as NetCDF-4 and H5MD are, which is not read; convert NetCDF-4 with 'nccopy -k 64-bit-offset'" },
    { "BZh", UNPACK },
    { "\xFD\x37zXZ", UNPACK },
    { "\x28\xB5\x2F\xFD", UNPACK },
    { "PK\x03\x04", UNPACK },
    { "\xFF\xFE", "in UTF-16; save it in UTF-8" },
    { "\xFE\xFF", "in UTF-16; save it in UTF-8" },
    { "%VERSION", "an Amber topology; give the system first and the coordinates second" },
    { "<?xml", "XML; give the system first, and then coordinates as " FORMATS },
    { "data_", "mmCIF, which is not read; convert it to PDB" },
};

static int refuse(const struct erg_head *head)
{
    for (size_t i = 0; i < ERG_COUNT(strangers); i++)
        if (strncmp(head->text, strangers[i].start, strlen(strangers[i].start)) == 0)
            return ERG_FAIL(ERG_E_FILE, "the file is %s", strangers[i].what);
    if (strlen(head->text) < head->bytes)
        return ERG_FAIL(ERG_E_FILE, "the file has zero bytes in it, and is no binary format of these: " FORMATS);
    const char *start = erg__skip_spaces(head->text);
    if (!*start)
        return ERG_FAIL(ERG_E_FILE, "the file is empty");
    return ERG_FAIL(ERG_E_FILE, "the file starts with \"%.*s\", and does not look like " FORMATS,
                    erg__shown_length(start), start);
}

static bool has_bare_carriage_returns(const struct erg_head *head)
{
    return strlen(head->text) == head->bytes && strchr(head->text, '\r') && !strchr(head->text, '\n');
}

int erg__recognise(const struct erg_format **format, struct erg_input *input)
{
    int err = erg__input_peek(input);
    if (err)
        return err;
    struct erg_head head = { .text = erg__skip_byte_order_mark(input->head) };
    size_t mark_bytes = (size_t)(head.text - input->head);
    head.bytes = input->head_bytes - mark_bytes;
    if (has_bare_carriage_returns(&head))
        return ERG_FAIL(ERG_E_FILE, "the lines end in a carriage return alone; save the file with LF or CRLF");
    char copy[ERG_HEAD_BYTES + 1], *rest = memcpy(copy, head.text, head.bytes + 1);
    for (size_t i = 0; i < ERG_COUNT(head.lines); i++) {
        do /* Only a title may be blank. */
            head.lines[i] = rest ? strsep(&rest, "\n") : "";
        while (i > 0 && rest && !*erg__skip_spaces(head.lines[i]));
    }
    for (size_t i = 0; i < ERG_COUNT(formats); i++) {
        if (formats[i]->recognises(&head)) {
            *format = formats[i];
            return erg__input_take(input, NULL, mark_bytes);
        }
    }
    return refuse(&head);
}
