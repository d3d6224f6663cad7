/* The processes and pipes of a cell: built ahead of time, used for one run and then destroyed. */
#pragma once

#include "worker/cell/gvisor/checkpoint.h"
#include "worker/cell/namespaces/cell_factory.h"
#include "worker/cell/namespaces/disk_share.h"

enum { SANDBOX_NO_FORK = -1 };

/* Where a sandbox's parked process comes from. The caller keeps both. */
struct sandbox_origin {
    bool warm;                                  /* it is an interpreter, and not a command */
    int fork;                                   /* the socket to the worker's template fork */
    const struct gvisor_checkpoint *checkpoint; /* under gVisor, in place of that */
};

/* The descriptors are the worker's ends. */
struct sandbox {
    struct cell_factory *factory;
    struct limits limits; /* the pool's while it is parked, and then those of its run */
    struct cgroup cgroup;
    struct disk_share share;
    pid_t init_pid, program_pid;
    int init, program; /* pidfds; `program` is -1 until it has parked */
    int input, output[2], control, status;
    int scratch;     /* the cell's /run */
    bool warm;       /* the program is an interpreter that can report its own exit */
    bool parked;     /* and not in a step of warming */
    bool is_resting; /* it is paused, and nothing in it runs */
    int failed_rests;
    bool warming_begun, warming_done;
    bool held;         /* the program is in a ptrace stop */
    bool ended;        /* no process is left */
    bool is_gvisor;    /* runsc is then the init, and `program` is gVisor's kernel */
    int log;           /* what runsc says, or -1 */
    int64_t own_bytes; /* of gVisor and the restored template, which do not count for the run */
    int64_t ahead_memory_mb; /* the limit that a command started ahead was told of, or 0 */
    int64_t loading_ms;      /* that it has had so far */
    int64_t parked_cpu_us;
    int64_t peak_bytes; /* of memory, once it has been used */
};

/* Builds a sandbox, and starts parking a process in it. Returns NULL with a fault. */
struct sandbox *sandbox_create(struct cell_factory *factory, const struct sandbox_origin *origin,
                               struct fault *fault);
/* Waits until that process has parked, and checks from outside that it is confined. */
int sandbox_await(struct sandbox *sandbox, struct fault *fault);
/* Whether a parked sandbox's processes are still there. */
bool sandbox_is_alive(const struct sandbox *sandbox);

/* Starts a command in a parked plain sandbox. That has parked again once sandbox_await says so. */
int sandbox_start_ahead(struct sandbox *sandbox, const char *const *command, int64_t memory_mb,
                        struct fault *fault);
/* Stops that command and its children, or lets them go on. */
void sandbox_suspend(const struct sandbox *sandbox, bool suspended);

/* Gives a parked sandbox the limits of its run, except that it does not lower the memory yet. */
int sandbox_set_limits(struct sandbox *sandbox, const struct limits *limits, struct fault *fault);

/* For a launcher, which reads it from CELL_JOB_FOLDER. */
int sandbox_tell_memory(const struct sandbox *sandbox, int64_t memory_mb, struct fault *fault);
/* The last step before the request. It puts the memory limit in force: EBUSY if that is spent. */
int sandbox_begin_run(struct sandbox *sandbox, int64_t memory_mb);
/* Adds to a fault what a sandbox that died has said. Returns -1. */
int sandbox_explain(const struct sandbox *sandbox, struct fault *fault);

/* Starts one step of having a parked runner take its page faults early; sandbox_await ends it. */
void sandbox_warm(struct sandbox *sandbox);

/* Stops gVisor's kernel, which polls even while it is idle, or lets it go on. Others ignore it. */
void sandbox_pause(const struct sandbox *sandbox, bool paused);
/* Stops the program's first thread in a way that no signal can undo. Returns whether it did. */
bool sandbox_hold(struct sandbox *sandbox);
/* Kills the sandbox without waiting. */
void sandbox_condemn(const struct sandbox *sandbox);
/* Has a condemned one free its memory only when the CPU has nothing else to do, or no longer. */
void sandbox_defer(const struct sandbox *sandbox, bool deferred);
/* For a condemned sandbox: the descriptor that is readable when sandbox_collect will not block. */
int sandbox_next_to_end(const struct sandbox *sandbox);
/* Reaps that process, and returns whether it was the last. */
bool sandbox_collect(struct sandbox *sandbox);
/* Returns once all of its processes have gone. Its files stay readable. */
void sandbox_kill(struct sandbox *sandbox);
/* Accepts NULL. */
void sandbox_destroy(struct sandbox *sandbox);

/* Opens the cell's own "sandbox" or "tmp", on the disk or in memory. Sets errno. */
int sandbox_open_folder(const struct sandbox *sandbox, const char *name);

/* These are as in cell.h. */
int sandbox_write_job_file(const struct sandbox *sandbox, const char *name, const void *data,
                           size_t size);
int sandbox_write_skill_file(const struct sandbox *sandbox, const char *path, const void *data,
                             size_t size, bool executable);
int sandbox_open_job_file(const struct sandbox *sandbox, const char *name);
