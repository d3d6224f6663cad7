/*
 * The jobs of one upload, as schemas/large-files.md describes them. It does no I/O, so it suits an
 * event loop as well as upload.h: add bytes while there is room, send the jobs that it gives in
 * that order, and hand it their results in the same order. It holds a few MB, whatever the files'
 * size. Files that fit in one part together are sent as one `upload` job with their bytes.
 */
#pragma once

#include "common/base/value.h"

/* The most jobs that await their results at once. */
enum { UPLOAD_PARTS_WINDOW = 2 };

enum upload_verdict {
    UPLOAD_GOES_ON,
    UPLOAD_GOES_BACK, /* forget the other jobs that await results; their bytes will be given again
                       */
    UPLOAD_IS_LOST,   /* the pool no longer has the bytes, so only a new upload can succeed */
    UPLOAD_IS_OVER,   /* this result, whatever its status, is that of the whole upload */
};

struct upload_parts;

/*
 * `job` is an `upload` job without files. `expect` is a list of {path, size} by which the pool can
 * refuse before it gets the bytes, or NULL. Both must outlive the upload.
 */
struct upload_parts *upload_parts_new(const struct value *job, struct value *expect);
void upload_parts_free(struct upload_parts *parts);

/* Before any bytes, if their number is known. A large upload then shows `expect` at once. */
void upload_parts_foresee(struct upload_parts *parts, int64_t size);

/* The bytes that are added from now on are this file's. */
void upload_parts_begin_file(struct upload_parts *parts, const char *path);
/* How many bytes are wanted now. More may be added, at the cost of memory. */
size_t upload_parts_room(const struct upload_parts *parts);
void upload_parts_add(struct upload_parts *parts, const void *bytes, size_t size);
/* After the last byte of the last file. */
void upload_parts_end(struct upload_parts *parts);

/* NULL if bytes or a result must come first. Encode the job before any other call. */
struct value *upload_parts_next_job(struct upload_parts *parts, struct arena *arena);
enum upload_verdict upload_parts_take_result(struct upload_parts *parts,
                                             const struct value *result);
/* For a job that Redis would not take. Returns whether to go on, as after UPLOAD_GOES_BACK. */
bool upload_parts_shrink(struct upload_parts *parts);
/* How many bytes the pool has confirmed. */
int64_t upload_parts_staged(const struct upload_parts *parts);

/* The job to send when giving up, or NULL if nothing can be left in the pool. */
struct value *upload_parts_drop_job(const struct upload_parts *parts, struct arena *arena);
