/*
 * What the workers' cells need from the node: a folder, a tree of cgroups, and the templates with
 * their sockets. This is the only module of the node that uses worker/cell or counts templates.
 */
#pragma once

#include "worker/child/child_config.h"

/* Descriptors for a child to inherit. They stay the sandboxing's own. */
struct inherited_fds {
    const int *fds;
    int count;
};

struct sandboxing;

/* Makes the folder that all nodes of this machine share, if it can, and returns its path. */
const char *sandboxing_make_folder(void);

/*
 * Enters what workers must know into `config`, which must outlive the sandboxing. The node must
 * have claimed `name`, because what a predecessor left is cleared. Returns NULL with a fault.
 */
struct sandboxing *sandboxing_open(struct child_config *config, const char *name,
                                   struct fault *fault);
/* Once the children have ended. Accepts NULL. */
void sandboxing_close(struct sandboxing *sandboxing);

size_t sandboxing_template_count(const struct sandboxing *sandboxing);
struct inherited_fds sandboxing_template_fds(const struct sandboxing *sandboxing, int index);
struct inherited_fds sandboxing_worker_fds(const struct sandboxing *sandboxing);

/* Whether a template is to be started only when its descriptor has a request to read. */
bool sandboxing_is_on_demand(int index);
bool sandboxing_has_requests(const struct sandboxing *sandboxing, int index);
/* Discards them, which their workers learn of. Otherwise a template that fails would never rest. */
void sandboxing_refuse_requests(const struct sandboxing *sandboxing, int index);
