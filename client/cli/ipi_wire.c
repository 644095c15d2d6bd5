#include "client/cli/ipi_wire.h"

#include "client/cli/values.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define HEADER_BYTES 12
#define MAX_TEXT 4096
#define MAX_STRUCTURES 65536
#define MAX_BATCH_ATOMS (1 << 26)
#define SEGMENT_PREFIX "ipi_shm_"

static size_t bytes_of(const struct ipi_wire *wire, enum ipi_array array)
{
    const size_t each = array == IPI_POSITIONS || array == IPI_FORCES ? 3 * wire->atoms : array == IPI_ENERGIES ? 1 : 9;
    return wire->structures * each * sizeof(double);
}

static int take_text(struct ipi_wire *wire, char text[MAX_TEXT])
{
    uint32_t length = 0;
    const int status = ipi_link_take(&wire->link, &length, sizeof length);
    if (status)
        return status;
    if (length >= MAX_TEXT)
        return fail("i-PI sent a text of %u bytes, and the limit is %d", length, MAX_TEXT - 1);
    text[length] = '\0';
    return ipi_link_take(&wire->link, text, length);
}

/* The text is "NAME : VALUE , ...". Any name but the batch's comes from <parameters>, and would be lost here. */
static int read_parameters(size_t *structures, char *text)
{
    for (const char *item = NULL; (item = strsep(&text, ","));) {
        char name[64], value[64] = "";
        if (!strchr(item, ':') || sscanf(item, " %63[^: ] : %63s", name, value) < 1)
            continue;
        if (strcmp(name, "batch_size") != 0)
            return fail("i-PI sent the parameter \"%s\"; leave <parameters> out of its input, and use --set", name);
        if (!parse_count(structures, value, MAX_STRUCTURES))
            return fail("i-PI's batch_size is \"%s\", and must be from 1 to %d", value, MAX_STRUCTURES);
    }
    return 0;
}

static int take_init(struct ipi_wire *wire)
{
    int32_t replica = 0;
    char text[MAX_TEXT];
    size_t structures = 1;
    int status = 0;
    if ((status = ipi_link_take(&wire->link, &replica, sizeof replica)) || (status = take_text(wire, text)) ||
        (status = read_parameters(&structures, text)))
        return status;
    if (wire->reply && structures != wire->structures)
        return fail("i-PI changed its batch_size during the run");
    if (structures * wire->atoms > MAX_BATCH_ATOMS)
        return fail("a batch of %zu structures is past the limit of %d atoms in all; lower i-PI's batch_size",
                    structures, MAX_BATCH_ATOMS);
    wire->structures = structures;
    wire->is_initialised = true;
    return 0;
}

static int take_atom_count(struct ipi_wire *wire)
{
    uint32_t atoms = 0;
    const int status = ipi_link_take(&wire->link, &atoms, sizeof atoms);
    if (status || atoms == wire->atoms)
        return status;
    return fail("i-PI has %u atoms and the system has %zu; %s", atoms, wire->atoms, wire->atoms_advice);
}

static int map_segment(struct ipi_wire *wire, enum ipi_array array)
{
    char name[MAX_TEXT];
    const int status = take_text(wire, name);
    if (status)
        return status;
    if (strncmp(name, SEGMENT_PREFIX, strlen(SEGMENT_PREFIX)) != 0)
        return fail("\"%s\" is not the name of shared memory of i-PI's", name);
    const int segment = shm_open(name, O_RDWR, 0);
    if (segment < 0)
        return fail("cannot open i-PI's shared memory %s: %m; run both as one user, or give i-PI mode='unix'", name);
    struct stat about;
    const size_t bytes = bytes_of(wire, array);
    const bool fits = fstat(segment, &about) == 0 && (size_t)about.st_size >= bytes;
    void *memory = fits ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, segment, 0) : MAP_FAILED;
    close(segment);
    if (memory == MAP_FAILED)
        return fail("cannot map %zu bytes of i-PI's shared memory %s", bytes, name);
    wire->arrays[array] = memory;
    return 0;
}

/* Only the first request tells the mode. With shared memory it has two counts and then the name of a segment, where
 * otherwise there are numbers of a cell, which those letters would make larger than 1e150. */
