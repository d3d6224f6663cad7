#include "worker/cell/namespaces/shelf.h"

#include "common/base/io.h"
#include "worker/cell/confinement/template.h"
#include "worker/cell/gvisor/checkpointer.h"

struct sandbox *shelf_shift(struct sandbox **sandboxes, size_t room)
{
    struct sandbox *first = sandboxes[0];
    for (size_t i = 0; i < room; i++)
        sandboxes[i] = i + 1 < room ? sandboxes[i + 1] : NULL;
    return first;
}

int shelf_request_fork(struct shelf *shelf, struct fault *fault)
{
    close_fd(&shelf->fork);
    shelf->is_greeted = false;
    shelf->fork = template_request_fork(&shelf->factory->policy, shelf->kind->link, fault);
    return shelf->fork < 0 ? -1 : 0;
}

int shelf_await_fork(struct shelf *shelf, struct fault *fault)
{
    shelf->is_greeted = template_await_fork(shelf->fork, fault) == 0;
    return shelf->is_greeted ? 0 : -1;
}

/* The fork says nothing unasked, so its socket is readable only when it has died. */
bool shelf_has_fork(const struct shelf *shelf)
{
    return shelf->is_greeted && !io_is_readable(shelf->fork, 0);
}

struct sandbox *shelf_make_sandbox(struct shelf *shelf, struct fault *fault)
{
    struct cell_factory *factory = shelf->factory;
    struct sandbox_origin origin = {shelf->kind->link >= 0};
    if (settings_use_gvisor(factory->config->settings)) {
        struct shelf *source = shelf->source;
        if (!source->checkpoint.held.count &&
            checkpointer_fetch(&factory->policy, source->kind->link, &source->checkpoint, fault))
            return NULL;
        origin.checkpoint = &source->checkpoint;
    } else if (origin.warm && !shelf->kind->on_demand && !shelf_has_fork(shelf) &&
               (shelf_request_fork(shelf, fault) < 0 || shelf_await_fork(shelf, fault) < 0)) {
        return NULL;
    }
    origin.fork = shelf->fork;
    return sandbox_create(factory, &origin, fault);
}

void shelf_empty(struct shelf *shelf)
{
    while (shelf->spare[0])
        sandbox_destroy(shelf_shift(shelf->spare, CELL_POOL_MOST_SPARE));
    close_fd(&shelf->fork);
    shelf->is_greeted = false;
    checkpoint_close(&shelf->checkpoint);
}
