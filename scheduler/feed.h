/*
 * Reading the jobs stream, whose entries go to intake, and the signals by which nodes report, which
 * go to dispatch. It has a connection of its own, since it blocks in XREAD.
 */
#pragma once

#include "scheduler/intake.h"

/* What the feed knows of reads that Redis cut off. It is forgotten with each term. */
struct read_losses {
    bool unexplained;          /* the connection was lost, and nothing has been measured since */
    int64_t wary_until_ms;     /* until then, jobs are measured before they are read */
    char entry[ENTRY_ID_SIZE]; /* the large job that is being read alone */
    int64_t tries, tried_ms;   /* of that job; the time is Redis's */
    int64_t refused_bytes, refused_ms; /* the last job that was given up, and its last try */
};

/* Set the first three fields, and leave the rest 0. Others may read the two after them. */
struct feed {
    struct lease *lease;
    struct intake *intake;
    struct dispatch *dispatch;

    bool caught_up; /* this term's backlog has been read, so dispatching may begin */
    char signals_read[ENTRY_ID_SIZE];

    struct redis *redis;
    char jobs_read[ENTRY_ID_SIZE];
    bool reading;
    char read_term[LEASE_TERM_SIZE]; /* in which the read under way was sent */
    int64_t read_count;
    struct read_losses losses;
};

void feed_open(struct feed *feed, const struct redis_url *url);
/* Reads every job again from the first, and then follows both streams until the term ends. */
void feed_restart(struct feed *feed);
void feed_close(struct feed *feed);
