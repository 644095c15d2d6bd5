/* liberg: molecular energies and forces from an ergd daemon. docs/c-api.md is the manual.
 *
 * A call returns a negative enum erg_error when it fails, and then leaves its outputs untouched unless it says
 * otherwise. Any object is for one thread at a time; different objects may be used at once. The library starts no
 * thread and prints nothing, and its objects go on working in a forked child and across a restart of their daemon.
 * $ERG_TIMEOUT, in seconds, bounds every call that waits. Without it, a minute with no sign of life is ERG_E_DAEMON. */
#ifndef ERG_H
#define ERG_H

#include "erg_types.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct erg_model erg_model;
typedef struct erg_reader erg_reader;
typedef struct erg_client erg_client;
typedef struct erg_handle erg_handle;

/* Why this thread's last failed call failed. Valid until its next call. */
ERG_API const char *erg_message(void);
/* "ok", "clash" or "invalid". */
ERG_API const char *erg_status_name(int status);
/* While a call of this thread waits, it calls `check` about 50 times a second; NULL turns that off. For as long as it
 * returns anything but 0, such a call ends as at a timeout, but with ERG_E_CANCELLED. It must not use the call's
 * objects. */
ERG_API void erg_set_interrupt(int (*check)(void *context), void *context);

/* Models: a force field applied to one set of atoms. None of these calls needs a daemon. */

/* What an Amber topology leaves open. All zeros gives the defaults: PME at 0.9 nm with a box, no cutoff without. */
struct erg_read_options {
    const char *method;             /* "nocutoff", "cutoff", "ewald", "pme" or "ljpme" */
    double cutoff, switch_distance; /* nm */
    double pme_alpha;               /* 1 / nm */
    int32_t pme_grid[3];
    const char *implicit; /* "hct", "obc1", "obc2", "gbn" or "gbn2" */
    double salt;          /* mol/l */
    const double *box;    /* if not NULL, the vectors a, b and c that replace the file's box */
};

/* Reads an OpenMM System XML file or an Amber prmtop, plain or gzipped. `options` may be NULL. */
ERG_API int erg_model_read(erg_model **model, const char *path);
ERG_API int erg_model_read_with(erg_model **model, const char *path, const struct erg_read_options *options);
/* A model with empty tables, default settings and no box. */
ERG_API int erg_model_create(erg_model **model, size_t atoms);
/* Appends copies of rows, laid out as enum erg_table says. `atoms` is NULL for a table with one row an atom.
 * `flags` is 0 or ERG_PERIODIC. */
ERG_API int erg_model_add(erg_model *model, enum erg_table table, size_t rows, const int32_t *atoms,
                          const double *values, unsigned flags);
/* A table as it stands. Its arrays are the model's, and valid until that changes. */
struct erg_table_view {
    size_t rows, width, columns;
    const int32_t *atoms; /* [rows][width] */
    const double *values; /* [rows][columns] */
};
ERG_API int erg_model_table(const erg_model *model, enum erg_table table, struct erg_table_view *view);
ERG_API int erg_model_set(erg_model *model, enum erg_setting setting, double value);
/* The box for requests that bring none: the vectors a, b and c. */
ERG_API int erg_model_set_box(erg_model *model, const double box[9]);
/* Declares a global parameter, and returns its index. */
ERG_API int erg_model_add_parameter(erg_model *model, const char *name, double default_value);
/* Compiles a copy of the force. The global parameters that it names must have been declared. */
ERG_API int erg_model_add_custom(erg_model *model, const struct erg_custom *custom);
/* How many global parameters there are, and each one's name and default, in the order of a request's `parameters`. */
ERG_API size_t erg_model_parameters(const erg_model *model);
ERG_API const char *erg_model_parameter_name(const erg_model *model, size_t parameter);
ERG_API double erg_model_parameter_default(const erg_model *model, size_t parameter);
/* Returns its index. */
ERG_API int erg_model_find_parameter(const erg_model *model, const char *name);
ERG_API size_t erg_model_atoms(const erg_model *model);
/* 1 if the model's energy depends on a box, else 0. */
ERG_API int erg_model_is_periodic(const erg_model *model);
/* How many terms the model's energy has, and the name of each, in the order of a request's `terms`. */
ERG_API size_t erg_model_terms(const erg_model *model);
ERG_API const char *erg_model_term_name(const erg_model *model, size_t term);
/* An atom's atomic number; 0 if it is unknown, or for a virtual site. */
ERG_API int erg_model_element(const erg_model *model, size_t atom);
/* What its reader had to say, or NULL past the last note. A warning begins with "warning: ". */
ERG_API const char *erg_model_note(const erg_model *model, size_t index);
/* What the model holds and which settings apply, as JSON that the caller frees with free(). */
ERG_API int erg_model_describe(const erg_model *model, char **json);
/* A valid model, with its names, elements and notes, as bytes that the caller frees with free(). This version of the
 * library unpacks them, and every later one. */
