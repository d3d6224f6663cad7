/* Reading a file of this machine for an upload, without ever giving a mixture of two versions. */
#pragma once

#include <sys/stat.h>
#include <sys/types.h>

#include "common/base/fault.h"

struct local_file {
    const char *name; /* "-" is stdin */
    int64_t size;     /* when it was examined; 0 if that cannot be known, as for a pipe */
    bool is_regular;  /* so it can be read again */
    off_t start;      /* where stdin stood */
    int fd;
    struct stat opened;
};

/* Tells whether it can be read, and opens nothing. `name` is borrowed. */
int local_file_examine(struct local_file *file, const char *name, struct fault *fault);

int local_file_open(struct local_file *file, struct fault *fault);
/* Returns 0 at the end. It is a fault if a regular file has changed since it was opened. */
ssize_t local_file_read(struct local_file *file, void *bytes, size_t most, struct fault *fault);
void local_file_close(struct local_file *file);
