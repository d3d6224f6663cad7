/* Keeps a worker from being led out of the store by a link that a subverted clerk has made. */
#pragma once

#include "common/base/fault.h"

/*
 * Mounts the store over itself so that its symbolic links can be read but not followed. The caller
 * must have a mount namespace of its own.
 */
int store_mount_without_links(const char *path, struct fault *fault);