static int take_first_request(struct ipi_wire *wire)
{
    int status = ipi_link_peek(&wire->link);
    if (status)
        return status;
    wire->structures += !wire->structures;
    wire->is_shared = memcmp(wire->link.peeked + 2 * sizeof(int32_t), SEGMENT_PREFIX, strlen(SEGMENT_PREFIX)) == 0;
    size_t reply_bytes = HEADER_BYTES + (1 + wire->structures) * sizeof(int32_t);
    if (wire->is_shared)
        status = take_atom_count(wire);
    for (enum ipi_array array = 0; array < IPI_ARRAYS && !status; array++) {
        if (wire->is_shared)
            status = map_segment(wire, array);
        else if (!(wire->arrays[array] = malloc(bytes_of(wire, array))))
            status = fail("out of memory");
        reply_bytes += !wire->is_shared && array >= IPI_ENERGIES ? bytes_of(wire, array) : 0;
    }
    return status || (wire->reply = calloc(reply_bytes, 1)) ? status : fail("out of memory");
}

/* The count of atoms comes before the cells of a batch, but after that of a lone structure. */
static int take_structures(struct ipi_wire *wire)
{
    int status = wire->structures > 1 ? take_atom_count(wire) : 0;
    for (size_t k = 0; k < wire->structures && !status; k++)
        if (!(status = ipi_link_take(&wire->link, wire->arrays[IPI_CELLS] + 9 * k, sizeof(double[9]))))
            status = ipi_link_take(&wire->link, wire->arrays[IPI_INVERSES] + 9 * k, sizeof(double[9]));
    if (!status && wire->structures == 1)
        status = take_atom_count(wire);
    return status ? status : ipi_link_take(&wire->link, wire->arrays[IPI_POSITIONS], bytes_of(wire, IPI_POSITIONS));
}

static int take_request(struct ipi_wire *wire)
{
    const bool is_first = !wire->reply;
    const int status = is_first ? take_first_request(wire) : 0;
    wire->is_initialised = wire->has_answers = true;
    if (status || (is_first && wire->is_shared))
        return status;
    return wire->is_shared ? take_atom_count(wire) : take_structures(wire);
}

/* It ends with an empty text for each structure, whose lengths are the zeros that the buffer began with. */
static int send_answers(struct ipi_wire *wire)
{
    if (!wire->has_answers)
        return fail("i-PI asked for forces before it sent positions");
    wire->has_answers = false;
    char *end = mempcpy(wire->reply, "FORCEREADY  ", HEADER_BYTES);
    if (!wire->is_shared) {
        const int32_t atoms = (int32_t)wire->atoms;
        end = mempcpy(end, wire->arrays[IPI_ENERGIES], bytes_of(wire, IPI_ENERGIES));
        end = mempcpy(end, &atoms, sizeof atoms);
        end = mempcpy(end, wire->arrays[IPI_FORCES], bytes_of(wire, IPI_FORCES));
        end = mempcpy(end, wire->arrays[IPI_VIRIALS], bytes_of(wire, IPI_VIRIALS));
    }
    return ipi_link_send(&wire->link, wire->reply, (size_t)(end - wire->reply) + wire->structures * sizeof(int32_t));
}

static int send_status(struct ipi_wire *wire)
{
    const char *state = !wire->is_initialised ? "NEEDINIT    " : wire->has_answers ? "HAVEDATA    " : "READY       ";
    return ipi_link_send(&wire->link, state, HEADER_BYTES);
}

int ipi_wire_next(struct ipi_wire *wire)
{
    char header[HEADER_BYTES + 1] = "";
    int status = 0;
    while (!status && !(status = ipi_link_await(&wire->link, header, HEADER_BYTES))) {
        if (strcmp(header, "POSDATA     ") == 0)
            return take_request(wire);
        if (strcmp(header, "STATUS      ") == 0)
            status = send_status(wire);
        else if (strcmp(header, "GETFORCE    ") == 0)
            status = send_answers(wire);
        else if (strcmp(header, "INIT        ") == 0)
            status = take_init(wire);
        else if (strcmp(header, "EXIT        ") == 0)
            status = IPI_ENDED;
        else
            status = fail("the server sent \"%s\", which is no message of i-PI's; check the address", header);
    }
    return status;
}

void ipi_wire_close(struct ipi_wire *wire)
{
    for (enum ipi_array array = 0; array < IPI_ARRAYS; array++)
        if (!wire->is_shared)
            free(wire->arrays[array]);
        else if (wire->arrays[array])
            munmap(wire->arrays[array], bytes_of(wire, array));
    free(wire->reply);
    ipi_link_close(&wire->link);
}
