/*
 * Which blobs have a hard link outside their conversation, as `copy` leaves on both sides. The
 * store keeps no record of copies, so this compares each blob's count of links with its names in
 * data/.
 */
#pragma once

#include "worker/store/conversation.h"

/* How many different blobs are shared; or -1. If `hashes` is not NULL, only those count. */
int64_t sharing_count(const struct conversation *conversation, const struct value *hashes,
                      struct fault *fault);
