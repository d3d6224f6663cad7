/* The JSON Lines report, which is also all the state that a resume needs. */
#pragma once

#include "common/base/fault.h"
#include "common/base/value.h"

struct report {
    const char *path;
    int fd; /* -1 if no report is kept; the functions then do nothing */
};

#define AUTO_REPORT __attribute__((cleanup(report_close)))

/*
 * Opens or creates the file and locks it. Returns its lines as a list, or NULL with a fault. A torn
 * last line is cut off. A file that is no report, or whose first line has another `request`, is
 * refused and left as it is.
 */
struct value *report_open(struct report *report, struct arena *arena, const struct value *request,
                          struct fault *fault);
void report_close(struct report *report);

/* Writes the first line, durably: the run id must outlive a crash if any job does. */
int report_begin(const struct report *report, const struct value *request, const char *run_id,
                 const struct value *selected, struct fault *fault);
/* Not synced, since a line that is lost is only worked out again. */
int report_add(const struct report *report, const struct value *line, struct fault *fault);
