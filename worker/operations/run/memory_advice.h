/* How a program that ran out of memory could do its work in less. */
#pragma once

#include "worker/operations/run/launch.h"

/* One or more clauses, chosen by the calls that the program's source mentions. */
const char *memory_advice_for(struct task *task, const struct launch *launch, bool has_disk);
