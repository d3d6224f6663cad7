/*
 * The jobs of one download, as schemas/large-files.md describes them. It does no I/O, so it suits
 * an event loop as well as download.h: send the jobs that it gives, hand it their results in the
 * same order, and empty each job's reply stream once its result is read.
 */
#pragma once

#include "common/base/digest.h"
#include "common/base/fault.h"
#include "common/base/value.h"

/* The most jobs that await their results at once. */
enum { DOWNLOAD_PIECES_WINDOW = 3 };

#define DOWNLOAD_PIECES_REPLACED "the conversation was erased and filled again meanwhile"

struct download_pieces {
    const struct value *job;
    char name[TOKEN_SIZE]; /* of its reply streams, with a number */
    int64_t jobs;
    int waiting;
    int64_t piece_bytes;
    int64_t start, asked, received, end; /* offsets in the file */
    /* These are known from the first piece on. `size` is -1 until then. */
    int64_t size, revision;
    char sha256[DIGEST_SIZE];
    struct digest *digest; /* NULL unless the range is the whole file */
};

#define AUTO_DOWNLOAD_PIECES __attribute__((cleanup(download_pieces_free)))

/*
 * `job` is a `download` job that asks for the whole range, and must outlive the download. What the
 * file lacks of that range is left out.
 */
struct download_pieces download_pieces_start(const struct value *job);
void download_pieces_free(struct download_pieces *pieces);

/* NULL if a result must come first, or all is asked for. */
struct value *download_pieces_next_job(struct download_pieces *pieces, struct arena *arena);
/*
 * Returns the next bytes as a bin, which may be empty, or NULL with a fault. A whole file's last
 * bytes are given only if its hash is right.
 */
const struct value *download_pieces_take_result(struct download_pieces *pieces,
                                                const struct value *result, struct fault *fault);
bool download_pieces_is_done(const struct download_pieces *pieces);
