/*
 * What a node says of itself when it joins. The script join.lua keeps it in the `nodes` hash, and
 * signals it to the scheduler as a `member`.
 */
#pragma once

#include "common/base/value.h"

/* It borrows its strings. */
struct node_description {
    const char *name;
    const char *machine; /* the kernel's boot id */
    const char *version;
    int64_t workers, clerks;
    bool uses_gvisor;
    bool draining; /* renew.lua adds this; it is not encoded */
};

/* Appends to `out`. */
void node_description_encode(struct buffer *out, const struct node_description *node);
/* The description points into `map`. What is absent, or all if `map` is NULL, reads as zero. */
void node_description_decode(struct node_description *node, const struct value *map);
