/* Finds what a run changed in its workspace. All of it is treated as hostile. */
#pragma once

#include "worker/cell/namespaces/workspace.h"

/* See cell_report_changes. */
int scan_workspace(const struct workspace *workspace, const char *sought,
                   cell_change_visitor *visit, void *context, struct fault *fault);
