#include "common/client/local_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static bool is_stdin(const struct local_file *file)
{
    return same(file->name, "-");
}

static int cannot_read(const struct local_file *file, struct fault *fault)
{
    return FAULT_ERRNO(fault, NULL, "cannot read %s", file->name);
}

int local_file_examine(struct local_file *file, const char *name, struct fault *fault)
{
    *file = (struct local_file){.name = name, .fd = -1};
    struct stat status;
    if (is_stdin(file) ? fstat(STDIN_FILENO, &status) < 0
                       : stat(name, &status) < 0 || eaccess(name, R_OK) < 0)
        return cannot_read(file, fault);
    if (S_ISDIR(status.st_mode)) {
        errno = EISDIR;
        return cannot_read(file, fault);
    }
    file->is_regular = S_ISREG(status.st_mode);
    if (file->is_regular && is_stdin(file) && (file->start = lseek(STDIN_FILENO, 0, SEEK_CUR)) < 0)
        return cannot_read(file, fault);
    file->size = file->is_regular ? max_of(0, status.st_size - file->start) : 0;
    return 0;
}

int local_file_open(struct local_file *file, struct fault *fault)
{
    file->fd = is_stdin(file) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                              : open(file->name, O_RDONLY | O_CLOEXEC);
    if (file->fd < 0 || fstat(file->fd, &file->opened) < 0 ||
        (file->is_regular && is_stdin(file) && lseek(file->fd, file->start, SEEK_SET) < 0))
        return cannot_read(file, fault);
    return 0;
}

/* Unlike the time of modification, the time of a change cannot be set back. */
static bool is_unchanged(const struct stat *then, const struct stat *now)
{
    return now->st_size == then->st_size && now->st_ctim.tv_sec == then->st_ctim.tv_sec &&
           now->st_ctim.tv_nsec == then->st_ctim.tv_nsec;
}

ssize_t local_file_read(struct local_file *file, void *bytes, size_t most, struct fault *fault)
{
    struct stat now;
    ssize_t got = read(file->fd, bytes, most);
    if (got < 0 || fstat(file->fd, &now) < 0)
        return cannot_read(file, fault);
    if (S_ISREG(now.st_mode) && !is_unchanged(&file->opened, &now))
        return FAULT(fault, NULL, "%s changed while it was read; nothing was stored", file->name);
    return got;
}

void local_file_close(struct local_file *file)
{
    close_fd(&file->fd);
}
