/*
 * A cell is a sandbox that serves one run. This is all that an operation knows of it:
 *
 *     cell_take, cell_give_files, cell_write_*, cell_run, cell_report_* and cell_open_*,
 *     cell_check_writes, cell_let_go, cell_drop
 *
 * in that order. namespaces/ implements it. Paths are clean and relative (see path.h), except that
 * those which a program made need not be UTF-8. All that comes out of a cell is the word of a
 * hostile program.
 */
#pragma once

#include "common/config/limits.h"
#include "worker/cell/execution.h"

struct cell;
struct cell_pool;

#define CELL_UNREADABLE_FORMAT "cannot read \"%s\" from the cell"

/* A regular file or a folder in the workspace, which the program sees as /sandbox. */
struct cell_file {
    const char *path;
    bool folder; /* then the rest is unset */
    bool executable;
    int64_t size, modified_ns;
    const char *source; /* of one that is given: the name of its bytes in `source_dir` */
};

/* What the workspace starts with. The list and its texts must last until cell_drop. */
struct cell_files {
    const struct cell_file *list; /* sorted by path, with every folder that leads to a file */
    size_t count;
    /* Names lists that tend to differ little from run to run. It only makes giving them quicker. */
    const char *series;
    int source_dir; /* borrowed; the cell changes nothing there */
    int spare_dir;  /* borrowed, or -1; where to look for a source that has left `source_dir` */
};

enum cell_change {
    CELL_WRITTEN,      /* a folder that is new, or a file whose bytes may be */
    CELL_MODE_CHANGED, /* a given file that differs only in `executable` */
    CELL_GONE,         /* a given file or folder that is absent, or has become the other kind */
    /* These come with nothing but a path, which need not be clean. */
    CELL_NOT_REGULAR, /* a link, a pipe or the like */
    CELL_BAD_NAME,    /* the path is ill-formed, so nothing at it or beneath it is reported */
    CELL_OVERFULL,    /* a folder that was not read to its end, for the number of names */
};

/* `file` lasts for the call, and its path as long as the cell's arena. */
typedef void cell_change_visitor(void *context, enum cell_change change,
                                 const struct cell_file *file);

/* The same, with an absolute path of any bytes. For a folder, returns whether to look inside. */
typedef bool cell_stray_visitor(void *context, const struct cell_file *file);

/*
 * A fresh cell for a run with those limits. `kind` is a place among the kinds that the pool was
 * opened with, and the cell may be of that one's fallback. It lives in `arena`, and must be dropped
 * before the pool is used again. Returns NULL with a fault.
 */
struct cell *cell_take(struct cell_pool *pool, struct arena *arena, int kind,
                       const struct limits *limits, struct fault *fault);

/* Whether these would be copied at once. If not, each source is read when the program uses it. */
bool cell_would_copy(const struct cell_files *files);
/* Call it once. A failure in the caller's folders is a `storage` fault; any other is `sandbox`. */
int cell_give_files(struct cell *cell, const struct cell_files *files, struct fault *fault);

/* Like system calls, these three return -1 and set errno. */
/* Into the workspace, as the program might have, so it is reported as a change. */
int cell_write_file(struct cell *cell, const char *path, const void *data, size_t size);
/* Into CELL_JOB_FOLDER. */
int cell_write_job_file(struct cell *cell, const char *name, const void *data, size_t size);
/* Into /skills, which the program can only read. */
int cell_write_skill_file(struct cell *cell, const char *path, const void *data, size_t size,
                          bool executable);

/*
 * A program that fails is an ending; -1 means that the sandbox broke. On return nothing in the cell
 * is running, so its files can be read.
 */
int cell_run(struct cell *cell, struct execution *execution, struct fault *fault);

/*
 * Tells `visit` how the workspace differs from what was given. A folder that has gone is reported
 * after its contents. The search for new names is bounded, but the given files and `sought`, which
 * may be NULL, are always looked at. After a failure, what was reported is incomplete.
 */
int cell_report_changes(struct cell *cell, const char *sought, cell_change_visitor *visit,
                        void *context, struct fault *fault);
/*
 * Tells `visit` of the regular files and folders in /tmp and CELL_HOME, which end with the cell.
 * Returns 0 if that was all of them, 1 if the search reached its bound, or -1 with errno.
 */
int cell_report_strays(struct cell *cell, cell_stray_visitor *visit, void *context);
/* Opens what is at a path of the workspace for reading, following no link. Or -1, with errno. */
int cell_open_file(const struct cell *cell, const char *path);
/* Opens a file that the program made in CELL_JOB_FOLDER. Returns -1 unless it is a regular one. */
int cell_open_job_file(const struct cell *cell, const char *name);

/*
 * Fails if the host has lost anything that the program wrote. Until this has succeeded, after the
 * last read, neither the program's output nor its files can be relied on.
 */
int cell_check_writes(const struct cell *cell, struct fault *fault);

/*
 * Call this after the last read, and before removing anything from `source_dir`. It does only as
 * much as that needs, so that the rest of the work can follow the job's result.
 */
void cell_let_go(struct cell *cell);
/* Lets go of the sources, and returns the cell to its pool to be destroyed. */
void cell_drop(struct cell *cell);
