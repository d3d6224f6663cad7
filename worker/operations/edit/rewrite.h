/*
 * The bytes of an edited text, in its file's encoding. Some encodings have two spellings of one
 * character, so encoding the whole text afresh could change bytes far from the edit. In such a
 * file, each stretch that the edit keeps is copied from the old bytes.
 */
#pragma once

#include "common/base/converter.h"
#include "common/base/encoding.h"
#include "worker/operations/edit/lines.h"

struct rewrite {
    struct buffer bytes; /* the result */
    const char *lacking; /* a character of the edited text that the encoding cannot hold */

    const struct encoded *file;
    struct converter reader, writer;
    bool copies;
    size_t file_at, text_at, edited_at;
};

#define AUTO_REWRITE __attribute__((cleanup(rewrite_free)))

/* `text` is what encoding_read made of `file`. Start from {0}. Fails with errno. */
int rewrite_begin(struct rewrite *rewrite, const struct encoded *file, struct span text);
/* Notes that the last `size` bytes of what is edited so far are the old text's, from `from`. */
void rewrite_keep(struct rewrite *rewrite, struct span edited, size_t from, size_t size);
/* Returns whether the bytes read back as `edited`. If not, `lacking` may say why. */
bool rewrite_finish(struct rewrite *rewrite, struct span edited);
void rewrite_free(struct rewrite *rewrite);
