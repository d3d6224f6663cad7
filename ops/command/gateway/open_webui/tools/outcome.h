/* What a model is told of a tool call's result. Open WebUI hands it the JSON as text. */
#pragma once

#include "common/base/value.h"

/*
 * The result without its envelope, and with short lists of files. A failure has the text `error`,
 * by which Open WebUI marks the call as failed. A picture is a `data:` URL, which it takes out of
 * the text and shows to the model.
 */
struct value *outcome_describe(struct arena *arena, const struct value *job,
                               const struct value *result);
