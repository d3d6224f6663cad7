#include "ops/command/gateway/http/fiber.h"

#include <ev.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

/* Only the pages that are used take memory. The guard is larger than any function's frame. */
enum { STACK_BYTES = 256 << 10, GUARD_BYTES = 256 << 10 };

struct fiber {
    ucontext_t own, caller;
    char *mapping;
    ev_timer alarm;
    void (*run)(void *context);
    void *context;
    bool has_returned;
};

struct aside_work {
    void (*work)(void *context);
    void *context;
    struct fiber *fiber;
    ev_async ending;
    bool has_ended;
};

static struct fiber *current;

static void enter(struct fiber *fiber)
{
    current = fiber;
    swapcontext(&fiber->caller, &fiber->own);
    current = NULL;
    if (!fiber->has_returned)
        return;
    ev_timer_stop(EV_DEFAULT, &fiber->alarm);
    munmap(fiber->mapping, GUARD_BYTES + STACK_BYTES);
    free(fiber);
}

static void on_alarm(struct ev_loop *loop, ev_timer *alarm, int events)
{
    ev_timer_stop(loop, alarm);
    enter(alarm->data);
}

static void begin(void)
{
    current->run(current->context);
    current->has_returned = true;
}

static void prepare(struct fiber *fiber)
{
    getcontext(&fiber->own);
    fiber->own.uc_stack = (stack_t){.ss_sp = fiber->mapping + GUARD_BYTES, .ss_size = STACK_BYTES};
    fiber->own.uc_link = &fiber->caller;
    makecontext(&fiber->own, begin, 0);
}

bool fiber_start(void (*run)(void *context), void *context)
{
    char *mapping = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_NONE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (mapping == MAP_FAILED)
        return false;
    if (mprotect(mapping + GUARD_BYTES, STACK_BYTES, PROT_READ | PROT_WRITE) < 0) {
        munmap(mapping, GUARD_BYTES + STACK_BYTES);
        return false;
    }
    struct fiber *fiber = must_alloc(sizeof *fiber);
    *fiber = (struct fiber){.mapping = mapping, .run = run, .context = context};
    ev_init(&fiber->alarm, on_alarm);
    fiber->alarm.data = fiber;
    prepare(fiber);
    enter(fiber);
    return true;
}

struct fiber *fiber_current(void)
{
    return current;
}

void fiber_wake(struct fiber *fiber)
{
    if (fiber)
        ev_feed_event(EV_DEFAULT, &fiber->alarm, EV_CUSTOM);
}

void fiber_wait(void)
{
    swapcontext(&current->own, &current->caller);
}

void fiber_wait_at_most(int64_t ms)
{
    ev_now_update(EV_DEFAULT);
    ev_timer_set(&current->alarm, (double)ms / 1000, 0);
    ev_timer_start(EV_DEFAULT, &current->alarm);
    fiber_wait();
}

static void *do_work(void *context)
{
    struct aside_work *aside = context;
    aside->work(aside->context);
    ev_async_send(EV_DEFAULT, &aside->ending);
    return NULL;
}

static void on_work_done(struct ev_loop *loop, ev_async *ending, int events)
{
    struct aside_work *aside = ending->data;
    aside->has_ended = true;
    fiber_wake(aside->fiber);
}

void fiber_work_aside(void (*work)(void *context), void *context)
{
    struct aside_work aside = {work, context, current};
    ev_async_init(&aside.ending, on_work_done);
    aside.ending.data = &aside;
    ev_async_start(EV_DEFAULT, &aside.ending);
    pthread_t thread;
    if (pthread_create(&thread, NULL, do_work, &aside) == 0) {
        while (!aside.has_ended)
            fiber_wait();
        pthread_join(thread, NULL);
    } else {
        work(context);
    }
    ev_async_stop(EV_DEFAULT, &aside.ending);
}
