/* What one worker prepares once and builds all its cells from. */
#pragma once

#include "worker/cell/cgroup.h"
#include "worker/post.h"

struct site {
    const struct post *post;
    struct arena arena;
    int home; /* the worker's own mount namespace, which has the store */
    int base; /* the one that each cell's is a copy of */
    char **environment;
    struct buffer filter;
    struct cgroup slot;
    int64_t cells_made;
};

/* Pins the process and moves it into a new mount namespace; open the store afterwards. */
int site_open(struct site *site, const struct post *post, struct fault *fault);
void site_close(struct site *site);
