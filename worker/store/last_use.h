/*
 * When a conversation was last used, from which its retention and its time to live count. That is
 * the modification time of its life's folder, and it lies ahead while a long job is under way.
 */
#pragma once

#include "worker/store/conversation.h"

/* Notes a use, by the job whose turn it is. */
int last_use_note(const struct conversation *conversation, struct fault *fault);
/* Notes that it may be in use for that long, unless a later time is noted already. */
int last_use_extend(const struct conversation *conversation, int64_t ahead_ms, struct fault *fault);
/* In milliseconds since 1970, and never later than now; or -1. */
int64_t last_use_ms(const struct conversation *conversation, struct fault *fault);
/* Whether it had been idle for its `ttl_s` already `ago_ms` ago. Returns 1, 0 or -1. */
int last_use_has_lapsed(const struct conversation *conversation, int64_t ago_ms,
                        struct fault *fault);
