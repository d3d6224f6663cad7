#include "ops/command/reprocess/report.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/json.h"

#define OPENING "{\"sandpool_report\":1,"

struct report_line report_decode_line(const struct value *fields)
{
    return (struct report_line){value_get_str(fields, "conversation"),
                                value_get_str(fields, "trouble"), fields};
}

static bool are_equal(const struct value *a, const struct value *b)
{
    AUTO_BUFFER struct buffer left = {0}, right = {0};
    json_encode(&left, a);
    json_encode(&right, b);
    return same(left.data, right.data);
}

static int read_head(struct report *report, const struct value *head, const struct value *request,
                     struct fault *fault)
{
    const struct value *earlier = value_get(head, "request");
    report->run_id = value_get_str(head, "run_id");
    report->selected = value_get(head, "selected");
    if (earlier && are_equal(earlier, request) && report->run_id &&
        value_is(report->selected, VALUE_MAP))
        return 0;
    return FAULT(fault, NULL,
                 "%s is the report of another command, program or selection, as its first line "
                 "shows; repeat that one to resume, or name a new report",
                 report->path);
}

/* Returns the size of the whole lines, or -1 with a fault. */
static int64_t parse(const struct report *report, const struct buffer *text, struct value *lines,
                     struct fault *fault)
{
    const char *start = buffer_text(text), *at = start;
    if (memcmp(start, OPENING, (size_t)min_of((int64_t)text->size, sizeof OPENING - 1)) != 0)
        return FAULT(fault, NULL, "%s exists and is not a report", report->path);
    for (const char *end; (end = memchr(at, '\n', text->size - (size_t)(at - start)));
         at = end + 1) {
        struct value *line = json_decode(lines->arena, at, (size_t)(end - at), fault);
        if (!line || (lines->size && !report_decode_line(line).conversation))
            return FAULT(fault, NULL, "line %zu of %s is damaged; remove that line to resume",
                         lines->size + 1, report->path);
        value_push(lines, line);
    }
    return at - start;
}

static int load(struct report *report, const struct value *request, struct value *lines,
                struct fault *fault)
{
    struct stat status;
    report->fd = open(report->path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (report->fd < 0 || fstat(report->fd, &status) < 0)
        return FAULT_ERRNO(fault, NULL, "cannot open the report %s", report->path);
    if (!S_ISREG(status.st_mode))
        return FAULT(fault, NULL, "the report %s must be a regular file", report->path);
    /* Unlike flock, this is not inherited, so children that linger cannot block a resume. */
    if (lockf(report->fd, F_TLOCK, 0) < 0)
        return errno == EAGAIN || errno == EACCES
                   ? FAULT(fault, NULL, "another command is writing %s", report->path)
                   : FAULT_ERRNO(fault, NULL, "cannot lock %s", report->path);
    AUTO_BUFFER struct buffer text = {0};
    if (io_read_all(report->fd, &text, INT64_MAX) < 0)
        return FAULT_ERRNO(fault, NULL, "cannot read %s", report->path);
    int64_t whole = parse(report, &text, lines, fault);
    if (whole < 0 || (lines->size && read_head(report, value_at(lines, 0), request, fault) < 0))
        return -1;
    if (ftruncate(report->fd, whole) < 0)
        return FAULT_ERRNO(fault, NULL, "cannot write %s", report->path);
    return 0;
}

int report_open(struct report *report, struct arena *arena, const struct value *request,
                struct fault *fault)
{
    struct value *lines = value_new(arena, VALUE_LIST);
    if (report->path && load(report, request, lines, fault) < 0)
        return -1;
    if (!lines->size)
        return 0;
    report->line_count = lines->size - 1;
    report->lines = arena_alloc(arena, report->line_count * sizeof *report->lines);
    for (size_t i = 0; i < report->line_count; i++)
        report->lines[i] = report_decode_line(value_at(lines, i + 1));
    return 0;
}

void report_close(struct report *report)
{
    close_fd(&report->fd);
}

int report_begin(const struct report *report, const struct value *request, const char *run_id,
                 const struct value *selected, struct fault *fault)
{
    if (report->fd < 0)
        return 0;
    AUTO_ARENA struct arena arena = {0};
    struct value *head = value_new(&arena, VALUE_MAP);
    value_set_int(head, "sandpool_report", 1);
    value_set_str(head, "run_id", run_id);
    value_set_int(head, "started_ms", wall_ms());
    value_set(head, "request", (struct value *)request);
    value_set(head, "selected", (struct value *)selected);
    if (report_add(report, head, fault) < 0)
        return -1;
    AUTO_CLOSE int folder = io_open_dir(AT_FDCWD, dirname(arena_text(&arena, report->path)));
    if (fsync(report->fd) < 0 || (folder >= 0 && fsync(folder) < 0 && errno != EINVAL))
        return FAULT_ERRNO(fault, NULL, "cannot write %s", report->path);
    return 0;
}

int report_add(const struct report *report, const struct value *line, struct fault *fault)
{
    if (report->fd < 0)
        return 0;
    AUTO_BUFFER struct buffer text = {0};
    json_encode(&text, line);
    buffer_add_text(&text, "\n");
    return io_write_all(report->fd, text.data, text.size) < 0
               ? FAULT_ERRNO(fault, NULL, "cannot write %s", report->path)
               : 0;
}
