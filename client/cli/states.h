/* The file that --states names: a JSON list of objects, each of which gives some parameters their values. */
#ifndef ERG_CLI_STATES_H
#define ERG_CLI_STATES_H

#include "client/cli/cli.h"

struct states {
    size_t count;   /* 0 without --states */
    double *values; /* [count][parameters]; the owner frees it, whatever states_read() gives */
};

/* A parameter that a state does not name has its value from --set, or else its default. */
int states_read(struct states *states, const erg_model *model, const struct options *options);

#endif
