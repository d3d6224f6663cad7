/* Erasing files from every revision, and their text from the journal, as an entry orders. */
#pragma once

#include "worker/store/conversation.h"

/* It can be repeated after a crash. */
int purge_finish(const struct conversation *conversation, const struct purge_chore *chore,
                 struct fault *fault);
