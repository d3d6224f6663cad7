/*
 * A cell's /sandbox. Small sets of files are copied in. Larger ones are linked into a folder in the
 * store, which becomes the lower layer of an overlay. Either way a run writes only to memory.
 */
#pragma once

#include <sys/stat.h>

#include "worker/cell/cell.h"
#include "worker/store/conversation.h"

struct shown_file {
    const struct file *file;
    const char *bytes; /* if it was copied */
    ino_t upper_inode; /* if it is in an overlay */
};

struct workspace {
    uid_t uid;
    int dir;               /* /sandbox as the program sees it */
    int upper;             /* an overlay's upper layer, or -1 */
    int life;              /* where `lower` is, or -1 */
    struct cell *nfs_user; /* the cell, if its overlay has a lower layer on NFS */
    char lower[TOKEN_SIZE + 8];
    struct shown_file *shown; /* sorted by path; in the conversation's arena */
    size_t count;
};

#define WORKSPACE_CLOSED ((struct workspace){.dir = -1, .upper = -1, .life = -1})

/* `shown` are files and folders of the conversation. Close the workspace even if this fails. */
int workspace_open(struct workspace *workspace, struct cell *cell,
                   const struct conversation *conversation, const struct manifest *shown,
                   struct fault *fault);
void workspace_close(struct workspace *workspace);
/*
 * Call this when the job has no more use for its cell, and before it commits. NFS cannot remove a
 * file that an overlay holds, so there it closes the workspace; elsewhere that can follow the
 * result.
 */
void workspace_let_go(struct workspace *workspace);

/* Writes a file as the program might have. Only before the program starts. */
int workspace_write(const struct workspace *workspace, const char *path, const struct value *bytes,
                    struct fault *fault);

/* Whether a regular file certainly has the bytes that it was shown with. If not, it still may. */
bool workspace_is_untouched(const struct workspace *workspace, const struct shown_file *shown,
                            const struct stat *status);
