/* Finding the stored conversations that a command line asks for. */
#pragma once

#include "ops/command/reprocess/visit.h"

/* Returns {conversation: tenant}, with nil for a name that is not stored; or NULL with a fault. */
struct value *selection_make(struct visit *visit);
