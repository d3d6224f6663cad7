#include "ops/command/gateway/e2b/vigil.h"

#include "ops/command/gateway/e2b/errors.h"
#include "ops/command/gateway/http/fiber.h"
#include "ops/command/gateway/pool/jobs.h"

enum { INTERVAL_S = 1 };

static void look(void *context)
{
    struct vigil *vigil = context;
    AUTO_ARENA struct arena arena = {0};
    struct http_request own = {
        .arena = &arena, .tenant = vigil->request->tenant, .stream = vigil->request->stream};
    if (!sandbox_find(&own, vigil->sandbox->id) && same(own.fault.code, ERRORS_GONE)) {
        struct value *job = jobs_new(&own, "cancel", vigil->sandbox->conversation);
        value_set_str(job, "target", vigil->job_id);
        vigil->has_sandbox_ended = true;
        jobs_send_and_forget(&own, job);
    }
    vigil->is_looking = false;
    fiber_wake(vigil->handler);
}

static void on_time(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct vigil *vigil = timer->data;
    if (vigil->is_looking)
        return;
    vigil->is_looking = true;
    if (!fiber_start(look, vigil))
        vigil->is_looking = false;
}

void vigil_begin(struct vigil *vigil)
{
    vigil->handler = fiber_current();
    ev_timer_init(&vigil->timer, on_time, INTERVAL_S, INTERVAL_S);
    vigil->timer.data = vigil;
    ev_timer_start(EV_DEFAULT, &vigil->timer);
}

bool vigil_end(struct vigil *vigil)
{
    ev_timer_stop(EV_DEFAULT, &vigil->timer);
    while (vigil->is_looking)
        fiber_wait();
    return vigil->has_sandbox_ended;
}
