/* The header of a classic NetCDF file, as far as Amber's conventions need it. */
#ifndef ERG_NETCDF_HEADER_H
#define ERG_NETCDF_HEADER_H

#include "client/formats/input.h"

enum { ERG_NETCDF_COORDINATES, ERG_NETCDF_LENGTHS, ERG_NETCDF_ANGLES, ERG_NETCDF_VARIABLES };

struct erg_netcdf_variable {
    const char *name;  /* NULL if the file lacks it */
    bool per_record;   /* else it is stored once, before the records */
    uint64_t offset;   /* of its first value */
    uint64_t rows;     /* of three values, in one record; 0 if it has another shape */
    size_t real_bytes; /* 0 unless it holds floats or doubles */
    double scale;
    char units[32];
};

struct erg_netcdf_header {
    uint32_t records; /* 0 where the writer did not say */
    uint64_t first_record, record_bytes;
    struct erg_netcdf_variable variables[ERG_NETCDF_VARIABLES];
};

/* `header` starts as zeros. */
int erg__netcdf_read_header(struct erg_netcdf_header *header, struct erg_input *input);

#endif
