#include "common/client/download_pieces.h"

#include <bsd/string.h>
#include <inttypes.h>

#include "common/client/client.h"

/* The lowest limits.job_mb allows the least. */
enum { PIECE_BYTES = 2 << 20, LEAST_PIECE_BYTES = 1 << 20 };
/* The pool stops charging for a piece if it finds its stream empty, so each rests between uses. */
enum { REPLY_STREAMS = 3 * DOWNLOAD_PIECES_WINDOW };

struct download_pieces download_pieces_start(const struct value *job)
{
    int64_t start = value_get_int(job, "offset", 0);
    struct download_pieces pieces = {
        .job = job,
        .piece_bytes = PIECE_BYTES,
        .start = start,
        .asked = start,
        .received = start,
        .end = start + min_of(value_get_int(job, "length", INT64_MAX), INT64_MAX - start),
        .size = -1,
        .revision = value_get_int(job, "revision", -1),
    };
    digest_token(pieces.name);
    return pieces;
}

void download_pieces_free(struct download_pieces *pieces)
{
    char unused[DIGEST_SIZE];
    if (pieces->digest)
        digest_finish(pieces->digest, unused);
    pieces->digest = NULL;
}

struct value *download_pieces_next_job(struct download_pieces *pieces, struct arena *arena)
{
    bool is_first = pieces->size < 0;
    if (is_first ? pieces->waiting
                 : pieces->waiting == DOWNLOAD_PIECES_WINDOW || pieces->asked >= pieces->end)
        return NULL;
    const char *stream =
        arena_printf(arena, "%s-%" PRId64, pieces->name, pieces->jobs++ % REPLY_STREAMS);
    struct value *job = client_new_step(arena, pieces->job, "download", stream);
    int64_t length = min_of(pieces->piece_bytes, pieces->end - pieces->asked);
    value_set(job, "path", value_get(pieces->job, "path"));
    if (pieces->revision >= 0)
        value_set_int(job, "revision", pieces->revision);
    value_set_int(job, "offset", pieces->asked);
    value_set_int(job, "length", length);
    pieces->asked += length;
    pieces->waiting++;
    return job;
}

/* An older pool gives none. */
static const char *sha256_of(const struct value *result)
{
    const char *sha256 = value_get_str(result, "sha256");
    return sha256 ? sha256 : "";
}

static void learn_file(struct download_pieces *pieces, const struct value *first)
{
    pieces->size = max_of(0, value_get_int(first, "size", 0));
    pieces->end = max_of(pieces->start, min_of(pieces->end, pieces->size));
    if (pieces->revision < 0)
        pieces->revision = value_get_int(first, "revision", 0);
    strlcpy(pieces->sha256, sha256_of(first), sizeof pieces->sha256);
    if (*pieces->sha256 && pieces->end - pieces->start == pieces->size)
        pieces->digest = digest_start();
}

static int check_piece(struct download_pieces *pieces, const struct value *result,
                       const struct value *data, struct fault *fault)
{
    int64_t size = min_of(pieces->piece_bytes, pieces->end - pieces->received);
    if (value_get_int(result, "size", 0) != pieces->size ||
        !same(sha256_of(result), pieces->sha256))
        return FAULT(fault, NULL, DOWNLOAD_PIECES_REPLACED);
    if (!value_is(data, VALUE_BIN) || (int64_t)data->size != size)
        return FAULT(fault, NULL, "the pool sent only a part of it");
    pieces->received += size;
    if (!pieces->digest)
        return 0;
    digest_add(pieces->digest, data->bytes, data->size);
    if (pieces->received < pieces->end)
        return 0;
    char sha256[DIGEST_SIZE];
    digest_finish(pieces->digest, sha256);
    pieces->digest = NULL;
    return same(sha256, pieces->sha256)
               ? 0
               : FAULT(fault, NULL, "its bytes do not have the sha256 that the pool recorded");
}

const struct value *download_pieces_take_result(struct download_pieces *pieces,
                                                const struct value *result, struct fault *fault)
{
    static const struct value nothing = {.type = VALUE_BIN, .bytes = ""};
    bool is_first = pieces->size < 0;
    pieces->waiting--;
    if (is_first && same(client_error_code(result), "too_large") &&
        pieces->piece_bytes > LEAST_PIECE_BYTES) {
        pieces->piece_bytes /= 2;
        pieces->asked = pieces->start;
        return &nothing;
    }
    if (client_outcome(result, fault) < 0)
        return NULL;
    if (is_first)
        learn_file(pieces, result);
    const struct value *data = value_get(result, "data");
    return check_piece(pieces, result, data, fault) < 0 ? NULL : data;
}

bool download_pieces_is_done(const struct download_pieces *pieces)
{
    return pieces->size >= 0 && pieces->received == pieces->end;
}
