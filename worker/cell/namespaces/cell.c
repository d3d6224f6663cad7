/*
 * Implements cell.h with Linux namespaces, cgroups and seccomp. With isolation=gvisor, such a cell
 * holds a gVisor sandbox in place of the program, and ../gvisor has all that is particular to that.
 *
 *   host.c          what the node sets up for all of its workers (cell_host.h)
 *   pool.c          a worker's parked sandboxes (cell_pool.h)
 *   shelf.c         those of one kind
 *   standby.c       keeping a shelf only while its kind is in demand
 *   cell_factory.c  what a worker builds all of them from
 *   sandbox.c       the processes and pipes of one, from birth to death
 *   cgroup.c        its limits and accounts
 *   disk.c          the worker's disk, which takes what runs write
 *   disk_share.c    a cell's part of it
 *   workspace.c     putting files in
 *   hand_over.c     making them the program's own
 *   lower_layer.c   the given files, as the lower layer of an overlay
 *   kept_layers.c   such layers, kept from run to run
 *   upper_layer.c   what an overlay knows of a run's changes
 *   watch.c         running the program
 *   scan.c          finding what it changed
 *   strays.c        finding what it left outside the workspace
 *
 * ../confinement is what the processes inside do to confine themselves.
 */
#include "worker/cell/cell.h"

#include "worker/cell/namespaces/pool.h"
#include "worker/cell/namespaces/scan.h"
#include "worker/cell/namespaces/strays.h"
#include "worker/cell/namespaces/watch.h"
#include "worker/cell/namespaces/workspace.h"

struct cell {
    struct sandbox *sandbox; /* the pool's */
    struct workspace workspace;
};

struct cell *cell_take(struct cell_pool *pool, struct arena *arena, int kind,
                       const struct limits *limits, struct fault *fault)
{
    struct sandbox *sandbox = pool_take(pool, kind, limits, fault);
    if (!sandbox || sandbox_set_limits(sandbox, limits, fault) < 0)
        return NULL;
    struct cell *cell = arena_alloc(arena, sizeof *cell);
    cell->sandbox = sandbox;
    workspace_init(&cell->workspace, sandbox, arena);
    return cell;
}

bool cell_would_copy(const struct cell_files *files)
{
    return workspace_would_copy(files);
}

int cell_give_files(struct cell *cell, const struct cell_files *files, struct fault *fault)
{
    return workspace_fill(&cell->workspace, files, fault);
}

int cell_write_file(struct cell *cell, const char *path, const void *data, size_t size)
{
    return workspace_write(&cell->workspace, path, data, size);
}

int cell_write_job_file(struct cell *cell, const char *name, const void *data, size_t size)
{
    return sandbox_write_job_file(cell->sandbox, name, data, size);
}

int cell_write_skill_file(struct cell *cell, const char *path, const void *data, size_t size,
                          bool executable)
{
    return sandbox_write_skill_file(cell->sandbox, path, data, size, executable);
}

int cell_run(struct cell *cell, struct execution *execution, struct fault *fault)
{
    return watch_program(cell->sandbox, execution, fault);
}

int cell_report_changes(struct cell *cell, const char *sought, cell_change_visitor *visit,
                        void *context, struct fault *fault)
{
    return scan_workspace(&cell->workspace, sought, visit, context, fault);
}

int cell_report_strays(struct cell *cell, cell_stray_visitor *visit, void *context)
{
    return strays_find(cell->sandbox, cell->workspace.arena, visit, context);
}

int cell_check_writes(const struct cell *cell, struct fault *fault)
{
    return disk_share_check(&cell->sandbox->share, fault);
}

int cell_open_file(const struct cell *cell, const char *path)
{
    return workspace_open_file(&cell->workspace, path);
}

int cell_open_job_file(const struct cell *cell, const char *name)
{
    return sandbox_open_job_file(cell->sandbox, name);
}

void cell_let_go(struct cell *cell)
{
    workspace_let_go(&cell->workspace);
}

void cell_drop(struct cell *cell)
{
    workspace_close(&cell->workspace);
}
