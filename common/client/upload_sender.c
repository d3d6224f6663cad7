#include "common/client/upload_sender.h"

#include "common/protocol/wire.h"

_Static_assert((int)UPLOAD_PARTS_WINDOW <= (int)WINDOW_MOST_JOBS, "the window holds every part");

struct upload_sender upload_sender_open(struct client *client, struct arena *arena,
                                        const struct value *job, struct value *expect,
                                        const struct transfer_watcher *watcher)
{
    return (struct upload_sender){upload_parts_new(job, expect), window_open(client, watcher),
                                  arena};
}

/* After a job got no result: 0 if smaller ones may. */
static int go_smaller(struct upload_sender *sender, const struct fault *fault)
{
    window_forget(&sender->window);
    return same(fault->code, "too_large") && upload_parts_shrink(sender->parts) ? 0 : -1;
}

static int take_result(struct upload_sender *sender, struct fault *fault)
{
    AUTO_ARENA struct arena scratch = {0};
    const struct value *result = window_receive(&sender->window, &scratch, fault);
    if (!result)
        return go_smaller(sender, fault);
    enum upload_verdict verdict = upload_parts_take_result(sender->parts, result);
    if (verdict == UPLOAD_GOES_ON) {
        window_report(&sender->window, upload_parts_staged(sender->parts), sender->total);
    } else if (verdict == UPLOAD_GOES_BACK) {
        window_forget(&sender->window);
    } else {
        AUTO_BUFFER struct buffer packed = {0};
        wire_encode(&packed, result);
        const char *lasting = arena_copy(sender->arena, packed.data, packed.size);
        sender->result = wire_decode_own(sender->arena, lasting, packed.size);
        sender->is_lost = verdict == UPLOAD_IS_LOST;
    }
    return 0;
}

int upload_sender_advance(struct upload_sender *sender, struct fault *fault)
{
    while (!sender->result) {
        AUTO_ARENA struct arena scratch = {0};
        const struct value *job = upload_parts_next_job(sender->parts, &scratch);
        if (job) {
            if (window_send(&sender->window, job, fault) < 0 && go_smaller(sender, fault) < 0)
                return -1;
        } else if (upload_parts_room(sender->parts)) {
            return 1;
        } else if (take_result(sender, fault) < 0) {
            return -1;
        }
    }
    return 0;
}

void upload_sender_close(struct upload_sender *sender)
{
    AUTO_ARENA struct arena arena = {0};
    window_forget(&sender->window);
    const struct value *job = upload_parts_drop_job(sender->parts, &arena);
    if (job)
        exchange_send_once(sender->window.client, job);
    upload_parts_free(sender->parts);
}