ERG_API int erg_model_pack(const erg_model *model, char **bytes, size_t *size);
ERG_API int erg_model_unpack(erg_model **model, const void *bytes, size_t size);
ERG_API void erg_model_free(erg_model *model);

/* Names and selections, which docs/selections.md describes. A prmtop brings its own names. None reach the daemon. */

#define ERG_LABEL_SIZE 64

/* Takes the names of atoms, residues and chains from a PDB, GRO or prmtop file of the same atoms. */
ERG_API int erg_model_read_names(erg_model *model, const char *path);
/* Returns how many atoms match, as in "resid 1 to 10 and not hydrogen"; none is an error. Unless `atoms` is NULL, it
 * gets their indices, rising. */
ERG_API int erg_model_select(const erg_model *model, const char *selection, int32_t *atoms);
/* Fills residue_of[atoms], unless it is NULL, and returns how many residues there are. It needs names. */
ERG_API int erg_model_residues(const erg_model *model, int32_t *residue_of);
/* NULL if the model has no names. Valid until it gets others. */
ERG_API const char *erg_model_atom_name(const erg_model *model, size_t atom);
/* "A:LEU99", in printable ASCII. No two residues of a model have the same. */
ERG_API int erg_model_residue_label(const erg_model *model, size_t residue, char label[ERG_LABEL_SIZE]);
/* "A:LEU99:CA", or with no names the element and the index: "C#17". */
ERG_API int erg_model_atom_label(const erg_model *model, size_t atom, char label[ERG_LABEL_SIZE]);

/* Coordinates: frames, one at a time, from PDB, GRO, XYZ, Amber rst7, mdcrd or NetCDF, DCD, XTC or TRR, plain or
 * gzipped. docs/coordinates.md describes the formats. */

/* Flags of erg_reader_open_for(). */
#define ERG_IGNORE_BOXES 1U    /* the caller has its own box, so the file's are neither checked nor given */
#define ERG_IGNORE_ELEMENTS 2U /* the file's symbols and atom names are known to mislead */

/* Every frame must have `atoms` atoms. */
ERG_API int erg_reader_open(erg_reader **reader, const char *path, size_t atoms);
/* For frames of this model, which the reader does not keep. Elements that contradict the model's are an error, and the
 * model settles what a file leaves open. One that is not periodic implies ERG_IGNORE_BOXES. */
ERG_API int erg_reader_open_for(erg_reader **reader, const char *path, const erg_model *model, unsigned flags);
/* Fills positions[atoms][3] and box[3][3], in nm; the box is all zeros where the frame has none.
 * Returns 1 for a frame and 0 at the end. A failure may leave both arrays partly written. */
ERG_API int erg_reader_next(erg_reader *reader, double *positions, double box[9]);
/* Passes over one frame without decoding it. Returns as erg_reader_next() does. */
ERG_API int erg_reader_skip(erg_reader *reader);
/* 1 for a regular file that is not compressed, where several readers can share the frames out by skipping; else 0. */
ERG_API int erg_reader_is_seekable(const erg_reader *reader);
/* The share of the file read so far, from 0 to 1, or -1 where its size is unknown, as for a pipe. */
ERG_API double erg_reader_progress(const erg_reader *reader);
ERG_API void erg_reader_close(erg_reader *reader);

/* Daemons. */

/* Finds a daemon, starting a private one if need be. `socket` is its path, or NULL to look in the usual places.
 * `engine` is "gpu", "cpu" or NULL for either. */
