/* Strict reading of JSON, for message heads and the daemon's config. Every failure is ERG_E_MESSAGE. */
#ifndef ERG_MESSAGE_JSON_H
#define ERG_MESSAGE_JSON_H

#include "protocol/base.h"

#include <cjson/cJSON.h>

/* One object and nothing after it. The caller frees it with cJSON_Delete(). */
int erg__json_parse(cJSON **object, const char *text, size_t size);
/* The same, for a value of any type. */
int erg__json_parse_value(cJSON **value, const char *text, size_t size);

/* Refuses anything but an object whose keys are among `keys`, each at most once. */
int erg__json_keys(const cJSON *object, const char *what, const char *const *keys, size_t count);

/* NULL if the key is absent. */
const cJSON *erg__json_get(const cJSON *object, const char *key);
int erg__json_require(const cJSON *object, const char *key);

/* These leave *value as it was if the key is absent. Text stays the object's. */
int erg__json_number(const cJSON *object, const char *key, double *value);
int erg__json_integer(const cJSON *object, const char *key, int low, int high, int *value);
int erg__json_bool(const cJSON *object, const char *key, bool *value);
int erg__json_text(const cJSON *object, const char *key, const char **value);
/* Gives the index of the text in `names`. */
int erg__json_choice(const cJSON *object, const char *key, const char *const *names, size_t count, int *value);

/* The index of `name`, or -1. */
int erg__name_index(const char *name, const char *const *names, size_t count);

#endif
