/*
 * A worker's disk, which holds the workspace and /tmp of each of its cells. Only one of them runs
 * at a time, so a run is capped by how much of the disk is free. A file of unwritten blocks, the
 * ballast, takes up the rest.
 */
#pragma once

#include "common/config/settings.h"
#include "worker/cell/cell_host.h"

/* Each worker mounts its own disk here, in its own mount namespace. */
#define DISK_PLACE CELL_HOST_FOLDER "/disk"

struct disk {
    int dir; /* or -1 if there is no disk, and what runs write is in memory */
    int ballast;
    int counters;              /* the device's statistics */
    int64_t megabytes, inodes; /* the most that it can give to a run */
    bool is_faulty;            /* it has lost a write, or holds something that cannot be removed */
};

#define DISK_NONE ((struct disk){.dir = -1, .ballast = -1, .counters = -1})

struct disk_room {
    int64_t bytes, inodes;
};

/* After a failure there is no disk. */
int disk_open(struct disk *disk, const char *folder, int64_t megabytes, int64_t inodes,
              struct fault *fault);
/* The kernel frees it once no cell has it mounted. */
void disk_close(struct disk *disk);

/* Leaves that much free. The disk must be large enough. */
int disk_cap(struct disk *disk, int64_t megabytes, struct fault *fault);
/* What is free. These two cannot fail: they mark the disk as faulty instead. */
struct disk_room disk_room(struct disk *disk);
/* A mark for the two functions below. It changes when anything is written to the host's disk. */
int64_t disk_mark(struct disk *disk);

/* Fails if a write was lost since the mark, so that what was read afterwards may be wrong. */
int disk_check(struct disk *disk, int64_t mark, struct fault *fault);
/* If anything reached the host's disk since the mark, gives all free blocks back to it. */
void disk_trim(struct disk *disk, int64_t mark);
