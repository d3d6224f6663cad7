#include "worker/store/staging/checkpoint.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { LINK_SIZE = 512, RECORD_BYTES = 8 * 1024 };

struct checkpoint checkpoint_start(void)
{
    return (struct checkpoint){.last_file = running_hash_start()};
}

static int read_link(int dir, const char *path, char text[LINK_SIZE])
{
    ssize_t size = readlinkat(dir, path, text, LINK_SIZE - 1);
    text[max_of(size, 0)] = '\0';
    return size < 0 ? -1 : 0;
}

static bool take_count(char **text, int64_t *count)
{
    const char *word = strsep(text, " ");
    return *text && parse_int(word, count) && *count >= 0 && *count < (int64_t)1 << 48;
}

int checkpoint_read(int dir, const char *upload, struct checkpoint *checkpoint)
{
    AUTO_FREE char *path = must_format("%s/checkpoint", upload);
    char text[LINK_SIZE], *rest = text;
    *checkpoint = checkpoint_start();
    if (read_link(dir, path, text) < 0)
        return errno == ENOENT ? 0 : -1;
    if (take_count(&rest, &checkpoint->size) && take_count(&rest, &checkpoint->parts) &&
        take_count(&rest, &checkpoint->files) && running_hash_parse(&checkpoint->last_file, rest) &&
        checkpoint->last_file.size <= checkpoint->size)
        return 0;
    *checkpoint = checkpoint_start();
    errno = EBADMSG;
    return -1;
}

int64_t checkpoint_charge(const struct checkpoint *checkpoint)
{
    return checkpoint->size + (checkpoint->parts + checkpoint->files) * RECORD_BYTES;
}

static char *claim_path(const char *upload, int64_t offset)
{
    return must_format("%s/claim.%" PRId64, upload, offset);
}

int checkpoint_claim(int upload, int64_t offset, const char *text)
{
    AUTO_FREE char *path = claim_path(".", offset);
    char claimed[LINK_SIZE];
    if (symlinkat(text, upload, path) == 0)
        return 1;
    return errno != EEXIST || read_link(upload, path, claimed) < 0 ? -1 : same(claimed, text);
}

int checkpoint_is_claimed(int dir, const char *upload, int64_t offset, const char *text)
{
    AUTO_FREE char *path = claim_path(upload, offset);
    char claimed[LINK_SIZE];
    if (read_link(dir, path, claimed) < 0)
        return errno == ENOENT ? 0 : -1;
    return same(claimed, text);
}

void checkpoint_format(const struct checkpoint *checkpoint, struct buffer *out)
{
    buffer_printf(out, "%" PRId64 " %" PRId64 " %" PRId64 " ", checkpoint->size, checkpoint->parts,
                  checkpoint->files);
    running_hash_format(&checkpoint->last_file, out);
}

/*
 * All attempts at a part prepare the record under one name, and look only then where the upload
 * stands. Whoever is first takes that name away, so a lost attempt does not set the upload back.
 */
int checkpoint_advance(int upload, int64_t size, const struct checkpoint *next)
{
    AUTO_FREE char *prepared = must_format("next.%" PRId64, size);
    AUTO_BUFFER struct buffer text = {0};
    struct checkpoint now;
    checkpoint_format(next, &text);
    if ((symlinkat(buffer_text(&text), upload, prepared) < 0 && errno != EEXIST) ||
        checkpoint_read(upload, ".", &now) < 0)
        return -1;
    if (now.size != size)
        return unlinkat(upload, prepared, 0) < 0 && errno != ENOENT ? -1 : 0;
    if (renameat(upload, prepared, upload, "checkpoint") == 0)
        return 0;
    int error = errno;
    bool is_overtaken = checkpoint_read(upload, ".", &now) == 0 && now.size > size;
    errno = error;
    return is_overtaken ? 0 : -1;
}
