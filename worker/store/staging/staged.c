#include "worker/store/staging/staged.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/io.h"

#define START_AGAIN "; drop the upload, and send it again under a new name"

static int open_folders(struct staged *staged)
{
    staged_close(staged);
    staged->dir = io_open_dir(staged->store, staged->path);
    if (staged->dir < 0 || (staged->files = io_open_dir(staged->dir, STAGED_FILES)) < 0)
        return -1;
    return checkpoint_read(staged->dir, ".", &staged->checkpoint);
}

int staged_open(struct staged *staged, struct arena *arena, int store, const char *path,
                struct fault *fault)
{
    *staged = (struct staged){arena, store, path, -1, -1, checkpoint_start()};
    if (open_folders(staged) == 0)
        return 0;
    if (errno == EBADMSG)
        return FAULT(fault, "upload_mismatch", "what is staged is damaged" START_AGAIN);
    if (errno != ENOENT)
        return FAULT_ERRNO(fault, "storage", "cannot open the staged upload");
    staged_close(staged);
    return 0;
}

void staged_close(struct staged *staged)
{
    close_fd(&staged->dir);
    close_fd(&staged->files);
}

int staged_begin(struct staged *staged, struct fault *fault)
{
    const char *files = arena_printf(staged->arena, "%s/" STAGED_FILES "/", staged->path);
    if (io_make_parents(staged->store, files, 0700) < 0 || open_folders(staged) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot begin the upload in the store");
    return 0;
}

static struct staged_run *add_run(struct staged_step *step, const char *data, int64_t size)
{
    struct checkpoint *next = &step->next;
    struct staged_run *run = &step->runs[step->count++];
    *run = (struct staged_run){next->size - next->last_file.size, next->last_file.size, data, size};
    next->files += run->position == 0;
    next->size += size;
    running_hash_add(&next->last_file, data, (size_t)size);
    return run;
}

struct staged_step staged_plan(const struct staged *staged, const char *data, int64_t size,
                               const struct value *starts)
{
    int64_t offset = staged->checkpoint.size;
    struct staged_step step = {.offset = offset, .next = staged->checkpoint};
    struct checkpoint *next = &step.next;
    step.runs = arena_alloc(staged->arena, (value_count(starts) + 1) * sizeof *step.runs);
    for (size_t i = 0; i < value_count(starts); i++) {
        int64_t start = value_int(value_at(starts, i), 0);
        if (start < next->size || (start == next->size && next->last_file.size == 0))
            continue;
        struct staged_run *run = add_run(&step, data + (next->size - offset), start - next->size);
        running_hash_result(&next->last_file, run->sha256);
        next->last_file = running_hash_start();
    }
    add_run(&step, data + (next->size - offset), offset + size - next->size);
    next->parts++;
    return step;
}

/* Equal for two steps from one place exactly when they write the same bytes to the same files. */
static void identify(const struct staged_step *step, char hex[DIGEST_SIZE])
{
    AUTO_BUFFER struct buffer text = {0};
    for (size_t i = 0; i < step->count; i++)
        buffer_printf(&text, "%" PRId64 " %s ", step->runs[i].file, step->runs[i].sha256);
    checkpoint_format(&step->next, &text);
    digest_bytes(text.data, text.size, hex);
}

/* A file has its hash as a second name once it is whole. */
static const char *file_name(const struct staged *staged, int64_t offset, const char *sha256)
{
    return arena_printf(staged->arena, "%" PRId64 "%s%s", offset, sha256 ? "." : "",
                        sha256 ? sha256 : "");
}

/* It never leaves a hole, so a file of the right size has the right bytes. ENODATA if it would. */
static int write_run(const struct staged *staged, const struct staged_run *run)
{
    /* To execute a file, NFS wants that right on the blob, whatever mode an overlay gives it. */
    AUTO_CLOSE int fd = openat(staged->files, file_name(staged, run->file, NULL),
                               O_WRONLY | O_CLOEXEC | (run->position ? 0 : O_CREAT), 0744);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return -1;
    errno = ENODATA;
    if (status.st_size < run->position || lseek(fd, run->position, SEEK_SET) < 0 ||
        io_write_all(fd, run->data, (size_t)run->size) < 0)
        return -1;
    sync_file_range(fd, run->position, run->size, SYNC_FILE_RANGE_WRITE);
    return close(take_fd(&fd));
}

static int sync_run(const struct staged *staged, const struct staged_run *run)
{
    const char *name = file_name(staged, run->file, NULL);
    AUTO_CLOSE int fd = openat(staged->files, name, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? -1 : fdatasync(fd);
}

static int name_by_hash(const struct staged *staged, const struct staged_run *run)
{
    const char *name = file_name(staged, run->file, NULL);
    const char *hashed = file_name(staged, run->file, run->sha256);
    return linkat(staged->files, name, staged->files, hashed, 0) < 0 && errno != EEXIST ? -1 : 0;
}

/* Each pass is over all files, so that a part of many small ones waits for the disk only once. */
static int write_step(const struct staged *staged, const struct staged_step *step)
{
    for (size_t i = 0; i < step->count; i++)
        if (write_run(staged, &step->runs[i]) < 0)
            return -1;
    for (size_t i = 0; i < step->count; i++)
        if (sync_run(staged, &step->runs[i]) < 0)
            return -1;
    for (size_t i = 0; i + 1 < step->count; i++)
        if (name_by_hash(staged, &step->runs[i]) < 0)
            return -1;
    return checkpoint_advance(staged->dir, step->offset, &step->next);
}

int staged_append(struct staged *staged, const struct staged_step *step, struct fault *fault)
{
    char identity[DIGEST_SIZE];
    identify(step, identity);
    int is_ours = checkpoint_claim(staged->dir, step->offset, identity);
    if (!is_ours)
        return FAULT(
            fault, "upload_mismatch",
            "another part, or the end of the upload, was sent for offset %" PRId64 START_AGAIN,
            step->offset);
    if (is_ours > 0 && write_step(staged, step) == 0) {
        staged->checkpoint = step->next;
        return 0;
    }
    if (errno == ENOENT || errno == ENODATA)
        return FAULT(fault, "upload_mismatch", "some of what was staged has gone" START_AGAIN);
    return FAULT_ERRNO(fault, "storage", "cannot stage the part");
}

int staged_seal(const struct staged *staged, int64_t size, struct fault *fault)
{
    int64_t held = staged->checkpoint.size;
    if (held < size)
        return FAULT(fault, "upload_incomplete",
                     "the files take %" PRId64 " bytes, but only %" PRId64
                     " are staged; send the rest with upload_part",
                     size, held);
    int is_sealed = held > size ? 0 : checkpoint_claim(staged->dir, size, STAGED_SEAL);
    if (!is_sealed)
        return FAULT(fault, "upload_mismatch",
                     "more was staged than the %" PRId64 " bytes that the files take" START_AGAIN,
                     size);
    if (is_sealed < 0 || fsync(staged->dir) < 0)
        return FAULT_ERRNO(fault, "storage", "cannot end the staged upload");
    return 0;
}

static bool is_last_file(const struct checkpoint *checkpoint, int64_t offset, const char *sha256)
{
    char hex[DIGEST_SIZE];
    running_hash_result(&checkpoint->last_file, hex);
    return offset == checkpoint->size - checkpoint->last_file.size && same(hex, sha256);
}

const char *staged_find(const struct staged *staged, int64_t offset, int64_t size,
                        const char *sha256, struct fault *fault)
{
    bool is_last = is_last_file(&staged->checkpoint, offset, sha256);
    const char *name = file_name(staged, offset, is_last ? NULL : sha256);
    struct stat status;
    int verdict = fstatat(staged->files, name, &status, 0);
    if (verdict == 0 && status.st_size == size &&
        (!is_last || size == staged->checkpoint.last_file.size))
        return name;
    if (verdict < 0 && errno != ENOENT)
        fault_format_errno(fault, "storage", "cannot examine the staged upload");
    else
        fault_format(fault, "upload_mismatch",
                     "no file of that size and sha256 is staged at offset %" PRId64
                     "; check the bytes and the parts' starts" START_AGAIN,
                     offset);
    return NULL;
}
