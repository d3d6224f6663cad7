/*
 * Each number in a journal has one winner. These add an entry that belongs to no job, so that some
 * other writer cannot have that number, or move past the entries of those who were quicker.
 */
#pragma once

#include "worker/store/conversation.h"

/*
 * Decides the fate of the entry that a lost attempt was allowed to create, given as "LIFE:NUMBER":
 * afterwards that entry exists, as the attempt's own or as an abort.
 */
int contest_settle(struct conversation *conversation, const char *mark, struct fault *fault);
/* Removes what lost attempts wrote, behind an abort that keeps them from committing it. */
int contest_collect(struct conversation *conversation, struct fault *fault);
/* Ends the conversation, unless a job takes the number first and so shows it to be in use. */
int contest_end(struct conversation *conversation, struct fault *fault);

/*
 * A waiting job's cancellation is journalled out of turn. If all that was added since
 * `conversation` was opened is such entries, of this tenant's other jobs, moves past them and
 * returns true.
 */
bool contest_pass_cancellations(struct conversation *conversation, const char *id,
                                const char *tenant);
