/*
 * One attempt at a job, inside a worker or a clerk: it opens the conversation, answers a resend
 * from the journal or calls the operation's handler, commits, and tells the node.
 */
#pragma once

#include "common/protocol/assignment.h"
#include "worker/operations/task/child_context.h"

void attempt_perform(const struct child_context *child, struct arena *arena,
                     const struct assignment *assignment, const struct limits *limits,
                     const void *payload, size_t size);
