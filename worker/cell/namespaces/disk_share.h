/* One cell's folders on its worker's disk, and how much of the disk its run takes. */
#pragma once

#include "common/base/digest.h"
#include "worker/cell/confinement/confine.h"
#include "worker/cell/namespaces/disk.h"

/* Start from {0}. Without a disk, only the functions that say so may be called. */
struct disk_share {
    struct disk *disk; /* NULL if the cell writes to memory */
    char name[TOKEN_SIZE];
    /* From the start of its run. */
    bool has_begun, is_checked;
    int64_t mark;
    struct disk_room room;
    bool ran_out_of_bytes, ran_out_of_inodes;
};

/* Makes the folders, and a detached mount of each for the cell's init. Sets errno. */
int disk_share_create(struct disk_share *share, struct disk *disk, uid_t uid,
                      struct confine_disk *mounts);
/* Once none of the cell's processes is left. It needs no disk. */
void disk_share_remove(struct disk_share *share);

/* The path of "sandbox" or "tmp", or of "work", which the caller may make. Free it. */
char *disk_share_path(const struct disk_share *share, const char *folder);

/* Caps the disk for the cell's run. It needs no disk. */
int disk_share_begin(struct disk_share *share, int64_t megabytes, struct fault *fault);
/*
 * Notes whether the disk is full. The kernel does not tell, so this has to be called again in the
 * number of microseconds that it returns, before which the run cannot fill the disk.
 */
int64_t disk_share_look(struct disk_share *share);
/* How much the run holds now. It needs no disk. */
struct disk_room disk_share_used(const struct disk_share *share);
/* As disk_check, for the run. It needs no disk. */
int disk_share_check(struct disk_share *share, struct fault *fault);