ERG_API int erg_connect(erg_client **client, const char *socket, const char *engine);
/* The path of the daemon's socket, and its engine. Both are valid until erg_disconnect(). */
ERG_API const char *erg_socket(const erg_client *client);
ERG_API const char *erg_engine(const erg_client *client);
/* The daemon's state, as JSON that the caller frees with free(). */
ERG_API int erg_daemon_status(erg_client *client, char **json);
/* Leaves a model in the daemon, for programs that speak its protocol, until erg_unload() or a restart. */
ERG_API int erg_load(erg_client *client, const erg_model *model, char id[ERG_ID_SIZE]);
ERG_API int erg_unload(erg_client *client, const char *id);
ERG_API void erg_disconnect(erg_client *client);

/* Handles: one caller's use of a model. A handle needs neither its client nor its model once it is open. */

ERG_API int erg_open(erg_handle **handle, erg_client *client, const erg_model *model, enum erg_precision precision);
/* Abandons any request in flight. */
ERG_API void erg_close(erg_handle *handle);

/* Replaces $ERG_TIMEOUT for this handle; negative is none. A blocking call that takes longer gives ERG_E_TIMEOUT. If
 * the daemon is away for longer, submitted requests end with ERG_E_DAEMON. The handle stays usable after either. */
ERG_API int erg_set_timeout(erg_handle *handle, int timeout_ms);

/* These three change only this handle, and for all its calls. No request may be in flight. */
ERG_API int erg_set_parameter(erg_handle *handle, const char *name, double value);
/* All at once, from values[erg_model_parameters()]. */
ERG_API int erg_set_parameters(erg_handle *handle, const double *values);
/* Replaces some atoms' rows of ERG_NONBONDED with values[count][3]: charge, sigma and epsilon. */
ERG_API int erg_set_atoms(erg_handle *handle, size_t count, const int32_t *atoms, const double *values);

/* Evaluates one frame. `box` and `forces` may be NULL. Returns its enum erg_status, or an error. */
ERG_API int erg_energy(erg_handle *handle, const double *positions, const double *box, double *energy, double *forces);
/* Evaluates a batch of any size. After an error, the first erg_progress() frames have their answers, the rest may hold
 * anything, and the arrays are not touched again. */
ERG_API int erg_evaluate(erg_handle *handle, const struct erg_request *request);

/* Starts a request and returns at once. Up to ERG_MAX_PENDING may be in flight, and they complete in order.
 * A long batch, or a recovery, moves on only inside erg_poll() and erg_wait(). */
ERG_API int erg_submit(erg_handle *handle, const struct erg_request *request);
/* Returns 1 if the oldest request is complete, and 0 if it is not yet. A request that ends, with 1 or with its error,
 * is no longer in flight. It never sleeps. */
ERG_API int erg_poll(erg_handle *handle);
/* Waits for the oldest request. A negative `timeout_ms` stands for the handle's own. After ERG_E_TIMEOUT the request is
 * still in flight. */
ERG_API int erg_wait(erg_handle *handle, int timeout_ms);
/* Ends every request in flight, and returns once the daemon has stopped working on them, or is gone. Even if it fails,
 * they have ended, and their arrays are not touched again. */
ERG_API int erg_cancel(erg_handle *handle);
/* How many requests are in flight. */
ERG_API size_t erg_pending(const erg_handle *handle);
/* How many frames of the oldest request in flight have their answers, counting from its first. With none in flight,
 * it tells of the last that ended, or after erg_cancel() of the one that was oldest. */
ERG_API size_t erg_progress(const erg_handle *handle);
/* A descriptor for poll() or an event loop. Once erg_poll() has returned 0, it becomes readable when erg_poll() has
 * something to do. The handle owns it, and keeps it across restarts; a forked child asks again. */
ERG_API int erg_descriptor(erg_handle *handle);

/* Monte Carlo: a handle keeps one state, and gives the change of energy for moves from it. An error changes nothing. */

