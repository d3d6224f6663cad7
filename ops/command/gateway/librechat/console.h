/*
 * What the model reads of a run. LibreChat shows it only `stdout` and `stderr`, so how the run
 * ended and what the pool warns of become lines at the end of `stderr`.
 */
#pragma once

#include "common/base/value.h"

/* `result` is that of the run, of any status. `notes` is a list of further sentences. */
void console_report(struct arena *arena, const char *language, const struct value *result,
                    const struct value *notes, struct value *answer);
