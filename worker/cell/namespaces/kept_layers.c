#include "worker/cell/namespaces/kept_layers.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>

#include "common/base/digest.h"
#include "common/base/io.h"
#include "common/base/log.h"
#include "worker/cell/namespaces/lower_layer.h"

enum {
    KEPT_MS = 60000,
    MOST_LAYERS = 16,
    /* Each takes about 1 KB of the kernel's memory. The latest layer is kept whatever its size. */
    MOST_STUBS = 30000,
};

struct kept_layer {
    struct lower_layer layer;
    char *series;
    char name[TOKEN_SIZE];
    int64_t used_ms;
    struct kept_layer *earlier;
};

int kept_layers_open(struct kept_layers *layers, uid_t owner, struct fault *fault)
{
    *layers = (struct kept_layers){.dir = -1, .owner = owner};
    if (mount("layers", KEPT_LAYERS_PLACE, "tmpfs", MS_NOSUID | MS_NODEV,
              "mode=700,size=1m,nr_inodes=0") < 0 ||
        (layers->dir = io_open_dir(AT_FDCWD, KEPT_LAYERS_PLACE)) < 0)
        return FAULT_ERRNO(fault, "sandbox", "cannot mount a tmpfs on %s", KEPT_LAYERS_PLACE);
    return 0;
}

/* Takes a layer off the list, and removes it. */
static void discard(const struct kept_layers *layers, struct kept_layer **link)
{
    struct kept_layer *kept = *link;
    *link = kept->earlier;
    lower_layer_close(&kept->layer);
    if (io_remove_tree(layers->dir, kept->name) < 0)
        LOG_ERROR("worker.leftover", "layer", kept->name, "message", strerror(errno));
    free(kept->series);
    free(kept);
}

void kept_layers_close(struct kept_layers *layers)
{
    while (layers->latest)
        discard(layers, &layers->latest);
    close_fd(&layers->dir);
}

/* Makes the layer of a series the latest. Even after a failure, there is one. */
static int bring_forward(struct kept_layers *layers, const char *series)
{
    struct kept_layer **link = &layers->latest;
    while (*link && !same((*link)->series, series))
        link = &(*link)->earlier;
    struct kept_layer *found = *link, *kept = found ? found : must_alloc(sizeof *kept);
    *link = kept->earlier;
    kept->earlier = layers->latest;
    kept->used_ms = monotonic_ms();
    layers->latest = kept;
    if (found)
        return 0;
    kept->series = must_copy(series);
    digest_token(kept->name);
    return lower_layer_create(&kept->layer, layers->dir, kept->name, layers->owner);
}

int kept_layers_provide(struct kept_layers *layers, const struct cell_files *files,
                        struct fault *fault)
{
    /* A worker that is never idle has no other time for this. */
    kept_layers_trim(layers);
    if (bring_forward(layers, files->series) == 0 &&
        lower_layer_update(&layers->latest->layer, files) == 0)
        return layers->latest->layer.dir;
    fault_format_errno(fault, "sandbox", "cannot lay out the workspace's files");
    discard(layers, &layers->latest);
    return -1;
}

int64_t kept_layers_trim(struct kept_layers *layers)
{
    int64_t now_ms = monotonic_ms(), wait_ms = -1;
    size_t count = 0, stubs = 0;
    for (struct kept_layer **link = &layers->latest; *link;) {
        const struct kept_layer *kept = *link;
        int64_t left_ms = kept->used_ms + KEPT_MS - now_ms;
        if (left_ms <= 0 || count == MOST_LAYERS ||
            (count && stubs + kept->layer.count > MOST_STUBS)) {
            discard(layers, link);
            continue;
        }
        count++;
        stubs += kept->layer.count;
        wait_ms = left_ms;
        link = &(*link)->earlier;
    }
    return wait_ms;
}