/* Fills molecule_of[atoms], unless it is NULL, and returns how many molecules there are. */
ERG_API int erg_model_molecules(const erg_model *model, int32_t *molecule_of);
/* `box` may be NULL for the model's, `present` [molecules] for all, and `energy` too. Returns its enum erg_status. */
ERG_API int erg_set_state(erg_handle *handle, const double *positions, const double *box, const uint8_t *present,
                          double *energy);
/* Any output may be NULL. The energy is the running one. Returns its enum erg_status. */
ERG_API int erg_get_state(erg_handle *handle, double *positions, double box[9], uint8_t *present, double *energy);
/* The change of energy for each of `count` candidates, all from the state: +infinity for a clash, and NaN for positions
 * that are invalid. The state stays as it is. */
ERG_API int erg_trial(erg_handle *handle, const struct erg_move *moves, size_t count, double *changes);
/* Makes one candidate of the last trial the state. It does not wait: the daemon hears of it with the next trial. */
ERG_API int erg_commit(erg_handle *handle, size_t candidate);
/* The changes for inserting an absent molecule at each of `count` places, [count][its atoms][3]. */
ERG_API int erg_widom(erg_handle *handle, size_t molecule, size_t count, const double *positions, double *changes);
/* Sweeps the state. `chain` may be NULL; it gets the counts since erg_set_state(). */
ERG_API int erg_sweep(erg_handle *handle, const struct erg_sweep_request *sweep, struct erg_chain *chain);
/* Sweeps independent chains at once, with every molecule present. It neither needs nor changes the state. */
ERG_API int erg_sweep_chains(erg_handle *handle, const struct erg_sweep_request *sweep,
                             const struct erg_chains *chains);

/* Contacts: pairs in rising order of i and then j. The first two return the frame's enum erg_status, or an error. */

/* Sets `count` to how many there are. If that is more than `room`, the first `room` are written, and it fails with
 * ERG_E_LIMIT. `energies` may be NULL. With NULL for `pairs` too, and no room, it only counts. */
ERG_API int erg_contacts(erg_handle *handle, const struct erg_contact_search *search, size_t room,
                         struct erg_contact *pairs, double *energies, size_t *count);
/* Hands the list to `take` in parts, with no copy, and never an empty one. A part lasts until `take` returns, which
 * must not use the handle. If it returns anything but 0, the call ends with ERG_E_CANCELLED. */
ERG_API int erg_contacts_in_place(erg_handle *handle, const struct erg_contact_search *search, int with_energies,
                                  int (*take)(void *context, const struct erg_contact_part *part), void *context);
/* The pair most to blame for a clash, which may be an exception. Returns 1, or 0 if no pair is, or an error. */
ERG_API int erg_worst_pair(erg_handle *handle, const double *positions, const double *box, struct erg_contact *pair);

/* Minimises frames. It neither needs nor changes the state. */
ERG_API int erg_minimize(erg_handle *handle, const struct erg_minimization *minimization);

/* Splits the energy of frames by pairs of groups, and by atom, as docs/groups.md describes. If the pairs outnumber
 * `room` it returns ERG_E_LIMIT, having filled every other output and that many pairs. */
ERG_API int erg_groups(erg_handle *handle, const struct erg_group_request *request);

/* A ligand and its receptor, which is every other atom. docs/poses.md describes them. */

/* The atoms must rise, and be whole molecules. The handle then has no receptor. */
ERG_API int erg_set_ligand(erg_handle *handle, size_t count, const int32_t *atoms);
/* Keeps a copy of positions[atoms][3], whose rows for the ligand are ignored. `box` may be NULL for the model's, and
 * `energy`, of the receptor alone, too. Returns its enum erg_status; unless that is ERG_OK, every pose gets it. */
ERG_API int erg_set_receptor(erg_handle *handle, const double *positions, const double *box, double *energy);
/* Both take a batch of any size. After an error the outputs may hold anything. The second needs no receptor. */
ERG_API int erg_score(erg_handle *handle, const struct erg_poses *poses);
ERG_API int erg_binding_energies(erg_handle *handle, const struct erg_complexes *complexes);
/* The model's built-in terms, then "custom" for all its custom forces together. NULL past the last. */
ERG_API const char *erg_binding_term_name(const erg_model *model, size_t term);

#ifdef __cplusplus
}
#endif

#endif
