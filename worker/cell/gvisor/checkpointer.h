/*
 * What a template is under gVisor: a process that warms Python up in a sandbox, saves that, and
 * gives the checkpoint to each worker that asks on the template's link.
 */
#pragma once

#include "worker/cell/confinement/confine.h"
#include "worker/cell/gvisor/checkpoint.h"

/* As template_become. */
int checkpointer_become(const struct settings *settings, uid_t uid, const char *preset,
                        int requests, struct fault *fault);
/* A worker's side. Close the checkpoint even if this fails. */
int checkpointer_fetch(const struct confine_policy *policy, int requests,
                       struct gvisor_checkpoint *checkpoint, struct fault *fault);
