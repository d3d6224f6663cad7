/* Which files, and which texts in the journal, a purge takes. */
#pragma once

#include "common/base/table.h"
#include "worker/store/entry.h"

/* A purge_chore's lists as sets. */
struct purge_match {
    bool uploads_only;
    struct table paths, hashes, aliases;
    struct table named; /* by stored path: whether `paths` covers it, which is slow to work out */
};

#define AUTO_PURGE_MATCH __attribute__((cleanup(purge_match_free)))

/* Start from {0}. Call it again when the chore's lists have grown. */
void purge_match_load(struct purge_match *match, const struct purge_chore *chore);
void purge_match_free(struct purge_match *match);

/* Whether the purge names a file, or a folder above it. */
bool purge_match_name(struct purge_match *match, const char *path, bool uploaded);
/* Accepts NULL, for a folder. */
bool purge_match_content(const struct purge_match *match, const char *sha256);
/* Takes a purged file's text out of an entry's maps, and returns whether they had any. */
bool purge_match_redact(const struct purge_match *match, struct entry *entry);
