/* How a given file looks to the program, whether it is a copy or a stub. */
#pragma once

#include <sys/types.h>

#include "worker/cell/cell.h"

/* Gives an open file or folder its owner, mode and time. Sets errno. */
int hand_over(int fd, const struct cell_file *file, uid_t owner);
