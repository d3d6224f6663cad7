/* Reading multipart/form-data as it arrives, in constant memory. It knows nothing of HTTP. */
#pragma once

#include <sys/types.h>

#include "common/base/arena.h"
#include "common/base/fault.h"

/* Gives the next bytes: 0 at the end, or -1 having filled in the fault. */
typedef ssize_t multipart_source(void *context, void *bytes, size_t most);

/* Its texts are UTF-8, and live in the arena. */
struct form_part {
    const char *name;
    const char *filename; /* with its folders; NULL unless the part is a file */
};

struct multipart;

/* It lives in `arena`. Every failure, also of later calls, is told in `fault`. */
struct multipart *multipart_open(struct arena *arena, const char *content_type,
                                 multipart_source *source, void *context, struct fault *fault);
/* Skips what is left of the current part. Returns 1, 0 after the last part, or -1. */
int multipart_next(struct multipart *form, struct form_part *part);
/* Points at the part's next bytes, which last until the next call. Returns 0 at its end, or -1. */
ssize_t multipart_read(struct multipart *form, const char **bytes);
/* The whole of a short part as text, or NULL. */
const char *multipart_text(struct multipart *form);
