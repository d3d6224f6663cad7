#include "ops/command/reprocess/collect.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#include "ops/command/local/save.h"

enum { PIECE_MB = 8 };

struct collector {
    struct visit *visit;
    const struct collection *collection;
    struct value *revision;
    int subfolder; /* made for the first file */
};

static void miss(const struct collector *collector, const char *path, const char *reason)
{
    value_set_str(value_get(collector->visit->line, "missing"), path, reason);
}

/* Unlike save_file, this is at batch priority. Returns 1, 0 if it is missing, or -1. */
static int download(const struct collector *collector, const char *path, struct buffer *bytes)
{
    struct visit *visit = collector->visit;
    for (;;) {
        AUTO_ARENA struct arena arena = {0};
        struct value *job = visit_new_job(visit, &arena, "download");
        value_set_str(job, "path", path);
        value_set(job, "revision", collector->revision);
        value_set_int(job, "offset", (int64_t)bytes->size);
        value_set_int(job, "length", min_of(PIECE_MB, visit_limit(visit, "job_mb")) * MB);
        const struct value *result = visit_call(visit, &arena, job);
        const struct value *data = value_get(result, "data");
        if (!result)
            return -1;
        if (!value_is(data, VALUE_BIN)) {
            miss(collector, path, visit_message(result));
            return 0;
        }
        buffer_add(bytes, data->bytes, data->size);
        if (!data->size || (int64_t)bytes->size >= value_get_int(result, "size", 0))
            return 1;
    }
}

/* A conversation's name has no slash and no leading dot. */
static int open_subfolder(struct collector *collector)
{
    struct visit *visit = collector->visit;
    int folder = collector->collection->folder;
    if (collector->subfolder < 0 &&
        (mkdirat(folder, visit->conversation, 0777) == 0 || errno == EEXIST))
        collector->subfolder =
            openat(folder, visit->conversation, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return collector->subfolder < 0
               ? FAULT_ERRNO(&visit->fault, NULL, "cannot use its subfolder of --out")
               : 0;
}

/* An interruption waits until the file is in place, so that it leaves no temporary one. */
static int save(struct collector *collector, const char *path, const struct value *data)
{
    struct visit *visit = collector->visit;
    if (open_subfolder(collector) < 0)
        return -1;
    const struct saver saver = {.folder = collector->subfolder,
                                .overwrite = collector->collection->overwrite};
    struct fault cause;
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    const char *place = save_bytes(&saver, visit->arena, path, data, &cause);
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (!place)
        return FAULT(&visit->fault, NULL, "cannot save %s: %s", path, cause.message);
    value_set_str(value_get(visit->line, "saved"), path,
                  save_shown_path(visit->arena, visit->conversation, place));
    return 0;
}

/* `entry` is from `files` or from `omitted`. */
static int collect_one(struct collector *collector, const struct value *entry)
{
    const char *path = value_get_str(entry, "path"), *reason = value_get_str(entry, "reason");
    if (same(value_get_str(entry, "change"), "deleted"))
        return 0;
    if (value_get(entry, "data"))
        return save(collector, path, value_get(entry, "data"));
    if (!collector->collection->committed || (reason && !same(reason, "too_many"))) {
        miss(collector, path,
             !reason                    ? "it does not fit in the reply (limits.job_mb)"
             : same(reason, "too_many") ? "it is beyond limits.output_files"
                                        : reason);
        return 0;
    }
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer bytes = {0};
    int got = download(collector, path, &bytes);
    return got <= 0 ? got
                    : save(collector, path, value_new_bin(&arena, buffer_text(&bytes), bytes.size));
}

int collect_files(struct visit *visit, const struct collection *collection,
                  const struct value *result)
{
    struct collector collector = {visit, collection, value_get(result, "revision"), -1};
    const struct value *lists[] = {value_get(result, "files"), value_get(result, "omitted")};
    value_set_new(visit->line, "saved", VALUE_MAP);
    value_set_new(visit->line, "missing", VALUE_MAP);
    int status = 0;
    for (size_t list = 0; list < COUNT_OF(lists); list++)
        for (size_t i = 0; status == 0 && i < value_count(lists[list]); i++)
            status = collect_one(&collector, value_at(lists[list], i));
    close_fd(&collector.subfolder);
    return status;
}
