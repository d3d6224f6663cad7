/* How much room the store has, from what each node reports of it. */
#pragma once

#include "common/base/value.h"

/* The states of a store, from best to worst. Ends with NULL. */
extern const char *const space_states[];

/* Gives each of the snapshot's nodes a judged `store` or a null, and the snapshot the worst one. */
void space_add(struct value *snapshot);

/* Such as "1.5 GB of 40.0 GB free", or why that is not known. */
const char *space_describe(struct arena *arena, const struct value *store);
