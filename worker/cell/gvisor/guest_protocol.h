/*
 * What is said to process 1 of a gVisor sandbox, guest/main.c. Its standard input is the control
 * socket of ../confinement/protocol.h. Besides what that describes, it reads one packet each of:
 *
 *   in the template      the seccomp filter. It answers CELL_PARKED when the checkpoint can be made
 *   after a restore      GUEST_WARM or GUEST_PLAIN, with the program's three standard descriptors
 *                        and the status pipe attached
 *   before the request   a `struct guest_start`, once the workspace is in place
 *
 * It reports the program's end only once no other process of the sandbox is running.
 */
#pragma once

#include <stdint.h>

#include "worker/cell/confinement/protocol.h"

/* Its arguments are the program's user id and the template's preset. */
#define GUEST_INIT CELL_ASSETS "/guest-init"
/*
 * The sandbox is given the folder above the workspace, so that it sees what is mounted on the
 * workspace while it is parked.
 */
#define GUEST_WORKSPACE_PARENT "/mnt"
#define GUEST_WORKSPACE GUEST_WORKSPACE_PARENT "/data"

enum { GUEST_WARM = 'w', GUEST_PLAIN = 'p' };
enum { GUEST_STATUS_PLACE = 3, GUEST_ATTACHED_FDS };

struct guest_start {
    int64_t zero; /* with which no other packet begins */
    int64_t processes;
};
