#ifndef ERG_PLAN_H
#define ERG_PLAN_H
#include "protocol/lane.h"
struct erg_plan { uint32_t atoms, tables_bytes; };
#endif
