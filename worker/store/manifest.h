/*
 * The files and folders of one revision of a workspace, sorted by path, and apart from them its
 * contexts, each of which is one blob of variables. It lives in an arena.
 */
#pragma once

#include "common/base/fault.h"
#include "common/base/value.h"

#define CONTEXT_BLOB_EXTENSION "context"

/* Never changed once it is in a manifest, so copies of a manifest share these. */
struct file {
    const char *path;
    bool folder; /* then the rest is unset */
    bool executable;
    bool uploaded;   /* these bytes came from an `upload` */
    bool is_context; /* then `path` is its name, and only its size, hash and blob are stored */
    int64_t size;
    int64_t revision; /* the one that wrote it */
    int64_t modified_ns;
    const char *sha256, *mime, *blob;
};

/* A blob that the revision before was the last to use. */
struct release {
    const char *blob, *sha256;
    int64_t size;
};

struct manifest {
    struct arena *arena;
    const struct file **files;
    size_t count, room;
    int64_t file_count, file_bytes;
    const struct file **contexts; /* sorted by name; copies of a manifest share the array */
    size_t context_count;
    int64_t context_bytes;
    int64_t own_bytes; /* about what the manifest itself takes in the store */
    struct release *released;
    size_t released_count, released_room;
    struct spellings *spellings; /* an index that manifest_spell makes when it first needs it */
};

void manifest_init(struct manifest *manifest, struct arena *arena);
/* Without `released`. */
void manifest_copy(struct manifest *copy, const struct manifest *manifest);
bool manifest_equal(const struct manifest *a, const struct manifest *b);

/* By its exact path; a file or a folder. */
const struct file *manifest_get(const struct manifest *manifest, const char *path);
/* The range of `files` that a path stands for: a regular file, or all beneath a folder. */
size_t manifest_span(const struct manifest *manifest, const char *path, size_t *first);
bool manifest_has_children(const struct manifest *manifest, const char *folder);
/*
 * The stored spelling of a path that a job gave: as given, or the same in NFC, or else its NFC.
 * A link such as sandbox:/mnt/data/a.csv gives the path that it leads to.
 */
const char *manifest_spell(const struct manifest *manifest, const char *path);
/* The regular file that a job means, or NULL with a `not_found` fault. */
const struct file *manifest_find(const struct manifest *manifest, const char *path,
                                 struct fault *fault);
/* Fails with `not_found`, for a job that would have taken a file or a folder. */
int manifest_refuse_absent(const struct manifest *manifest, const char *path, struct fault *fault);
/* Adds to a fault's message the paths that are nearest to an absent one. False if none is near. */
bool manifest_offer_near(const struct manifest *manifest, const char *path, bool folders_too,
                         struct fault *fault);
/* How many of a path and the folders that lead to it are absent. */
int64_t manifest_count_missing(const struct manifest *manifest, const char *path);
/* Fails with `invalid_path` if a name would be both a file and a folder. */
int manifest_check_place(const struct manifest *manifest, const char *path, bool folder,
                         struct fault *fault);

/* Adds or replaces, with any missing parents. Check the place first. */
void manifest_put(struct manifest *manifest, const struct file *file);
/* One entry, not its children. */
void manifest_remove(struct manifest *manifest, const char *path);
/* A file, or a folder with all that is beneath it. */
void manifest_remove_tree(struct manifest *manifest, const char *path);
/* Removes each entry for which `is_unwanted` holds, in one pass. */
void manifest_drop(struct manifest *manifest,
                   bool (*is_unwanted)(const struct file *file, void *context), void *context);
/* Adds an entry that sorts after all others. */
void manifest_append(struct manifest *manifest, const struct file *file);

const struct file *manifest_get_context(const struct manifest *manifest, const char *name);
/* Adds, replaces or, with a NULL `context`, removes the one of that name. */
void manifest_set_context(struct manifest *manifest, const char *name, const struct file *context);
/* Replaces them all. The array must be sorted, and last as long as the manifest. */
void manifest_set_contexts(struct manifest *manifest, const struct file **contexts, size_t count);
bool manifest_is_context_blob(const char *blob);

void manifest_release(struct manifest *manifest, const struct release *release);
int64_t manifest_released_bytes(const struct manifest *manifest);
/* What an entry adds to own_bytes. */
int64_t manifest_entry_bytes(const char *path);

/* Orders the most recently written first. */
int manifest_newest_first(const struct file *a, const struct file *b);

/* Whether a stored count or size is credible, so that sums of a few of them cannot overflow. */
static inline bool manifest_is_amount(int64_t amount)
{
    return amount >= 0 && amount < (int64_t)1 << 60;
}
