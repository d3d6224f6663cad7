/* A page of the result of `history`, as far as `replay` needs it. It borrows from that result. */
#pragma once

#include "common/base/value.h"

struct history_entry {
    int64_t number, time_ms;
    const char *id, *user; /* `user` may be NULL */
    bool is_run;
    const struct value *job, *result; /* as they were sent and answered */
    const char *left_out;             /* the first field that the journal lacks, or NULL */
    bool is_abridged;                 /* a list of its files is incomplete */

    /* What a run had, from the entry's `replay`. */
    bool cancelled; /* and so there is nothing to repeat */
    const char *timezone;
    struct value *language, *revision, *limits; /* ready to be fields of a job */
    struct value *visible;                      /* a list of paths */
    const struct value *skills;                 /* {name: digest} */
};

struct history_page {
    struct history_entry *entries;
    size_t count;
    bool more;

    /* The conversation as it is today. */
    bool runs_enabled;
    int64_t oldest_revision;
    const struct value *skills; /* {name: digest} */
};

struct history_page history_decode(struct arena *arena, const struct value *result);
