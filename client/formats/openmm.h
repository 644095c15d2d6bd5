/* What OpenMM's System XML means, as a tree of the elements that may stand in each place. openmm.c walks the file. */
#ifndef ERG_OPENMM_H
#define ERG_OPENMM_H

#include "client/formats/gb_models.h"
#include "client/formats/xml_element.h"

#define ERG_MOST_CUSTOM_LISTS 8

enum erg_gb_constant {
    ERG_GB_SOLUTE,
    ERG_GB_SOLVENT,
    ERG_GB_DEBYE,
    ERG_GB_SHRINK,
    ERG_GB_REACH,
    ERG_GB_CONSTANT_COUNT
};

/* What has been recognised of a CustomGBForce. */
struct erg_openmm_gb {
    char parameters[64];                     /* their names, each followed by a space */
    unsigned parts;                          /* a bit for each expression */
    double constants[ERG_GB_CONSTANT_COUNT]; /* NaN until an expression defines it */
    double shift;                            /* what the pair term subtracts from 1 / f */
    bool settled;                            /* `name` is known, and no more expressions may come */
    enum erg_gb_name name;
    int neck_column;
    size_t neck_counts[2]; /* values read of d0 and of m0 */
};

/* What has been read so far. */
struct erg_openmm_system {
    struct erg_model *model;
    const char *force; /* the type of the last one begun */
    size_t force_line; /* where that force began */
    int32_t version;   /* of that force */
    unsigned flags;    /* for its rows */
    size_t first_map;  /* its first row of ERG_CMAP_SIZES */
    size_t map_points; /* in all maps begun */
    bool has_nonbonded;
    const char *gb_force; /* its type, once there is one */
    struct erg_openmm_gb gb;
    struct erg_openmm_custom *custom; /* the custom force being read, or NULL */
    size_t blamed_line;               /* if not 0, the line that the error being returned is to name */
};

struct erg_openmm_node;

/* An element of the file, and the node that it matched. */
struct erg_openmm_step {
    const struct erg_xml_element *element;
    const struct erg_openmm_node *node;
};

struct erg_openmm_node {
    const char *name;
    int (*begin)(struct erg_openmm_system *system, const struct erg_openmm_step *step); /* each may be NULL */
    int (*end)(struct erg_openmm_system *system);
    const struct erg_openmm_node *children; /* up to one with no name */
    bool holds_forces;                      /* its children are all <Force>, and go by their type */
    int32_t newest_version;                 /* of a force */
    enum erg_table table;                   /* of a row */
    enum erg_custom_kind kind;              /* of a custom force */
    const char *values[6];                  /* the attribute for each of the table's values */
};

#define ERG_CHILDREN(...) .children = ((const struct erg_openmm_node[]){ __VA_ARGS__, { 0 } })
/* An element that only holds others. */
#define ERG_LIST(list, ...)                                                                                            \
    {                                                                                                                  \
        .name = (list), ERG_CHILDREN(__VA_ARGS__)                                                                      \
    }

extern const struct erg_openmm_node erg__openmm_root;
extern const struct erg_openmm_node erg__openmm_custom_gb_lists[];
extern const struct erg_openmm_node erg__openmm_custom_lists[ERG_CUSTOM_KIND_COUNT][ERG_MOST_CUSTOM_LISTS + 1];

/* Reads the method and the cutoff of a GB force. */
int erg__openmm_begin_gb(struct erg_openmm_system *system, const struct erg_xml_element *element);
int erg__openmm_begin_nonbonded(struct erg_openmm_system *system, const struct erg_openmm_step *step);
int erg__openmm_begin_obc(struct erg_openmm_system *system, const struct erg_openmm_step *step);
int erg__openmm_begin_custom_gb(struct erg_openmm_system *system, const struct erg_openmm_step *step);
int erg__openmm_end_custom_gb(struct erg_openmm_system *system);
int erg__openmm_begin_custom(struct erg_openmm_system *system, const struct erg_openmm_step *step);
int erg__openmm_end_custom(struct erg_openmm_system *system);
void erg__openmm_drop_custom(struct erg_openmm_system *system);
int erg__openmm_declare_parameter(struct erg_openmm_system *system, const struct erg_openmm_step *step);
/* The index of the global parameter that an attribute names. */
int erg__openmm_find_parameter(const struct erg_openmm_system *system, const struct erg_xml_element *element,
                               const char *attribute);
int erg__openmm_add_offset(struct erg_openmm_system *system, const struct erg_openmm_step *step);
/* Whether the force has as many particles as the System. */
int erg__openmm_check_particles(const struct erg_model *model, size_t particles, const char *type);
int erg__openmm_check_version(int32_t *version, const struct erg_xml_element *element, const char *type,
                              int32_t newest);

#endif
