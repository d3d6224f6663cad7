#include "common/client/download.h"

#include "common/client/download_pieces.h"

_Static_assert((int)DOWNLOAD_PIECES_WINDOW <= (int)WINDOW_MOST_JOBS,
               "the window holds every piece");

static int unanswered(struct fault *fault)
{
    fault->code = DOWNLOAD_UNANSWERED;
    return -1;
}

static int advance(const struct download *download, struct download_pieces *pieces,
                   struct job_window *window, struct fault *fault)
{
    AUTO_ARENA struct arena arena = {0};
    if (window_is_interrupted(window))
        return FAULT(fault, NULL, "interrupted");
    const struct value *job = download_pieces_next_job(pieces, &arena);
    if (job)
        return window_send(window, job, fault) < 0 ? unanswered(fault) : 0;
    const struct value *result = window_receive(window, &arena, fault);
    const struct value *data = result ? download_pieces_take_result(pieces, result, fault) : NULL;
    if (!result || same(client_error_code(result), "overloaded"))
        return unanswered(fault);
    if (!data) {
        fault->code = same(value_get_str(result, "status"), "rejected") ? DOWNLOAD_REFUSED : NULL;
        return -1;
    }
    if (data->size && download->sha256 && !same(download->sha256, pieces->sha256))
        return FAULT(fault, NULL, DOWNLOAD_PIECES_REPLACED);
    if (data->size && download->on_piece(download->context, data->bytes, data->size, fault) < 0)
        return -1;
    if (data->size && !download_pieces_is_done(pieces))
        window_report(window, pieces->received - pieces->start, pieces->end - pieces->start);
    return 0;
}

/* Pieces that nobody wants any more would stay in Redis. Those not yet served are cancelled. */
static void discard_pieces(struct job_window *window)
{
    static const volatile sig_atomic_t given_up = 1;
    window->listener.interrupted = &given_up;
    for (bool is_answered = true; window->count && is_answered;) {
        AUTO_ARENA struct arena arena = {0};
        struct fault ignored;
        is_answered = window_receive(window, &arena, &ignored);
    }
}

int download_run(struct client *client, const struct download *download, struct fault *fault)
{
    AUTO_DOWNLOAD_PIECES struct download_pieces pieces = download_pieces_start(download->job);
    AUTO_WINDOW struct job_window window = window_open(client, download->watcher);
    window.empties_replies = true;
    while (!download_pieces_is_done(&pieces)) {
        if (advance(download, &pieces, &window, fault) == 0)
            continue;
        if (!same(fault->code, DOWNLOAD_UNANSWERED) || window_is_interrupted(&window))
            discard_pieces(&window);
        return -1;
    }
    return 0;
}
