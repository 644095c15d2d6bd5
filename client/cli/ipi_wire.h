/* A driver's side of i-PI's protocol, in i-PI's units and conventions. A request holds one structure, or as many as
 * the server announced in INIT. Its numbers travel on the socket or, in i-PI's mode "shm", through shared memory. */
#ifndef ERG_CLI_IPI_WIRE_H
#define ERG_CLI_IPI_WIRE_H

#include "client/cli/ipi_link.h"

/* In the order in which the server names its segments. */
enum ipi_array { IPI_POSITIONS, IPI_CELLS, IPI_INVERSES, IPI_ENERGIES, IPI_FORCES, IPI_VIRIALS, IPI_ARRAYS };

/* It starts as zeros, but for its link, and `atoms` and `atoms_advice`. */
struct ipi_wire {
    struct ipi_link link;
    size_t atoms;
    const char *atoms_advice; /* for a server that has another number */
    size_t structures;        /* of each request; it is fixed once the arrays exist */
    double *arrays[IPI_ARRAYS];
    bool is_shared;
    char *reply;
    bool is_initialised, has_answers;
};

/* Serves until the next request is in the arrays. The caller then fills in its answers, which the next call hands
 * over. Returns as the calls of ipi_link.h do. */
int ipi_wire_next(struct ipi_wire *wire);
void ipi_wire_close(struct ipi_wire *wire);

#endif
