/* Which of a workspace's files a run sees, when they are more than it may. */
#pragma once

#include "common/config/settings.h"
#include "worker/store/manifest.h"

struct visibility {
    const struct limits *limits;
    const char *program;        /* as stored, or NULL for a snippet */
    int64_t program_bytes;      /* it need not be in the manifest yet */
    const struct value *inputs; /* paths of files or folders, as the job gave them; may be NULL */

    struct manifest shown;
    struct value *hidden; /* paths */
};

int visibility_choose(struct visibility *visibility, const struct manifest *all,
                      struct fault *fault);
