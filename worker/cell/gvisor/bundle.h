/* The OCI description of a sandbox, which says what runsc shows to it and starts in it. */
#pragma once

#include "worker/cell/confinement/confine.h"

#define BUNDLE_FILE "config.json"
/* runsc's own folder in its cell. The sandbox has another of this name, and so never sees it. */
#define BUNDLE_FOLDER "/dev/shm"
/* There, the cell's read-only root without anything that is mounted for one run. */
#define BUNDLE_ROOT BUNDLE_FOLDER "/root"

/* The user and group id that every program of a node has in its sandbox. */
uid_t bundle_guest_uid(const struct settings *settings);
/* Writes BUNDLE_FILE's text for a template. Sets errno. */
int bundle_write(int fd, const struct settings *settings, const char *preset);
