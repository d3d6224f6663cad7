/*
 * All that it takes to restore a sandbox. A template makes one and gives it to each worker. Its
 * files are in memory and sealed, so no sandbox can change what later ones start from, and they go
 * with the last process that holds them.
 */
#pragma once

#include "common/base/fault.h"
#include "worker/cell/gvisor/packet.h"

enum { CHECKPOINT_RUNSC = 0, CHECKPOINT_FIRST_FILE = 1 };

/* Start from {0}. */
struct gvisor_checkpoint {
    /* The runsc that made it, as no other version can restore it, and then the files. */
    struct packet_fds held;
    char names[PACKET_MOST_FDS][64];
    bool uses_kvm;
};

/* Adds a sealed copy of the open file `source`, which is read from its start. Sets errno. */
int checkpoint_add_file(struct gvisor_checkpoint *checkpoint, const char *name, int source);
void checkpoint_close(struct gvisor_checkpoint *checkpoint);

/* Sets errno. */
int checkpoint_send(const struct gvisor_checkpoint *checkpoint, int socket);
/* Waits for as long as the template takes to make it. */
int checkpoint_receive(struct gvisor_checkpoint *checkpoint, int socket, struct fault *fault);
