/* Where a program finds things in any kind of cell. Its workspace is PATH_WORKSPACE, in path.h. */
#pragma once

/* The files of worker/runtimes, read-only. */
#define CELL_ASSETS "/opt/sandpool"
/* What the worker and the program's launcher leave for each other, such as a snippet. */
#define CELL_JOB_FOLDER "/run/job"
/* HOME, which is apart from the workspace so that libraries' caches and settings are not stored. */
#define CELL_HOME "/run/home"
