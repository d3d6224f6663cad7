/*
 * The files that a run is given, as a lower layer of an overlay that holds none of their bytes.
 * Each is a stub with the file's owner, mode, size and time, which the kernel redirects to its
 * source in a layer further down. So a source is never linked or changed, and any number of stubs
 * can share one.
 *
 * The top of an overlay shows the names of all its layers, and so of all sources. The stubs are
 * therefore one folder down, and that folder is all that a cell gets.
 */
#pragma once

#include <sys/types.h>

#include "worker/cell/cell.h"

#define LOWER_LAYER_FOLDER "w"

/* The attributes by which overlayfs knows a file without bytes of its own, and where they are. */
#define OVERLAY_METACOPY "trusted.overlay.metacopy"
#define OVERLAY_REDIRECT "trusted.overlay.redirect"

struct lower_layer {
    int dir;    /* the layer itself */
    int folder; /* LOWER_LAYER_FOLDER in it */
    uid_t owner;
    struct arena arena;
    struct cell_file *stubs; /* what the folder holds, sorted by path */
    size_t count;
};

/* Like system calls, these return -1 and set errno. After that, the layer can only be closed. */
/* Makes an empty layer, as the new folder `name`. */
int lower_layer_create(struct lower_layer *layer, int parent, const char *name, uid_t owner);
/* Makes it hold just these files, by changing those that differ. No run may be using it. */
int lower_layer_update(struct lower_layer *layer, const struct cell_files *files);

/* Leaves its folder for the caller to remove. */
void lower_layer_close(struct lower_layer *layer);
