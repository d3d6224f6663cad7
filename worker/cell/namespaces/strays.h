/* Finds what a run left in its writable folders other than the workspace. */
#pragma once

#include "worker/cell/cell.h"
#include "worker/cell/namespaces/sandbox.h"

/* See cell_report_strays. */
int strays_find(const struct sandbox *sandbox, struct arena *arena, cell_stray_visitor *visit,
                void *context);
