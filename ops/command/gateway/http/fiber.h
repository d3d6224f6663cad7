/*
 * Functions that wait without blocking the thread. Each fiber has a stack of its own, and gives way
 * to the default event loop whenever it waits.
 */
#pragma once

#include "common/base/base.h"

struct fiber;

/* Runs it until it first waits. It is freed when it returns. False if there is no memory for it. */
bool fiber_start(void (*run)(void *context), void *context);
struct fiber *fiber_current(void);
/* It goes on from the event loop, not within this call. `fiber` may be NULL. */
void fiber_wake(struct fiber *fiber);

/* Anyone may wake a fiber, so call these in a loop that checks what is awaited. */
void fiber_wait(void);
void fiber_wait_at_most(int64_t ms);

/* Does long work on another thread, while other fibers go on. */
void fiber_work_aside(void (*work)(void *context), void *context);
