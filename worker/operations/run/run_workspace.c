#include "worker/operations/run/run_workspace.h"

static void let_go(void *workspace)
{
    workspace_let_go(workspace);
}

static void drop(void *workspace)
{
    workspace_close(workspace);
}

struct workspace *run_workspace(struct task *task)
{
    struct workspace *workspace = arena_alloc(task->arena, sizeof *workspace);
    task->holding = (struct holding){let_go, drop, workspace};
    return workspace;
}
