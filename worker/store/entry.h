/*
 * One entry of a conversation's journal, as a struct and as the map that the store holds.
 * ops/docs/store.md gives the format. An entry lives in an arena.
 */
#pragma once

#include "common/base/value.h"

/* Every entry has a whole copy of this, so the last entry alone says where things stand. */
struct conversation_state {
    const char *tenant;   /* NULL until a job is journalled */
    const char *manifest; /* its name in data/; NULL at revision 0 */
    int64_t revision;
    int64_t oldest;        /* revisions from 1 up to before this one have been pruned */
    int64_t history_bytes; /* what only earlier revisions need */
    int64_t journal_bytes;
    bool disabled;
    struct value *skills;   /* the keys of those mounted; see skills_key */
    int64_t ttl_s;          /* how long it may be idle; 0 leaves that to the pool */
    struct value *metadata; /* the client's notes, or NULL */
};

/* The revisions in which a purged file had an earlier name. */
struct earlier_name {
    const char *path;
    int64_t first, last;
};

/* The lists are of texts, and their paths are in NFC. */
struct purge_chore {
    struct value *paths;
    bool uploads_only;
    struct value *hashes;  /* the contents that go, under whatever name */
    struct value *aliases; /* the other names that those, and the renamed files, had */
    struct earlier_name *renamed;
    size_t renamed_count;
    const char *room; /* a file in data/ that keeps room for the rewriting */
};

struct skill_chore {
    const char *name, *sha256;
    const char *user;   /* whose own it is, or NULL */
    const char *staged; /* the new skill's name in data/, or NULL to delete the skill */
};

/* What has to follow the commit; see chores.h. */
struct chores {
    const struct purge_chore *purge;
    const struct skill_chore *skill;
    bool end;
    bool collect;       /* remove what lost attempts left */
    int64_t prune_from; /* remove the revisions from this one up to the oldest kept; or 0 */
};

struct entry {
    int64_t number, time_ms;
    const char *op;

    /* These are NULL in an entry that no job made. The maps are as `history` shows them. */
    const char *id, *fingerprint;
    const char *sending; /* the job's id in the Redis stream */
    const char *explain, *user;
    bool is_private; /* it may tell of the user's own skills */
    struct value *job, *left_out, *replay, *result;
    struct value *abridged; /* notes on the lists in those two that were too long, or NULL */

    struct conversation_state state;
    struct chores chores;
    const struct value *stored; /* what it was decoded from, which shares its maps */
};

/* The part that describes the job, which is what counts towards the quota. */
struct value *entry_encode_job(struct arena *arena, const struct entry *entry);
struct value *entry_encode(struct arena *arena, const struct entry *entry);
/* Returns -1 if it is damaged. */
int entry_decode(struct entry *entry, const struct value *map);

bool entry_has_chores(const struct entry *entry);
