/* Tells Redis how full the store is, so that operators are warned before it has no room. */
#pragma once

#include "worker/node/node.h"

/* For as long as the process lasts. */
void space_watch(struct node *node);
