/* What OpenMM's System XML means: its forces, their settings and their lists of rows. openmm.c walks the file. */
#ifndef ERG_OPENMM_FORCES_H
#define ERG_OPENMM_FORCES_H

#include "protocol/model.h"

struct erg_xml_element {
    const char *name;
    const char **attributes; /* name, value, name, value, ..., NULL */
};

/* An element that holds rows, such as <Bonds>. */
struct erg_openmm_list {
    const char *name, *row_name;
    enum erg_table table;
    const char *values[6]; /* the attribute for each of the table's values; the atoms are p1, p2 and so on */
    const char *refusal;   /* if set, what a row would ask for that is not computed */
    bool ignored;          /* its rows have no energy */
};

struct erg_openmm_force;

/* What has been read so far. */
struct erg_openmm_system {
    struct erg_model *model;
    const struct erg_openmm_force *force; /* the last one begun */
    unsigned flags;                       /* for its rows */
    bool has_nonbonded, has_gb;
};

/* These return NULL for a name that is not known in that place. */
const struct erg_openmm_list *erg__openmm_system_list(const char *name);
const struct erg_openmm_list *erg__openmm_force_list(const struct erg_openmm_system *system, const char *name);

int erg__openmm_check_root(const struct erg_xml_element *element);
int erg__openmm_read_vector(double vector[3], const struct erg_xml_element *element);
int erg__openmm_begin_force(struct erg_openmm_system *system, const struct erg_xml_element *element);
int erg__openmm_add_row(struct erg_openmm_system *system, const struct erg_openmm_list *list,
                        const struct erg_xml_element *element);
/* The checks that need the whole file. */
int erg__openmm_finish(struct erg_openmm_system *system);

#endif
