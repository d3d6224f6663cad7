/* The JSON Lines report, which is also all the state that a resume needs. */
#pragma once

#include "common/base/fault.h"
#include "common/base/value.h"

/* One conversation's outcome. */
struct report_line {
    const char *conversation;
    const char *trouble;        /* why it is left for a resume; NULL once it is settled */
    const struct value *fields; /* the whole line, the rest of which is the method's own */
};

struct report {
    const char *path;
    int fd; /* -1 if no report is kept; the functions then do nothing */

    /* What an earlier command wrote, in the arena of report_open. All is zero for a new report. */
    const char *run_id;
    const struct value *selected;
    struct report_line *lines;
    size_t line_count;
};

#define AUTO_REPORT __attribute__((cleanup(report_close)))

/* Borrows from `fields`. */
struct report_line report_decode_line(const struct value *fields);

/*
 * Opens or creates the file, locks it and reads it. A torn last line is cut off. A file that is no
 * report, or whose first line has another `request`, is refused and left as it is.
 */
int report_open(struct report *report, struct arena *arena, const struct value *request,
                struct fault *fault);
void report_close(struct report *report);

/* Writes the first line, durably: the run id must outlive a crash if any job does. */
int report_begin(const struct report *report, const struct value *request, const char *run_id,
                 const struct value *selected, struct fault *fault);
/* Not synced, since a line that is lost is only worked out again. */
int report_add(const struct report *report, const struct value *line, struct fault *fault);
