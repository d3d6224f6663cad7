#include "worker/cell/namespaces/strays.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "common/base/io.h"
#include "common/protocol/path.h"

enum { MOST_NAMES = 1000, MOST_DEPTH = 8 };

struct stray_search {
    struct arena *arena;
    cell_stray_visitor *visit;
    void *context;
    int names_left;
    bool cut_short;
};

/* `shown` is the program's path for the folder `name` in `dir`. */
static int walk(struct stray_search *search, int dir, const char *name, const char *shown,
                int depth)
{
    AUTO_DIR DIR *listing = io_open_listing(dir, name);
    if (!listing)
        return -1;
    for (const struct dirent *item; (item = io_next(listing));) {
        if (depth > MOST_DEPTH || search->names_left-- <= 0) {
            search->cut_short = true;
            return 0;
        }
        struct stat status;
        if (fstatat(dirfd(listing), item->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0)
            return -1;
        struct cell_file file = {
            .path = arena_printf(search->arena, "%s/%s", shown, item->d_name),
            .folder = S_ISDIR(status.st_mode),
            .size = status.st_size,
        };
        if (S_ISREG(status.st_mode))
            search->visit(search->context, &file);
        else if (file.folder && search->visit(search->context, &file) &&
                 walk(search, dirfd(listing), item->d_name, file.path, depth + 1) < 0)
            return -1;
    }
    return errno ? -1 : 0;
}

int strays_find(const struct sandbox *sandbox, struct arena *arena, cell_stray_visitor *visit,
                void *context)
{
    struct stray_search search = {arena, visit, context, MOST_NAMES};
    AUTO_CLOSE int tmp = sandbox_open_folder(sandbox, "tmp");
    if (tmp < 0 || walk(&search, sandbox->scratch, path_name(CELL_HOME), CELL_HOME, 1) < 0 ||
        walk(&search, tmp, ".", "/tmp", 1) < 0)
        return -1;
    return search.cut_short;
}
