/* A header is a count of records and three lists: dimensions, attributes, and variables with attributes of their own.
 */
#include "client/formats/netcdf_header.h"

#include "client/formats/binary.h"

#define MAX_DIMENSIONS 1024 /* the format's own limit */
#define MAX_OFFSET (UINT64_C(1) << 60)
#define MAX_RECORD_BYTES UINT32_MAX
#define NAME_SIZE 32

enum tag { DIMENSIONS = 10, VARIABLES, ATTRIBUTES };
enum type { BYTE = 1, CHAR, SHORT, INT, FLOAT, DOUBLE };

/* The first failure sticks, and everything read after it is zero. */
struct parser {
    struct erg_input *input;
    int err;
    bool long_offsets;
    uint32_t dimensions, lengths[MAX_DIMENSIONS]; /* a length of 0 marks the dimension of the records */
};

static void require(struct parser *parser, bool condition, const char *what)
{
    if (!parser->err && !condition)
        parser->err = ERG_FAIL(ERG_E_FILE, "the NetCDF header is corrupt: it has an impossible %s", what);
}

/* Keeps up to `room` of the bytes, and passes over the rest and their padding. */
static void take(struct parser *parser, void *buffer, size_t room, uint64_t bytes)
{
    size_t kept = ERG_MIN(room, bytes);
    if (!parser->err)
        parser->err = erg__input_take(parser->input, buffer, kept);
    if (!parser->err)
        parser->err = erg__input_take(parser->input, NULL, ERG_ROUND_UP(bytes, 4) - kept);
    if (parser->err)
        memset(buffer, 0, room);
}

static uint32_t take_word(struct parser *parser)
{
    uint32_t word = 0;
    take(parser, &word, sizeof word, sizeof word);
    return be32toh(word);
}

static void take_name(struct parser *parser, char name[NAME_SIZE])
{
    memset(name, 0, NAME_SIZE);
    take(parser, name, NAME_SIZE - 1, take_word(parser));
}

static uint32_t take_list_length(struct parser *parser, enum tag tag)
{
    uint32_t found = take_word(parser), length = take_word(parser);
    require(parser, found == tag || (found == 0 && length == 0), "list");
    return parser->err ? 0 : length;
}

static size_t type_bytes(struct parser *parser, uint32_t type)
{
    static const size_t sizes[] = { [BYTE] = 1, [CHAR] = 1, [SHORT] = 2, [INT] = 4, [FLOAT] = 4, [DOUBLE] = 8 };
    require(parser, type >= BYTE && type <= DOUBLE, "type");
    return parser->err ? 0 : sizes[type];
}

static void take_attributes(struct parser *parser, struct erg_netcdf_variable *variable)
{
    for (uint32_t left = take_list_length(parser, ATTRIBUTES); left > 0 && !parser->err; left--) {
        char name[NAME_SIZE], value[sizeof variable->units] = { 0 };
        take_name(parser, name);
        uint32_t type = take_word(parser);
        uint64_t count = take_word(parser);
        take(parser, value, sizeof value - 1, count * type_bytes(parser, type));
        if (strcmp(name, "units") == 0 && type == CHAR)
            memcpy(variable->units, value, sizeof value);
        if (strcmp(name, "scale_factor") != 0)
            continue;
        require(parser, count == 1 && type >= INT, "scale_factor");
        variable->scale = type == INT     ? erg__xdr_int(value, 0)
                          : type == FLOAT ? (double)erg__load_float(value, true)
                                          : erg__load_double(value, true);
    }
}

static void take_dimensions(struct parser *parser)
{
    parser->dimensions = take_list_length(parser, DIMENSIONS);
    require(parser, parser->dimensions <= MAX_DIMENSIONS, "number of dimensions");
    for (uint32_t i = 0; i < parser->dimensions && !parser->err; i++) {
        char name[NAME_SIZE];
        take_name(parser, name);
        parser->lengths[i] = take_word(parser);
    }
}

static void take_shape(struct parser *parser, struct erg_netcdf_variable *variable)
{
    uint32_t rank = take_word(parser), last = 0;
    uint64_t values = 1;
    for (uint32_t i = 0; i < rank && !parser->err; i++) {
        uint32_t dimension = take_word(parser);
        require(parser, dimension < parser->dimensions, "dimension");
        last = parser->err ? 0 : parser->lengths[dimension];
        if (i == 0 && last == 0)
            variable->per_record = true;
        else
            values = ERG_MIN(values * last, UINT32_MAX);
    }
    variable->rows = last == 3 ? values / 3 : 0;
}

static void take_variable(struct parser *parser, struct erg_netcdf_header *header)
{
    static const char *const names[ERG_NETCDF_VARIABLES] = { "coordinates", "cell_lengths", "cell_angles" };
    struct erg_netcdf_variable variable = { .scale = 1 };
    char name[NAME_SIZE];
    take_name(parser, name);
    take_shape(parser, &variable);
    take_attributes(parser, &variable);
    uint32_t type = take_word(parser), bytes = take_word(parser);
    variable.real_bytes = type >= FLOAT ? type_bytes(parser, type) : 0;
    variable.offset = take_word(parser);
    if (parser->long_offsets)
        variable.offset = variable.offset << 32 | take_word(parser);
    if (variable.per_record) {
        header->first_record = header->record_bytes ? ERG_MIN(header->first_record, variable.offset) : variable.offset;
        header->record_bytes += bytes;
    }
    require(parser, variable.offset < MAX_OFFSET && header->record_bytes <= MAX_RECORD_BYTES, "offset");
    for (size_t i = 0; i < ERG_NETCDF_VARIABLES; i++) {
        variable.name = names[i];
        if (strcmp(name, names[i]) == 0)
            header->variables[i] = variable;
    }
}

int erg__netcdf_read_header(struct erg_netcdf_header *header, struct erg_input *input)
{
    struct parser parser = { .input = input };
    uint8_t version = (uint8_t)take_word(&parser);
    if (version > 2)
        return ERG_FAIL(ERG_E_FILE, "the file is NetCDF with 64-bit data (CDF-5), which is not read; "
                                    "convert it with 'nccopy -k 64-bit-offset'");
    parser.long_offsets = version == 2;
    uint32_t records = take_word(&parser);
    header->records = records == UINT32_MAX ? 0 : records;
    take_dimensions(&parser);
    take_attributes(&parser, &(struct erg_netcdf_variable){ 0 });
    for (uint32_t left = take_list_length(&parser, VARIABLES); left > 0 && !parser.err; left--)
        take_variable(&parser, header);
    return parser.err;
}
