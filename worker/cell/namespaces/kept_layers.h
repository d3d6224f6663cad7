/*
 * The lower layers of a worker's latest runs, which it keeps so that the next run on much the same
 * files has only the differences to make. They are in a tmpfs that no other process uses, and end
 * with the worker. A layer holds the names of a user's files, so one that is idle soon goes.
 */
#pragma once

#include <sys/types.h>

#include "worker/cell/cell.h"
#include "worker/cell/cell_host.h"

/* Each worker mounts its tmpfs over this folder, in its own mount namespace. */
#define KEPT_LAYERS_PLACE CELL_HOST_FOLDER "/layers"

struct kept_layers {
    int dir;
    uid_t owner;
    struct kept_layer *latest; /* a list, by the time of the last use */
};

/* Close them even if this fails. */
int kept_layers_open(struct kept_layers *layers, uid_t owner, struct fault *fault);
void kept_layers_close(struct kept_layers *layers);

/* The folder of a layer that holds these files, which lasts until the next call; or -1. */
int kept_layers_provide(struct kept_layers *layers, const struct cell_files *files,
                        struct fault *fault);
/*
 * For the time between runs. Removes the layers that are too old or too many, and returns the
 * milliseconds until another will be; or -1 if none is left.
 */
int64_t kept_layers_trim(struct kept_layers *layers);
