/* Checks compiled code against the rules of protocol/compiled.h. It needs no cmocka, so fuzzers use it too. */
#ifndef ERG_TESTS_CODE_RULES_H
#define ERG_TESTS_CODE_RULES_H

#include "protocol/compiled.h"

/* The first rule that the force's code breaks, or NULL. */
const char *broken_rule(const struct erg_custom_force *force);

#endif
