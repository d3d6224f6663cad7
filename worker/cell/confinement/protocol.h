/*
 * What a worker and the first processes of its cell say to each other. Once a program runs, all
 * that comes from the cell is that program's word: it can only misreport its own exit code.
 *
 * On the control socket, one packet each:
 *   from the cell   CELL_INIT_READY, then CELL_PARKED, or CELL_FAILED and a text;
 *                   later, from a warm interpreter, CELL_EXITING and one byte of exit code
 *   to the cell     the request: strings that each end in NUL. A warm interpreter reads a kind, a
 *                   path and arguments; the init's child reads a command line. Before either may
 *                   come variables, as NAME=TEXT, of which PWD names the folder to start in
 * A command line that follows CELL_AHEAD is started ahead of its job, and keeps the socket. It
 * sends CELL_PARKED when it has loaded, reads the request, closes the socket, and only then enters
 * the start folder and reads its input. Its children must stay in its process group until then.
 *
 * On the status pipe: the program's wait status, as an int, from its parent.
 */
#pragma once

#include "common/protocol/cell_paths.h"

/* The init's argument when it is to start the program itself. */
#define CELL_SPAWN "spawn"
/* Asks a parked interpreter for one step of warming. It answers CELL_WARMING or CELL_PARKED. */
#define CELL_WARM "warm"
/* The first word of a request for a command that is to park. */
#define CELL_AHEAD "--ahead"
/* A program's oom_score_adj: when memory runs out, it goes before the init. */
#define CELL_OOM_SCORE "1000"

enum { CELL_CONTROL_FD = 3, CELL_STATUS_FD = 4, CELL_MAX_REQUEST = 128 * 1024 };
enum {
    CELL_INIT_READY = 'I',
    CELL_PARKED = 'P',
    CELL_WARMING = 'W',
    CELL_FAILED = 'E',
    CELL_EXITING = 'X',
};
