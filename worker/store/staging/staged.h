/*
 * One upload whose bytes arrive in parts, before a job commits them. Each part is hashed and made
 * durable as it comes, and each file is kept apart, so that committing only has to link them.
 * ops/docs/store.md explains why a lost attempt cannot spoil a file by writing late.
 */
#pragma once

#include "common/base/fault.h"
#include "common/base/value.h"
#include "worker/store/staging/checkpoint.h"

/* The folder in an upload's that holds its files. */
#define STAGED_FILES "files"
/* The claim that no more bytes follow. */
#define STAGED_SEAL "sealed"

struct staged {
    struct arena *arena;
    int store;        /* borrowed */
    const char *path; /* of its folder, in the store */
    int dir, files;   /* that folder and STAGED_FILES, or -1 while there is none */
    struct checkpoint checkpoint;
};

#define AUTO_STAGED __attribute__((cleanup(staged_close)))
#define STAGED_CLOSED ((struct staged){.dir = -1, .files = -1})

/* The bytes of a part that belong to one file. */
struct staged_run {
    int64_t file;     /* the offset in the upload at which that file begins */
    int64_t position; /* in the file */
    const char *data;
    int64_t size;
    char sha256[DIGEST_SIZE]; /* of the whole file if another follows it, or else empty */
};

/* What a part adds to an upload. It borrows the part's bytes. */
struct staged_step {
    int64_t offset; /* in the upload */
    struct staged_run *runs;
    size_t count;
    struct checkpoint next;
};

/* One that does not exist opens as empty. Close it even if this fails. */
int staged_open(struct staged *staged, struct arena *arena, int store, const char *path,
                struct fault *fault);
void staged_close(struct staged *staged);
/* Makes its folder, with nothing in it yet. */
int staged_begin(struct staged *staged, struct fault *fault);

/* Hashes bytes that follow those staged. `starts` rise, and are where files begin in the upload. */
struct staged_step staged_plan(const struct staged *staged, const char *data, int64_t size,
                               const struct value *starts);
/* Fails with `upload_mismatch` if other bytes have been sent for that place. */
int staged_append(struct staged *staged, const struct staged_step *step, struct fault *fault);

/* Ends an upload of `size` bytes, so that its files can never change. It can be repeated. */
int staged_seal(const struct staged *staged, int64_t size, struct fault *fault);
/* The name in `files` of a file of a sealed upload; or NULL, with `upload_mismatch` if it differs.
 */
const char *staged_find(const struct staged *staged, int64_t offset, int64_t size,
                        const char *sha256, struct fault *fault);
