/* The stored files that a run is given, as a folder that can be the lower layer of an overlay. */
#pragma once

#include "worker/cell/cell.h"

struct lower_layer {
    int dir;          /* the folder, or -1 */
    int scratch;      /* a copy of the caller's scratch_dir, or -1 */
    const char *path; /* the folder's path there */
    bool is_on_nfs;   /* until it is closed */
};

void lower_layer_init(struct lower_layer *layer);
/* Close the layer even if this fails. */
int lower_layer_open(struct lower_layer *layer, const struct cell_files *files, struct arena *arena,
                     struct fault *fault);
/* A second call does nothing. */
void lower_layer_close(struct lower_layer *layer);
