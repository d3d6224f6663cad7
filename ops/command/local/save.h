/* Copying workspace files, whose names a program chose, into a folder of the user's. */
#pragma once

#include "common/client/client.h"

struct saver {
    struct client *client;
    const struct value
        *job; /* downloads are of its conversation, and have its priority and trace */
    int64_t revision;
    int folder;
    bool overwrite;
    bool is_quiet; /* shows no progress */
};

/* Makes the folder if need be, and returns a descriptor for it. */
int save_open_folder(const char *path, struct fault *fault);

/*
 * Saves one file beneath the folder, whole or not at all, and through no link. Returns its path
 * there, or NULL with a fault. Without `overwrite`, a name that holds something else is left alone
 * and the file becomes name-1.ext, name-2.ext and so on. A signal that ends the process leaves no
 * temporary file.
 */
const char *save_file(const struct saver *saver, struct arena *arena, const char *path,
                      struct fault *fault);
/* The same with `data` in place of the workspace's bytes, unless that is NULL. */
const char *save_bytes(const struct saver *saver, struct arena *arena, const char *path,
                       const struct value *data, struct fault *fault);

/* A saved file's path as the user would type it. `folder` is not empty. */
const char *save_shown_path(struct arena *arena, const char *folder, const char *path);
