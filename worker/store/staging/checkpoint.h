/*
 * How far a staged upload has come, and who decides what comes next. Both are kept in symbolic
 * links, which appear whole or not at all. Like system calls, these return -1 and set errno.
 */
#pragma once

#include "worker/store/staging/running_hash.h"

struct checkpoint {
    int64_t size;                  /* the bytes that are staged, and durable */
    int64_t parts, files;          /* that brought them, and that they belong to */
    struct running_hash last_file; /* of the last file's bytes so far */
};

struct checkpoint checkpoint_start(void);
/* `upload` is a folder's path in `dir`. EBADMSG if the record is damaged. */
int checkpoint_read(int dir, const char *upload, struct checkpoint *checkpoint);
/* What the upload counts for in its tenant's quota: its bytes, and the blocks around them. */
int64_t checkpoint_charge(const struct checkpoint *checkpoint);

/*
 * Settles for good what follows the first `offset` bytes, as told by a text. Returns 1 if that is
 * this text, whether now or since an earlier call, and 0 if it is another.
 */
int checkpoint_claim(int upload, int64_t offset, const char *text);
/* Returns whether `offset` has been claimed with this text. */
int checkpoint_is_claimed(int dir, const char *upload, int64_t offset, const char *text);

void checkpoint_format(const struct checkpoint *checkpoint, struct buffer *out);
/* Records `next`, unless the upload has moved on from `size` bytes meanwhile. */
int checkpoint_advance(int upload, int64_t size, const struct checkpoint *next);
