/*
 * A cell's /sandbox. A few small files are copied in. Otherwise it is an overlay, whose lower
 * layers are stubs for the files and the caller's folders of their bytes. A run never writes to
 * those.
 */
#pragma once

#include <sys/stat.h>

#include "worker/cell/cell.h"
#include "worker/cell/cell_host.h"
#include "worker/cell/namespaces/sandbox.h"

/* Each worker mounts an overlay's layers over this folder, in its own mount namespace. */
#define WORKSPACE_STAGE CELL_HOST_FOLDER "/stage"

struct given_file {
    const struct cell_file *file;
    const char *bytes; /* if it was copied */
};

struct workspace {
    struct sandbox *sandbox;
    struct arena *arena;      /* holds all of its memory */
    int dir;                  /* /sandbox as the program sees it */
    int upper;                /* an overlay's upper layer, or -1 */
    bool is_on_nfs;           /* it is an overlay, and the sources are */
    struct given_file *given; /* sorted by path */
    size_t count;
};

void workspace_init(struct workspace *workspace, struct sandbox *sandbox, struct arena *arena);
bool workspace_would_copy(const struct cell_files *files);
/* Close the workspace even if this fails. */
int workspace_fill(struct workspace *workspace, const struct cell_files *files,
                   struct fault *fault);
/* A second call does nothing. */
void workspace_close(struct workspace *workspace);
/* NFS cannot remove a file that an overlay holds, so there this closes the workspace. */
void workspace_let_go(struct workspace *workspace);

/* Writes a file as the program might have. Only before the program starts. Sets errno. */
int workspace_write(const struct workspace *workspace, const char *path, const void *data,
                    size_t size);
/* For reading. Sets errno. */
int workspace_open_file(const struct workspace *workspace, const char *path);

/* Whether a regular file certainly has the bytes that it was given with. If not, it still may. */
bool workspace_is_untouched(const struct workspace *workspace, const struct given_file *given,
                            const struct stat *status);
