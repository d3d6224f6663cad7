/* Admitting or refusing one entry of the jobs stream. What is admitted goes to dispatch. */
#pragma once

#include "scheduler/dispatch.h"

/* Set `lease` and `dispatch`, and leave the rest 0. */
struct intake {
    struct lease *lease;
    struct dispatch *dispatch;
    char accepted[ENTRY_ID_SIZE]; /* entries up to here were announced before this term */
    struct table records;         /* copies of what earlier schedulers left, by entry id */
};

/* Notes what earlier schedulers did, so that their jobs are neither announced nor started again. */
void intake_restart(struct intake *intake, const struct lead_answer *answer);
/* Call it once the backlog has been read, or the term has ended. */
void intake_forget_records(struct intake *intake);

/* `payload` is NULL if the entry has no `job` field. */
void intake_entry(struct intake *intake, const char *entry, const struct value *payload);
/* For the job that a peek found, if Redis will not hand it over. */
void intake_unreadable(struct intake *intake, const struct peek_answer *peek);
