#include "common/client/upload_parts.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/digest.h"
#include "common/client/client.h"

enum { PART_BYTES = 4 << 20, LEAST_PART_BYTES = 128 << 10, MOST_STARTS = 256 };

enum upload_phase {
    PHASE_GATHERING, /* everything may yet fit in one job */
    PHASE_ANNOUNCING,
    PHASE_STAGING,
    PHASE_COMMITTING,
    PHASE_STORED,
};

struct upload_file {
    const char *path;
    int64_t start, size;
    char sha256[DIGEST_SIZE];
};

struct upload_parts {
    struct arena arena;
    const struct value *job;
    struct value *expect;
    char name[TOKEN_SIZE];
    enum upload_phase phase;

    struct upload_file *files;
    size_t count, room;
    struct digest *digest; /* of the last file, until it is complete */
    bool is_complete;

    /* Offsets in the upload. `held` has the bytes from `staged` to `size`. */
    int64_t staged, sent, size;
    struct buffer held;
    int64_t part_bytes;
    int waiting;
    int64_t ends[UPLOAD_PARTS_WINDOW]; /* of the parts that await results */
    bool went_back;                    /* for a gap, and nothing was confirmed since */
};

struct upload_parts *upload_parts_new(const struct value *job, struct value *expect)
{
    struct upload_parts *parts = must_alloc(sizeof *parts);
    *parts = (struct upload_parts){.job = job, .expect = expect, .part_bytes = PART_BYTES};
    digest_token(parts->name);
    return parts;
}

static void end_file(struct upload_parts *parts)
{
    if (parts->digest)
        digest_finish(parts->digest, parts->files[parts->count - 1].sha256);
    parts->digest = NULL;
}

void upload_parts_free(struct upload_parts *parts)
{
    end_file(parts);
    buffer_free(&parts->held);
    arena_free(&parts->arena);
    free(parts);
}

void upload_parts_foresee(struct upload_parts *parts, int64_t size)
{
    if (parts->phase == PHASE_GATHERING && size > PART_BYTES)
        parts->phase = PHASE_ANNOUNCING;
}

void upload_parts_begin_file(struct upload_parts *parts, const char *path)
{
    end_file(parts);
    parts->files =
        arena_extend(&parts->arena, parts->files, parts->count, &parts->room, sizeof *parts->files);
    parts->files[parts->count++] =
        (struct upload_file){.path = arena_text(&parts->arena, path), .start = parts->size};
    parts->digest = digest_start();
}

size_t upload_parts_room(const struct upload_parts *parts)
{
    int64_t most = UPLOAD_PARTS_WINDOW * parts->part_bytes;
    bool awaits_verdict = parts->phase == PHASE_ANNOUNCING && !parts->size;
    return parts->is_complete || awaits_verdict
               ? 0
               : (size_t)max_of(0, most - (parts->size - parts->staged));
}

void upload_parts_add(struct upload_parts *parts, const void *bytes, size_t size)
{
    buffer_add(&parts->held, bytes, size);
    digest_add(parts->digest, bytes, size);
    parts->files[parts->count - 1].size += (int64_t)size;
    parts->size += (int64_t)size;
    upload_parts_foresee(parts, parts->size);
}

void upload_parts_end(struct upload_parts *parts)
{
    end_file(parts);
    parts->is_complete = true;
}

static struct value *held_bytes(const struct upload_parts *parts, struct arena *arena,
                                int64_t offset, int64_t size)
{
    return value_new_bin(arena, buffer_text(&parts->held) + (offset - parts->staged), (size_t)size);
}

static struct value *upload_job(const struct upload_parts *parts, struct arena *arena)
{
    bool has_bytes = parts->phase == PHASE_GATHERING;
    struct value *job = value_new(arena, VALUE_MAP);
    value_merge(job, parts->job);
    value_set_str(job, "upload", has_bytes ? NULL : parts->name);
    struct value *files = value_set_new(job, "files", VALUE_LIST);
    for (const struct upload_file *file = parts->files; file < parts->files + parts->count;
         file++) {
        struct value *entry = value_push(files, value_new(arena, VALUE_MAP));
        value_set_str(entry, "path", file->path);
        if (has_bytes) {
            value_set(entry, "data", held_bytes(parts, arena, file->start, file->size));
        } else {
            value_set_int(entry, "size", file->size);
            value_set_str(entry, "sha256", file->sha256);
        }
    }
    return job;
}

static struct value *new_step(const struct upload_parts *parts, struct arena *arena, const char *op)
{
    struct value *job = client_new_step(arena, parts->job, op, parts->name);
    value_set_str(job, "upload", parts->name);
    return job;
}

