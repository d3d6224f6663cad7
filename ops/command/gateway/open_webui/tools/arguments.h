/* Reads the arguments of a tool call as a model sends them, slips included, as both clients do. */
#pragma once

#include "common/base/fault.h"
#include "common/base/value.h"

/*
 * Returns the job's fields, or NULL with advice for the model. Only what the tool lists is passed
 * on, so a call cannot choose a tenant, a conversation or a user.
 */
struct value *arguments_to_fields(struct arena *arena, const struct value *tool,
                                  const struct value *given, struct fault *fault);
