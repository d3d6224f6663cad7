/* How much room the store has, from what a node reports of it. */
#pragma once

#include "common/base/value.h"
#include "ops/command/snapshot/figure.h"

/* From best to worst. */
enum space_state { SPACE_OK, SPACE_LOW, SPACE_FULL, SPACE_ERROR, SPACE_STATES };

extern const char *const space_states[SPACE_STATES];

struct store_space {
    enum space_state state;
    const char *error; /* why the node could not look, as valid text; or NULL */
    /* Each may be FIGURE_UNKNOWN. */
    int64_t time_ms, total_bytes, free_bytes, total_inodes, free_inodes;
};

/* Reads and judges a node's report. Returns NULL for one that says nothing. */
const struct store_space *space_decode(struct arena *arena, const struct value *report);

/* Either may be NULL. Of two that are equally bad, it returns the first. */
const struct store_space *space_worse(const struct store_space *first,
                                      const struct store_space *second);

/* Such as "1.5 GB of 40.0 GB free", or why that is not known. `store` may be NULL. */
const char *space_describe(struct arena *arena, const struct store_space *store);
