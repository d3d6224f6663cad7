/* Running the one program of a parked sandbox, until it ends or is stopped. */
#pragma once

#include "worker/cell/execution.h"
#include "worker/cell/namespaces/sandbox.h"

/* See cell_run. */
int watch_program(struct sandbox *sandbox, struct execution *execution, struct fault *fault);
