#include "worker/operations/run/notes.h"

#include <string.h>
#include <unistd.h>

#include "common/base/text.h"

enum { MOST_BYTES = 32 * 1024, MOST_NOTES = 30, NOTE_CHARACTERS = 500 };

int notes_warn(struct task *task, const struct cell *cell, const char *name)
{
    AUTO_CLOSE int fd = cell_open_job_file(cell, name);
    if (fd < 0)
        return 0;
    char *rest = arena_alloc(task->arena, MOST_BYTES + 1);
    if (read(fd, rest, MOST_BYTES) < 0)
        return FAULT_ERRNO(&task->fault, "sandbox", CELL_UNREADABLE_FORMAT, name);
    for (int count = 0; rest && *rest && count < MOST_NOTES; count++) {
        const char *line = strsep(&rest, "\n");
        AUTO_BUFFER struct buffer inert = {0};
        text_escape(&inert, line, strlen(line), "");
        if (inert.size)
            task_warn(task, "%.*s", (int)text_prefix(inert.data, inert.size, NOTE_CHARACTERS),
                      inert.data);
    }
    return 0;
}
