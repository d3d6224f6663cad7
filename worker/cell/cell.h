/* A sandbox that is built ahead of time, used for one run and then destroyed. */
#pragma once

#include "worker/cell/cell_factory.h"

enum { CELL_PLAIN = -1, CELL_PIPE_BYTES = 256 * 1024 };

/* The descriptors are the worker's ends. */
struct cell {
    const struct cell_factory *factory;
    struct cgroup cgroup;
    pid_t init_pid, program_pid;
    int init, program; /* pidfds; `program` is -1 until it has parked */
    int input, output[2], control, status;
    int scratch; /* the cell's /run */
    bool warm;   /* the program is an interpreter that can report its own exit */
    bool parked; /* and not in a step of warming */
    bool warming_begun, warming_done;
    bool held;  /* the program is in a ptrace stop */
    bool ended; /* no process is left */
    int64_t parked_cpu_us;
    int64_t peak_bytes; /* of memory, once it has been used */
};

/*
 * Builds a cell, and starts parking a process in it: a runner from the template fork behind the
 * socket `fork`, or for CELL_PLAIN one that will execute a command. Returns NULL with a fault.
 */
struct cell *cell_create(struct cell_factory *factory, int fork, struct fault *fault);
/* Waits until that process has parked, and checks from outside that it is confined. */
int cell_await(struct cell *cell, struct fault *fault);
/* Whether a parked cell's processes are still there. */
bool cell_is_alive(const struct cell *cell);

/* Starts one step of having a parked runner take its page faults early; cell_await ends it. */
void cell_warm(struct cell *cell);

/* Stops the program's first thread in a way that no signal can undo. Returns whether it did. */
bool cell_hold(struct cell *cell);
/* Kills the cell without waiting. */
void cell_condemn(const struct cell *cell);
/* Has a condemned cell free its memory only when the CPU has nothing else to do, or no longer. */
void cell_defer(const struct cell *cell, bool deferred);
/* For a condemned cell: the descriptor that is readable when cell_collect will not block. */
int cell_next_to_end(const struct cell *cell);
/* Reaps that process, and returns whether it was the last. */
bool cell_collect(struct cell *cell);
/* Returns once all of the cell's processes have gone. Its files stay readable. */
void cell_kill(struct cell *cell);
/* Accepts NULL. */
void cell_destroy(struct cell *cell);

/* Files in the cell's /run/job. */
int cell_write_job_file(const struct cell *cell, const char *name, const void *data, size_t size);
/* Opens one that the program made. Returns -1 unless it is a regular file. */
int cell_open_job_file(const struct cell *cell, const char *name);
