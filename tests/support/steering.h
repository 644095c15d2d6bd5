/* Changing a running daemon's config, which is quicker than starting another, and reading its detailed status. */
#ifndef ERG_TESTS_STEERING_H
#define ERG_TESTS_STEERING_H

#include "tests/support/by_hand.h"

/* Replaces the whole config by SIGHUP, and returns once it applies. Each text is members of a JSON object, with ' for
 * ". The limit "batch_frames" is set here, to a little over 100,000. */
void reconfigure(const struct daemon *daemon, erg_client *client, const char *settings, const char *limits);

/* It lasts until the next call. */
const cJSON *detailed_status(erg_client *client);
/* A number of one of its objects: status_number(client, "limits", "atoms") */
double status_number(erg_client *client, const char *object, const char *key);
int status_rows(erg_client *client, const char *list);
/* The row of a list that has this number, or NULL. */
const cJSON *row_with(const cJSON *status, const char *list, const char *key, double value);

/* A request with one key. */
struct erg_draft draft_with(const char *op, const char *key, const char *text);
/* The id of a new handle on that connection, in double precision. The second is for a model that was loaded. */
const char *hand_open(int control, const erg_model *model);
const char *hand_open_loaded(int control, const char *model);
/* The energy of one frame. */
double hand_energy(int control, const char *handle, const double *positions, size_t atoms);
/* Sends and frees a request, without waiting for its reply. */
void hand_post(int control, struct erg_draft request);
/* The error of the request's reply, with its message set for this thread. */
int hand_error(int control, struct erg_draft request);

#endif
