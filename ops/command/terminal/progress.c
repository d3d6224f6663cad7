#include "ops/command/terminal/progress.h"

#include <inttypes.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/base/buffer.h"
#include "common/base/io.h"

#define CLEAR_LINE "\r\033[K"

enum { BAR_COLUMNS = 30 };

static bool is_drawn;

static void add_bar(struct buffer *text, const struct progress *progress)
{
    int64_t unit = progress->counts_bytes ? MB : 1;
    buffer_add_text(text, "[");
    for (int64_t i = 0; i < BAR_COLUMNS; i++)
        buffer_add_text(text, i < progress->done * BAR_COLUMNS / progress->total ? "#" : ".");
    buffer_printf(text, "] %" PRId64 "/%" PRId64 "%s", progress->done / unit,
                  (progress->total + unit - 1) / unit, progress->counts_bytes ? " MB" : "");
    if (progress->done > progress->resumed) {
        double rest = (double)(progress->total - progress->done) /
                      (double)(progress->done - progress->resumed);
        int64_t left_s = (int64_t)((double)(monotonic_ms() - progress->started_ms) * rest / 1000);
        buffer_printf(text, ", %" PRId64 ":%02" PRId64 " left", left_s / 60, left_s % 60);
    }
}

void progress_draw(const struct progress *progress)
{
    struct winsize window;
    if ((!progress->total && !progress->counts_bytes) ||
        ioctl(STDERR_FILENO, TIOCGWINSZ, &window) < 0)
        return;
    AUTO_BUFFER struct buffer text = {0};
    buffer_add_text(&text, CLEAR_LINE);
    if (progress->total)
        add_bar(&text, progress);
    else
        buffer_printf(&text, "%" PRId64 " MB", progress->done / MB);
    is_drawn = true;
    /* A line that wraps could not be erased. */
    size_t room = window.ws_col ? sizeof CLEAR_LINE - 2 + window.ws_col : text.size;
    io_write_all(STDERR_FILENO, text.data, text.size < room ? text.size : room);
}

void progress_erase(void)
{
    if (is_drawn)
        io_write_all(STDERR_FILENO, CLEAR_LINE, sizeof CLEAR_LINE - 1);
    is_drawn = false;
}