/* Takes the next `most` bytes, or fewer if too many files begin in them. */
static struct value *part_job(struct upload_parts *parts, struct arena *arena, int64_t most)
{
    struct value *job = new_step(parts, arena, "upload_part");
    struct value *starts = value_set_new(job, "starts", VALUE_LIST);
    int64_t end = min_of(parts->sent + most, parts->size);
    for (size_t i = 0; i < parts->count && parts->files[i].start < end; i++) {
        const struct upload_file *file = &parts->files[i];
        if (file->start < parts->sent || !file->size)
            continue;
        if (value_count(starts) == MOST_STARTS)
            end = file->start;
        else
            value_push(starts, value_new_int(arena, file->start));
    }
    value_set_int(job, "offset", parts->sent);
    value_set(job, "data", held_bytes(parts, arena, parts->sent, end - parts->sent));
    parts->ends[parts->waiting++] = parts->sent = end;
    return job;
}

struct value *upload_parts_next_job(struct upload_parts *parts, struct arena *arena)
{
    int64_t unsent = parts->size - parts->sent;
    if (parts->phase == PHASE_STAGING && parts->is_complete && parts->staged == parts->size)
        parts->phase = PHASE_COMMITTING;
    if (parts->phase == PHASE_STAGING) {
        bool is_due = unsent >= parts->part_bytes || (unsent && !upload_parts_room(parts));
        return is_due && parts->waiting < UPLOAD_PARTS_WINDOW
                   ? part_job(parts, arena, parts->part_bytes)
                   : NULL;
    }
    if (parts->waiting || parts->phase == PHASE_STORED)
        return NULL;
    if (parts->phase == PHASE_ANNOUNCING) {
        struct value *job = part_job(parts, arena, 0);
        value_set(job, "expect", parts->expect);
        return job;
    }
    parts->waiting = parts->is_complete;
    return parts->is_complete ? upload_job(parts, arena) : NULL;
}

static void go_back(struct upload_parts *parts)
{
    parts->waiting = 0;
    parts->sent = parts->staged;
}

bool upload_parts_shrink(struct upload_parts *parts)
{
    if (parts->phase == PHASE_GATHERING)
        parts->phase = PHASE_ANNOUNCING;
    else if (parts->phase != PHASE_STAGING || parts->part_bytes == LEAST_PART_BYTES)
        return false;
    parts->part_bytes /= 2;
    go_back(parts);
    return true;
}

static void confirm_part(struct upload_parts *parts)
{
    buffer_drop_front(&parts->held, (size_t)(parts->ends[0] - parts->staged));
    parts->staged = parts->ends[0];
    memmove(parts->ends, parts->ends + 1, (size_t)--parts->waiting * sizeof *parts->ends);
    parts->went_back = false;
    parts->phase = PHASE_STAGING;
}

/* Whether it was the job that was too large, and not a file. */
static bool is_job_too_large(const struct value *result)
{
    const char *message = value_get_str(value_get(result, "error"), "message");
    return same(client_error_code(result), "too_large") && message &&
           starts_with(message, "the job is ");
}

enum upload_verdict upload_parts_take_result(struct upload_parts *parts, const struct value *result)
{
    const char *code = client_error_code(result);
    bool is_part = parts->phase == PHASE_ANNOUNCING || parts->phase == PHASE_STAGING;
    if (same(value_get_str(result, "status"), "ok")) {
        if (is_part)
            confirm_part(parts);
        else
            parts->phase = PHASE_STORED;
        return is_part ? UPLOAD_GOES_ON : UPLOAD_IS_OVER;
    }
    if (is_job_too_large(result) && upload_parts_shrink(parts))
        return UPLOAD_GOES_BACK;
    /* A part can overtake one that had to be resent, but not a second time. */
    if (same(code, "upload_incomplete") && is_part && !parts->went_back) {
        parts->went_back = true;
        go_back(parts);
        return UPLOAD_GOES_BACK;
    }
    return same(code, "upload_incomplete") || same(code, "upload_mismatch") ? UPLOAD_IS_LOST
                                                                            : UPLOAD_IS_OVER;
}

int64_t upload_parts_staged(const struct upload_parts *parts)
{
    return parts->staged;
}

struct value *upload_parts_drop_job(const struct upload_parts *parts, struct arena *arena)
{
    if (parts->phase != PHASE_STAGING && parts->phase != PHASE_COMMITTING)
        return NULL;
    struct value *job = new_step(parts, arena, "upload_drop");
    value_remove(job, "max_wait_ms");
    return job;
}
