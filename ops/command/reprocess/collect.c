#include "ops/command/reprocess/collect.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "common/client/download.h"
#include "ops/command/local/save.h"

struct collector {
    struct visit *visit;
    const struct collection *collection;
    int64_t revision;
    int subfolder; /* made for the first file */
};

static void miss(const struct collector *collector, const char *path, const char *reason)
{
    value_set_str(value_get(collector->visit->line, "missing"), path, reason);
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

/* Without `data`, the file is downloaded. */
static int save(struct collector *collector, const char *path, const struct value *data)
{
    struct visit *visit = collector->visit;
    if (open_subfolder(collector) < 0)
        return -1;
    const struct saver saver = {visit->client,
                                visit_new_job(visit, visit->arena, "download"),
                                collector->revision,
                                collector->subfolder,
                                collector->collection->overwrite,
                                .is_quiet = true};
    struct fault cause;
    const char *place = save_bytes(&saver, visit->arena, path, data, &cause);
    if (!place && same(cause.code, DOWNLOAD_REFUSED)) {
        miss(collector, path, cause.message);
        return 0;
    }
    if (!place) {
        visit->hopeless = same(cause.code, DOWNLOAD_UNANSWERED);
        return FAULT(&visit->fault, NULL, "cannot save %s: %s", path, cause.message);
    }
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
             !reason ? "it does not fit in the reply (limits.job_mb); use --commit"
             : same(reason, "too_many") ? "it is beyond limits.output_files"
                                        : reason);
        return 0;
    }
    return save(collector, path, NULL);
}

int collect_files(struct visit *visit, const struct collection *collection,
                  const struct value *result)
{
    struct collector collector = {visit, collection, value_get_int(result, "revision", 0), -1};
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
