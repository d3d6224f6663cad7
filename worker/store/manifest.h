/* The files and folders of one revision of a workspace, sorted by path. It lives in an arena. */
#pragma once

#include "common/fault.h"
#include "common/value.h"

/* Never changed once it is in a manifest, so copies of a manifest share these. */
struct file {
    const char *path;
    bool folder; /* then the rest is unset */
    bool executable;
    bool uploaded; /* these bytes came from an `upload` */
    int64_t size;
    int64_t revision; /* the one that wrote it */
    int64_t modified_ns;
    const char *sha256, *mime, *blob;
};

struct manifest {
    struct arena *arena;
    const struct file **files;
    size_t count, room;
    int64_t file_count, file_bytes;
    int64_t own_bytes;      /* about what the manifest itself takes in the store */
    struct value *released; /* {blob, size, sha256} that the revision before was the last to use */
};

void manifest_init(struct manifest *manifest, struct arena *arena);
/* Without `released`. */
void manifest_copy(struct manifest *copy, const struct manifest *manifest);
bool manifest_equal(const struct manifest *a, const struct manifest *b);

/* By its exact path; a file or a folder. */
const struct file *manifest_get(const struct manifest *manifest, const char *path);
bool manifest_has_children(const struct manifest *manifest, const char *folder);
/* The stored spelling of a path that a job gave: as given, or the same in NFC, or else its NFC. */
const char *manifest_spell(const struct manifest *manifest, const char *path);
/* The regular file that a job means, or NULL with a `not_found` fault. */
const struct file *manifest_find(const struct manifest *manifest, const char *path,
                                 struct fault *fault);
/* Fails with `invalid_path` if a name would be both a file and a folder. */
int manifest_check_place(const struct manifest *manifest, const char *path, bool folder,
                         struct fault *fault);

/* Adds or replaces, with any missing parents. Check the place first. */
void manifest_put(struct manifest *manifest, const struct file *file);
/* One entry, not its children. */
void manifest_remove(struct manifest *manifest, const char *path);

/* Orders the most recently written first. */
int manifest_newest_first(const struct file *a, const struct file *b);

/* Whether a stored count or size is credible, so that sums of a few of them cannot overflow. */
static inline bool manifest_is_amount(int64_t amount)
{
    return amount >= 0 && amount < (int64_t)1 << 60;
}

struct value *manifest_encode(const struct manifest *manifest);
/* Fills an empty manifest. Returns -1 if the content is damaged. */
int manifest_decode(struct manifest *manifest, const struct value *content);
