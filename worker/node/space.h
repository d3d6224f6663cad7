/* Tells Redis how full the store is, so that operators are warned before it has no room. */
#pragma once

#include "worker/node/membership.h"

/* `store` is an absolute path. Call it once: it reports for as long as the event loop runs. */
void space_watch(struct ev_loop *loop, const struct node_plan *plan, const char *store,
                 const struct membership *membership);
