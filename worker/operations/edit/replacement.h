/* Replacing one text by another within a third, whatever line ends each of them has. */
#pragma once

#include "common/base/fault.h"
#include "worker/operations/edit/lines.h"
#include "worker/operations/edit/rewrite.h"

struct replacement {
    const char *path; /* for messages */
    struct span old, new;
    bool all;
    int64_t most_mb; /* a result that certainly exceeds this is refused before it is built */
    const char *most_setting; /* which gave `most_mb` */
    struct rewrite *rewrite;  /* is told of each stretch that is kept; may be NULL */
};

/*
 * Appends the changed text to an empty `out`. What `old` and `new` share at their start and end
 * keeps its bytes. So do the line ends between, if their number stays; if not, they become the
 * text's usual one. Fails with `invalid_job`, `no_match`, `ambiguous_match` or `too_large`.
 */
int replacement_apply(const struct replacement *replacement, struct span text, struct buffer *out,
                      struct fault *fault);
