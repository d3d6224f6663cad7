#include "ops/command/local/input.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/io.h"

/* Redis's default limit for one string. The pool applies its own, lower, limits. */
enum { LARGEST_INPUT_MB = 511 };

struct value *input_read(struct arena *arena, const char *path, struct fault *fault)
{
    AUTO_BUFFER struct buffer bytes = {0};
    size_t limit = (size_t)(LARGEST_INPUT_MB * MB);
    if ((same(path, "-") ? io_read_all(STDIN_FILENO, &bytes, limit)
                         : io_read_file(AT_FDCWD, path, &bytes, limit)) < 0) {
        fault_format_errno(fault, NULL, "cannot read %s", path);
        return NULL;
    }
    return value_new_bin(arena, arena_copy(arena, buffer_text(&bytes), bytes.size), bytes.size);
}
